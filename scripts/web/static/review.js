// Stepping through a saved game that is over. It changes nothing on the server.

import { offerAdvice } from "./advice.js";
import { focusOn, recoverFocus } from "./focus.js";
import { splitLine } from "./log.js";
import { forgetMessages, tell } from "./message.js";
import { byId, closeDialogs, element, note } from "./page.js";
import { request } from "./request.js";
import { draw, setText } from "./screen.js";
import { bringAdviceUp, openTab, reopenChosenTab } from "./tabs.js";

const RESIGNED = "This game was resigned, so its hidden cards stay hidden, and only your own moves are analysed.";

/** The saved game, the seat that is analysed and the move, while a review is open. */
let place = null;
let analysed = null;
/** The place on the screen. `place` falls back to it if the server does not answer. */
let shown = null;
let hasFailed = false;

export const isReviewing = () => place !== null;

export function setUpReview() {
  byId("previous").onclick = () => goTo(place.move - 1);
  byId("next").onclick = () => goTo(place.move + 1);
  byId("step").oninput = () => goTo(Number(byId("step").value));
  byId("analysed-seat").onchange = () => visit({ ...place, seat: JSON.parse(byId("analysed-seat").value) });
  addEventListener("focus", () => place && hasFailed && visit(place)); // The server may be back.
  addEventListener("keydown", ({ key, target }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (place && step && !target.closest("input, select, dialog")) goTo(place.move + step);
  });
}

/** `saved` is the game's key. A lone person's own moves are analysed first. */
export async function openReview(saved) {
  const { people, open_seats, face_up, last } = await request("review", { saved });
  const seat = people.length === 1 ? people[0] : null;
  const choices = [[null, face_up ? "everybody" : "nobody"], ...open_seats];
  byId("analysed-seat").replaceChildren(...choices.map(([value, name]) => new Option(name, value, false, value === seat)));
  byId("step").max = last;
  closeDialogs();
  forgetMessages();
  openTab("advice");
  analysed = shown = null;
  await visit({ saved, seat, move: 1 });
  focusOn(byId("next"));
  bringAdviceUp();
}

export function closeReview() {
  if (place) reopenChosenTab();
  place = null;
}

function goTo(move) {
  if (move >= 1 && move <= Number(byId("step").max)) visit({ ...place, move });
}

async function visit(wanted) {
  place = wanted;
  byId("step").value = wanted.move;
  const view = await askServer("review", wanted).catch(({ message }) => tell(message));
  if (place !== wanted) return;
  if (!view) return fallBack();
  if (hasFailed) analysed = null;
  [shown, hasFailed] = [wanted, false];
  draw(view);
  tell();
  setText("instruction", splitLine(view.instruction).filter(Boolean).join(". "));
  byId("instruction").classList.remove("warning");
  byId("panels").classList.remove("picking");
  byId("buttons").replaceChildren();
  byId("file").textContent = "";
  byId("previous").ariaDisabled = view.move === 1;
  byId("next").ariaDisabled = view.move === view.last;
  const ask = (agent) => askServer("opinion", { ...wanted, agent });
  offerAdvice({ view, ask, excuse: view.result ? "This is the end of the game." : RESIGNED, alsoAsk: showDisputed });
  if (view.result) scrollTo(0, 0);
  recoverFocus();
}

function fallBack() {
  place = shown;
  if (!shown) return reopenChosenTab();
  byId("step").value = shown.move;
  byId("analysed-seat").value = JSON.stringify(shown.seat);
}

function askServer(name, question) {
  return request(name, question).catch((error) => {
    hasFailed = true;
    throw error;
  });
}

/** The whole game is analysed once for each seat and agent, not at every step. */
async function showDisputed(agent) {
  const { saved, seat } = place;
  const question = JSON.stringify([saved, seat, agent]);
  if (question === analysed) return;
  analysed = question;
  byId("disputed").replaceChildren(note("Going through the game…"));
  const lines = await askServer("disputed", { saved, seat, agent }).then(describe, ({ message }) => [note(message)]);
  if (question === analysed) byId("disputed").replaceChildren(...lines);
}

function* describe({ agent, reviewed, disputed, worst }) {
  byId("adviser").value = agent;
  const summary = `${agent} disagrees with ${disputed} of the ${reviewed} moves that had an alternative.`;
  yield element("p", {}, worst.length ? `${summary} Most of all:` : summary);
  for (const { move, seat, played, preferred } of worst) {
    const choice = element("small", {}, `${agent} prefers ${preferred}`);
    yield element("button", { onclick: () => goTo(move) }, `Move ${move}, seat ${seat}: ${played}`, choice);
  }
}
