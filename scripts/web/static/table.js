// The game in play: what the person may do next, and when the agents move. The rules stay on the server.

import { offerAdvice } from "./advice.js";
import { ask, change, table } from "./connection.js";
import { setUpCover, showCover } from "./cover.js";
import { recoverFocus } from "./focus.js";
import { Gestures } from "./gestures.js";
import { splitLine } from "./log.js";
import { announce, tell } from "./message.js";
import { byId, capital, element, openDialog, sentence } from "./page.js";
import { animateArrivals, draw, setText } from "./screen.js";

const RETRY_MILLISECONDS = 250;

let agentTimer;
/** After a failure, agents wait for a click, so that one which cannot move is not asked for ever. */
let stalled = false;
/** The key of the last thing that the person moved, where the focus returns. */
let lastUsed;

const agentsWait = () => stalled || byId("pace").value === "manual";

export function setUpTable() {
  setUpCover();
  byId("undo").onclick = () => change("undo");
  byId("again").onclick = () => change("again");
  byId("resign").onclick = () => openDialog("resigning");
  byId("really-resign").onclick = () => change("resign");
  byId("pace").value = localStorage.pace ?? byId("pace").value;
  byId("pace").onchange = () => {
    localStorage.pace = byId("pace").value;
    showTable();
  };
}

/** `cause` names the request that changed the table, if this tab made one. */
export function showTable(cause) {
  pauseAgents();
  stalled = false;
  draw(table);
  if (!table) return;
  const myTurn = table.waiting_for === "move";
  const moved = cause === "move" || cause === "agent";
  byId("game").dataset.version = table.version;
  byId("file").textContent = fileNote();
  byId("review").hidden = !table.saved_as;
  showCover();
  byId("undo").disabled = Boolean(table.why_no_undo);
  byId("undo").title = table.why_no_undo ? sentence(table.why_no_undo) : "Take back your last move";
  byId("resign").disabled = !myTurn;
  new Gestures(table.moves, showPrompt, play);
  const excuse = table.result ? "Review this game to see what an agent thinks of it." : "Advice comes on your turn.";
  offerAdvice({ view: table, ask: (agent) => ask("advice", { agent }), excuse, play });
  if (moved) announce(`${sentence(table.announcement)} ${splitLine(table.log.at(-1))[1]}`);
  if (table.result && cause) scrollTo(0, 0);
  recoverFocus([...byId("panels").querySelectorAll("[tabindex='0']")].find(({ dataset }) => dataset.click === lastUsed));
  scheduleAgent(moved && byId("pace").value !== "0" ? animateArrivals() : 0);
}

export function pauseAgents() {
  clearTimeout(agentTimer);
}

function fileNote() {
  if (table.saved_as) return `Saved in ${table.file}`;
  return table.file ? `Not saved: ${table.file} does not hold this game any more.` : "Nobody has moved yet.";
}

function play(text) {
  lastUsed = table.moves.find((move) => move.text === text).clicks.at(-1);
  change("move", { move: text });
}

/** `gathered` is the move that the things picked so far would make. */
function showPrompt(gathered) {
  const button = (label, onclick) => element("button", { className: "primary", onclick }, label);
  const moveButton = ({ text }) => button(capital(text), () => play(text));
  const buttons = {
    move: () => table.moves.filter((move) => move === gathered || !move.clicks.length).map(moveButton),
    agent: () => (agentsWait() ? [button("Next move", moveAgent)] : []),
  };
  byId("buttons").replaceChildren(...(buttons[table.waiting_for]?.() ?? []));
  setText("instruction", gathered?.warning || table.instruction);
  byId("instruction").classList.toggle("warning", Boolean(gathered?.warning));
}

function scheduleAgent(after) {
  if (table.waiting_for !== "agent" || agentsWait()) return;
  const move = () => (document.querySelector("dialog[open]") ? scheduleAgent(RETRY_MILLISECONDS) : moveAgent());
  agentTimer = setTimeout(move, after + Number(byId("pace").value));
}

async function moveAgent() {
  if (stalled) tell(); // The reason why they stalled.
  if (await change("agent")) return;
  stalled = true;
  showPrompt();
  recoverFocus();
}
