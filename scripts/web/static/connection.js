// This tab's copy of the server's game. Every request says which game and position it was made for, so a
// tab that has fallen behind makes no move: it catches up.

import { forgetMessages, tell } from "./message.js";
import { byId, closeDialogs } from "./page.js";
import { cancelPress } from "./repeats.js";
import { request } from "./request.js";

/** The game as this tab last heard of it, or `null` if the server had none. */
export let table = null;

let listeners;
let underWay = null;

const position = () => ({ game_id: table?.game_id ?? null, version: table?.version ?? null });
/** A shared screen shows cards only in the tab in which their owner asked for them. */
export const fetchCovered = () => request("table?covered");

/** `onTable(cause)` is called with each new `table`. `onCatchUp(old, wasRefused)` follows if this tab was behind. */
export function connect(onTable, onCatchUp) {
  listeners = { onTable, onCatchUp };
  addEventListener("focus", checkUpToDate);
  document.addEventListener("visibilitychange", () => document.hidden || checkUpToDate());
  return reload();
}

export async function reload() {
  accept(await fetchCovered());
}

/** Asks something about the game that this tab shows. */
export async function ask(name, details) {
  try {
    return await request(name, { ...position(), ...details });
  } catch (error) {
    if (error.stale) checkUpToDate();
    throw error;
  }
}

/** Changes the game that this tab shows. It resolves to false if that failed, and is dropped during another. */
export function change(name, details = {}) {
  return underWay ?? send(name, { covered: table.covered, ...details });
}

/** For a change that must not be dropped: it waits until the one under way is done. */
export async function queue(name, details) {
  while (underWay) await underWay;
  return send(name, details);
}

function send(name, details) {
  underWay = exchange(name, details).finally(() => (underWay = null));
  return underWay;
}

async function exchange(name, details) {
  try {
    const next = await request(name, { ...position(), ...details });
    if (name !== "agent") {
      closeDialogs();
      tell();
    }
    accept(next, name);
    if (next.notice) tell(next.notice);
    return true;
  } catch (error) {
    const current = error.stale ? await fetchCovered().catch(() => undefined) : undefined;
    if (current === undefined) tell(error.message);
    else catchUp(current, name !== "agent");
    return current !== undefined;
  }
}

async function checkUpToDate() {
  const asked = table;
  const current = await fetchCovered().catch(() => asked);
  if (table !== asked || underWay) return;
  if (current?.game_id !== table?.game_id || current?.version !== table?.version) catchUp(current, false);
  else if (current?.saved_as !== table?.saved_as) accept(current);
}

function catchUp(current, wasRefused) {
  const old = table;
  if (current?.game_id === old?.game_id) byId("resigning").close(); // The other dialogs hold for any position.
  else closeDialogs();
  cancelPress();
  accept(current);
  listeners.onCatchUp(old, wasRefused);
}

function accept(next, cause) {
  const isAnotherGame = next?.game_id !== table?.game_id;
  if (isAnotherGame) forgetMessages();
  table = next;
  listeners.onTable(cause);
  if (isAnotherGame && next?.opening_notice) tell(next.opening_notice);
}
