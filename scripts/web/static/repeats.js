// One gesture does one thing. The second half of a double click, or a key that is held down, would land on
// whatever the first half has put in its place, so it never reaches the page.

const CLICK_MILLISECONDS = 500;
const KEY_MILLISECONDS = 300;
const NEAR_PIXELS = 16;
const EXEMPT = "input, select, [data-repeatable]";

let lastClick = null;
let lastKey = null;
let calmUntil = 0;

export const isPress = (event) => event.key === "Enter" || event.key === " ";

/** For when the table changes by itself: a click that is already on its way was meant for the old one. */
export function ignoreInputBriefly() {
  calmUntil = performance.now() + CLICK_MILLISECONDS;
}

export function ignoreRepeats() {
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKey, { capture: true });
  // The second press would also take the focus, or select text.
  addEventListener("mousedown", (event) => repeatsClick(event) && event.preventDefault(), { capture: true });
}

/** `detail` alone will not do: it restarts when the pointer slips a few pixels, and for some touches. */
function repeatsClick(event) {
  if (!event.detail || event.target.closest(EXEMPT)) return false;
  if (event.detail === 2 || event.timeStamp < calmUntil) return true;
  if (!lastClick || event.timeStamp - lastClick.timeStamp > CLICK_MILLISECONDS) return false;
  return Math.hypot(event.clientX - lastClick.clientX, event.clientY - lastClick.clientY) < NEAR_PIXELS;
}

function onClick(event) {
  if (repeatsClick(event)) drop(event);
  else if (event.detail) lastClick = event;
}

function onKey(event) {
  const soon = lastKey && isPress(lastKey) && event.timeStamp - lastKey.timeStamp < KEY_MILLISECONDS;
  const repeats = event.repeat || soon || event.timeStamp < calmUntil;
  if (repeats && isPress(event) && !event.target.closest(EXEMPT)) drop(event);
  else lastKey = event;
}

function drop(event) {
  event.preventDefault();
  event.stopPropagation();
}
