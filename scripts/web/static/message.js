// Passing messages, for the eye and for a screen reader.

import { byId, element } from "./page.js";

const LINES_HEARD = 20;
/** An open dialog covers the page, and an empty table has no prompt. */
const PLACES = ["dialog[open] [role=alert]", "#no-game:not([hidden]) [role=alert]", "#message"];

/** A message takes room of its own, so it covers nothing. It stays until the next, or a call without `text`. */
export function tell(text = "") {
  const place = PLACES.map((selector) => document.querySelector(selector)).find(Boolean);
  place.textContent = text;
  if (text) place.scrollIntoView({ block: "nearest" });
}

/** Lines are added, not replaced, so that quick moves do not cut one another short. */
export function announce(text) {
  byId("heard").append(element("p", {}, text));
  if (byId("heard").childElementCount > LINES_HEARD) byId("heard").firstChild.remove();
}

export function forgetMessages() {
  byId("message").textContent = byId("no-game-problem").textContent = "";
  byId("heard").replaceChildren();
}
