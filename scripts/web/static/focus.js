// Keeps the keyboard's focus on the next thing to do.

import { byId } from "./page.js";

/** Never "Show my cards": a second Enter would press it. From the headline, it is one Tab away. */
const NEXT_THINGS = ["#next", "#panels [tabindex='0']", "#buttons button", "#hide", "#review", "#headline"];

const usesKeyboard = () => document.body.classList.contains("keyboard");
const isUsable = (thing) => thing && !thing.disabled && thing.getClientRects().length > 0;

export function watchInput() {
  addEventListener("keydown", () => document.body.classList.add("keyboard"), { capture: true });
  addEventListener("pointerdown", () => document.body.classList.remove("keyboard"), { capture: true });
}

/** Somebody with a mouse or a finger is not scrolled away from what they are reading. */
export function focusOn(thing) {
  thing.focus({ preventScroll: !usesKeyboard() });
}

export function focusNext(favourite) {
  focusOn([favourite, ...NEXT_THINGS.map((selector) => document.querySelector(selector))].find(isUsable));
}

/** After a redraw. Focus that rests on something that is still there, such as a tab, stays. */
export function recoverFocus(favourite) {
  const active = document.activeElement;
  if (document.querySelector("dialog[open]")) return;
  if (active === document.body || active === byId("headline") || !isUsable(active)) focusNext(favourite);
}
