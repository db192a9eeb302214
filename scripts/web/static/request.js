// Talks to the server, with the token from the address that it printed.

import { sentence } from "./page.js";

const token = new URLSearchParams(location.search).get("token") ?? localStorage.token ?? "";

/** A GET, or with a body a POST. A refusal is thrown with the server's reason. */
export async function request(name, body) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}`, "Content-Type": "application/json" };
  const options = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
  const response = await fetch(`/api/${name}`, options).catch(() => {
    throw new Error("The table does not answer. Is cabriola play --web still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(sentence(answer.error)), { stale: response.status === 409 });
  if (location.search) keepToken();
  return answer;
}

/** Once it has worked, it leaves the address bar for storage, which unlike a cookie is this port's alone. */
function keepToken() {
  localStorage.token = token;
  history.replaceState(null, "", "/");
}
