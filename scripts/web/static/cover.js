// Hiding and showing a hand at a shared screen. Repeating a gesture never shows one, however late it comes:
// the page never gives Show the focus, and never puts it where the screen was last pressed.

import { change, queue, table } from "./connection.js";
import { byId } from "./page.js";

/** The cover's two places are further apart than Show's height and twice this. */
const CLEARANCE_PIXELS = 48;

let lastPress = null;

export function setUpCover() {
  byId("uncover").onclick = () => change("uncover");
  byId("hide").onclick = () => {
    byId("game").classList.add("hiding"); // At once, since the server may be busy with an agent's move.
    queue("cover");
  };
  addEventListener("pointerdown", onPress, { capture: true });
}

export function showCover() {
  if (table.covered || !table.shared) byId("game").classList.remove("hiding");
  byId("hide").hidden = !table.shared || table.covered || !["agent", "cover", "nothing"].includes(table.waiting_for);
  byId("cover-text").textContent = `Seat ${table.mover}, go on when nobody else is looking.`;
  byId("uncover").blur(); // It may have been another seat's a moment ago.
  avoidLastPress();
}

function onPress(event) {
  lastPress = event;
  if (!event.target.closest("#cover")) avoidLastPress(); // Show may lie under a dialog that this press closes.
}

function avoidLastPress() {
  if (!lastPress || byId("cover").hidden) return;
  const { clientX: x, clientY: y } = lastPress;
  const { left, right, top, bottom } = byId("uncover").getBoundingClientRect();
  if (Math.max(left - x, x - right, top - y, y - bottom) < CLEARANCE_PIXELS) byId("cover").classList.toggle("lower");
}
