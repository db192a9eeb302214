// Shows the table that the server holds, and sends it the person's moves. The rules stay on the server.

import { showAdvice } from "./advice.js";
import { Gestures } from "./gestures.js";
import { byId, element, picture, request, sentence } from "./page.js";
import { openSetup } from "./setup.js";

const HOP_MILLISECONDS = 280;
const MESSAGE_MILLISECONDS = 6000;

let menu, table, gestures, agentTimer, messageTimer;
let busy = false;
/** After a failure, agents wait for a click, so that one which cannot move is not asked for ever. */
let stalled = false;

async function change(name, details = {}) {
  if (busy) return;
  busy = true;
  try {
    const next = await request(name, { version: table.version, ...details }).catch((error) => {
      if (!error.stale) throw error;
      return request("table");
    });
    stalled = false;
    if (next) show(next, name === "move" || name === "agent");
    else location.reload();
  } catch (error) {
    stalled = true;
    tell(error.message);
    show(table);
  }
  busy = false;
}

async function deal(game, seats) {
  const next = await request("new", { game, seats });
  stalled = false;
  show(next);
}

function show(next, animated = false) {
  if (next.notice && next !== table) tell(next.notice);
  table = next;
  document.title = `${table.headline} · ${table.title}`;
  Object.assign(byId("game").dataset, { waitingFor: table.waiting_for, version: table.version });
  byId("game").hidden = false;
  byId("title").textContent = table.title;
  byId("headline").textContent = table.headline;
  byId("last-move").textContent = table.last_move;
  byId("file").textContent = table.file ? `Saved in ${table.file}` : "Nobody has moved yet.";
  byId("undo").disabled = table.waiting_for !== "move" || !table.log.length;
  byId("log").replaceChildren(...table.log.map(logItem).reverse());
  byId("rules").replaceChildren(
    ...table.rules.flatMap(([heading, text]) => [element("h3", {}, heading), element("p", {}, text)]),
  );
  byId("panels").replaceChildren(...table.panels.map(picture));
  gestures = new Gestures(byId("panels"), table.moves, showPrompt, (move) => change("move", { move }));
  advise();
  scheduleAgent(animated ? animateArrivals() : 0);
}

/** A line may end with what the move brought about, in brackets. */
function logItem(line) {
  const [, move, effects] = line.match(/^(.*?)(?: {2}\[([^[]*)\])?$/s);
  return element("li", {}, move, element("small", {}, effects ?? ""));
}

/** `gathered` is the move that the things picked so far would make. */
function showPrompt(gathered) {
  const button = (label, onclick) => element("button", { className: "primary", onclick }, label);
  const moveButton = ({ text }) => button(sentence(text).slice(0, -1), () => change("move", { move: text }));
  const buttons = {
    move: () => table.moves.filter((move) => move === gathered || !move.clicks.length).map(moveButton),
    agent: () => (agentsWait() ? [button("Next move", () => change("agent"))] : []),
    cover: () => [button("Hide my cards", () => change("handover"))],
    uncover: () => [button("Show my cards", () => change("handover"))],
    nothing: () => [button("Play again", () => deal(table.game, table.seats).catch(({ message }) => tell(message)))],
  };
  byId("buttons").replaceChildren(...buttons[table.waiting_for]());
  byId("instruction").textContent = gathered?.warning || table.instruction;
  byId("instruction").classList.toggle("warning", Boolean(gathered?.warning));
}

const agentsWait = () => stalled || byId("pace").value === "manual";

function scheduleAgent(after = 0) {
  clearTimeout(agentTimer);
  if (table.waiting_for !== "agent" || agentsWait()) return;
  const move = () => (busy || byId("setup").open ? scheduleAgent(HOP_MILLISECONDS) : change("agent"));
  agentTimer = setTimeout(move, after + Number(byId("pace").value));
}

/** Returns how long it will take. */
function animateArrivals() {
  if (byId("pace").value === "0" || matchMedia("(prefers-reduced-motion: reduce)").matches) return 0;
  const durations = [...byId("panels").querySelectorAll("[data-route]")].map((thing) => {
    const stops = thing.dataset.route.split(" ").map((stop) => `${stop.replace(",", "px ")}px`);
    const duration = HOP_MILLISECONDS * (stops.length - 1);
    thing.animate({ translate: stops, easing: ["ease-in-out"] }, duration);
    return duration;
  });
  return Math.max(0, ...durations);
}

function advise() {
  showAdvice(table, menu.find(({ name }) => name === table.game).agents, gestures);
}

function tell(text) {
  byId("message").textContent = text;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (byId("message").textContent = ""), MESSAGE_MILLISECONDS);
}

function openTab(name) {
  localStorage.tab = name;
  for (const button of document.querySelectorAll("[data-tab]")) {
    button.ariaPressed = button.dataset.tab === name;
    byId(button.dataset.tab).hidden = button.dataset.tab !== name;
  }
  if (table) advise();
}

async function start() {
  for (const button of document.querySelectorAll("[data-tab]")) button.onclick = () => openTab(button.dataset.tab);
  openTab(localStorage.tab ?? "rules");
  byId("pace").value = localStorage.pace ?? byId("pace").value;
  byId("pace").onchange = () => {
    localStorage.pace = byId("pace").value;
    show(table);
  };
  byId("undo").onclick = () => change("undo");

  menu = await request("menu");
  byId("new").onclick = () => openSetup(menu, table, deal);
  const current = await request("table");
  if (current) show(current);
  else openSetup(menu, null, deal);
}

start().catch(({ message }) => tell(message));
