// One gesture does one thing. The second half of a double click, or a key that is held down, would land on
// whatever the first half has put in its place, so it never reaches the page.

const CLICK_MILLISECONDS = 500;
const NEAR_PIXELS = 16;
const EXEMPT = "input, select, [data-repeatable]";
const FOR_ANY_POSITION = "#new, #open-saved, #setup, #saved";

let lastClick = null;
let cancelled = false;

export const isPress = (event) => event.key === "Enter" || event.key === " ";

/** For when the table changes by itself: a press that has begun was meant for the old one. */
export function cancelPress() {
  cancelled = true;
}

export function ignoreRepeats() {
  addEventListener("pointerdown", () => (cancelled = false), { capture: true });
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKey, { capture: true });
  // The second press would also take the focus, or select text.
  addEventListener("mousedown", (event) => repeatsClick(event) && event.preventDefault(), { capture: true });
}

/** `detail` alone will not do: it restarts when the pointer slips a few pixels, and for some touches. */
function repeatsClick(event) {
  if (!event.detail || event.target.closest(EXEMPT)) return false;
  if (event.detail === 2 || (cancelled && !event.target.closest(FOR_ANY_POSITION))) return true;
  if (!lastClick || event.timeStamp - lastClick.timeStamp > CLICK_MILLISECONDS) return false;
  return Math.hypot(event.clientX - lastClick.clientX, event.clientY - lastClick.clientY) < NEAR_PIXELS;
}

function onClick(event) {
  if (repeatsClick(event)) drop(event);
  else if (event.detail) lastClick = event;
  cancelled = false; // A screen reader's next click may come without a press.
}

function onKey(event) {
  if (event.repeat && isPress(event) && !event.target.closest(EXEMPT)) drop(event);
}

function drop(event) {
  event.preventDefault();
  event.stopPropagation();
}
