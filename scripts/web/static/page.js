// Small tools that every part of the page uses.

export const byId = (id) => document.getElementById(id);

/** Strings among the children become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** One of the server's SVG pictures, in which it has escaped all text. */
export const picture = (svg) => element("div", { className: "picture", innerHTML: svg });

export const note = (text) => element("p", { className: "note" }, text);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capital(text) + (/[.?!]$/.test(text) ? "" : ".");
export const signed = (number) => String(number).replace("-", "−");
export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export function fillSelect(select, values, chosen) {
  select.replaceChildren(...values.map((value) => new Option(value, value, false, value === chosen)));
  return select;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
}

export function openDialog(id) {
  closeDialogs();
  byId("message").textContent = byId(id).querySelector("[role=alert]").textContent = "";
  byId(id).showModal();
}
