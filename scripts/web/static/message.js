// Passing messages, for the eye and for a screen reader.

import { byId, element } from "./page.js";

const MESSAGE_MILLISECONDS = 10_000;
const LINES_HEARD = 20;

let timer;

/** An open dialog covers the page, so it shows the message itself. Without `text`, the message goes. */
export function tell(text = "") {
  const inDialog = document.querySelector("dialog[open] [role=alert]");
  (inDialog ?? byId("message")).textContent = text;
  if (inDialog) return;
  clearTimeout(timer);
  timer = setTimeout(() => (byId("message").textContent = ""), MESSAGE_MILLISECONDS);
}

/** Lines are added, not replaced, so that quick moves do not cut one another short. */
export function announce(text) {
  byId("heard").append(element("p", {}, text));
  if (byId("heard").childElementCount > LINES_HEARD) byId("heard").firstChild.remove();
}

export function forgetMessages() {
  byId("message").textContent = "";
  byId("heard").replaceChildren();
}
