// This tab's copy of the server's game. Every request says which game and position it was made for, so a
// tab that has fallen behind changes nothing: it catches up, and says so.

import { forgetMessages, tell } from "./message.js";
import { closeDialogs } from "./page.js";
import { cancelPress } from "./repeats.js";
import { request } from "./request.js";

/** The game as this tab last heard of it, or `null` if the server had none. */
export let table = null;

let listeners;
let underWay = null;

const position = () => ({ game_id: table?.game_id ?? null, version: table?.version ?? null });
/** A shared screen shows cards only in the tab in which their owner asked for them. */
const fetchCovered = () => request("table?covered");

/** `onTable(cause)` is called with each new `table`, and `onRestart(saved)` if the server has lost its game. */
export function connect(onTable, onRestart) {
  listeners = { onTable, onRestart };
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
      tell(next.notice);
    }
    accept(next, name);
    return true;
  } catch (error) {
    const current = error.stale ? await fetchCovered().catch(() => undefined) : undefined;
    if (current === undefined) tell(error.message);
    else catchUp(current, name === "agent" ? "" : "Your click changed nothing.");
    return current !== undefined;
  }
}

async function checkUpToDate() {
  const asked = table;
  const current = await fetchCovered().catch(() => asked);
  const same = current?.game_id === table?.game_id && current?.version === table?.version;
  if (!same && table === asked && !underWay) catchUp(current, "");
}

function catchUp(current, remark) {
  const old = table;
  closeDialogs();
  cancelPress();
  accept(current);
  if (!current) return listeners.onRestart(Boolean(old?.saved_as));
  const sameGame = current.game_id === old?.game_id || (old?.saved_as && old.saved_as === current.saved_as);
  const news = sameGame ? "the game had moved on" : "another game is on the table";
  const whereabouts = !sameGame && old?.saved_as ? "The one that you saw is in Saved games." : "";
  const opening = sameGame ? "" : current.opening_notice;
  tell(`This tab was out of date, and has caught up: ${news}. ${remark} ${whereabouts} ${opening}`);
}

function accept(next, cause) {
  if (next?.game_id !== table?.game_id) {
    forgetMessages();
    if (next?.opening_notice) tell(next.opening_notice);
  }
  table = next;
  listeners.onTable(cause);
}
