// The tabs beside the table: Moves, Advice and Rules.

import { byId } from "./page.js";

const buttons = [...document.querySelectorAll("[data-tab]")];

export function openTab(name) {
  byId("game").dataset.openTab = name;
  for (const button of buttons) {
    button.ariaPressed = button.dataset.tab === name;
    byId(button.dataset.tab).hidden = button.dataset.tab !== name;
  }
}

/** Below the table, the advice comes up to the board, which stays on the screen. */
export function bringAdviceUp() {
  const below = getComputedStyle(byId("game")).display !== "grid";
  if (below && !byId("advice").hidden) document.querySelector("nav").scrollIntoView();
}

export const reopenChosenTab = () => openTab(localStorage.tab ?? "rules");

/** `onOpen` is called when the person opens one. */
export function setUpTabs(onOpen) {
  for (const button of buttons) {
    button.onclick = () => {
      openTab((localStorage.tab = button.dataset.tab));
      onOpen();
      bringAdviceUp();
    };
  }
  reopenChosenTab();
}
