// The panel in which an agent analyses a position, in play or in a review.

import { outline } from "./gestures.js";
import { byId, capital, element, fillSelect, note, picture } from "./page.js";

const NEGLIGIBLE = 0.005;

function percent(share) {
  if (share < NEGLIGIBLE) return "<1%";
  return share > 1 - NEGLIGIBLE && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

let subject = null;
let latest = null;
let chosen = { offer: null, agent: null };

/**
 * `ask(agent)` fetches the opinion on `view`. If no move of `view` may be analysed, `excuse` says why.
 * `play(text)`, if given, makes a move. `alsoAsk(agent)`, if given, is called whenever the panel is filled.
 */
export function offerAdvice(next) {
  subject = next;
  const offer = JSON.stringify([subject.view.game, subject.view.agents]);
  if (offer !== chosen.offer) {
    chosen = { offer, agent: null };
    fillSelect(byId("adviser"), subject.view.agents).selectedIndex = -1;
  }
  byId("adviser").onchange = () => {
    chosen.agent = byId("adviser").value;
    showAdvice();
  };
  showAdvice();
}

/** Nothing is asked while the panel is closed, so a slow agent delays only those who want it. */
export async function showAdvice() {
  const question = (latest = Symbol());
  if (!subject) return;
  const { view, ask, excuse, alsoAsk } = subject;
  outline();
  byId("guesses").replaceChildren();
  byId("opinion").replaceChildren(note(view.moves.length ? "Thinking…" : excuse));
  if (byId("advice").hidden) return;
  alsoAsk?.(chosen.agent);
  if (!view.moves.length) return;

  try {
    const advice = await ask(chosen.agent);
    if (question !== latest) return;
    byId("adviser").value = advice.agent;
    byId("opinion").replaceChildren(...describe(advice, subject));
    if (advice.belief) byId("guesses").append(...guesses(...advice.belief));
  } catch (error) {
    if (question === latest) byId("opinion").replaceChildren(note(error.message));
  }
}

function* describe({ agent, ranking, stakes, others, played, outlook }, { view, play }) {
  const legal = (text) => view.moves.find((move) => move.text === text);
  const moves = ranking.map(([text, share]) => ({ ...legal(text), share, stakes: stakes[text] }));
  const [best] = moves;
  const verb = best.share === moves[1]?.share ? "might" : "would";
  yield element("p", { id: "advised" }, `${agent} ${verb} `, element("b", {}, best.words), ".");
  outline(best.clicks);
  const meaning = `Each figure is how often ${agent} would pick that move, not a chance of winning.`;
  yield note(play ? `Click a move to play it. ${meaning}` : meaning);
  const listed = moves.filter((move) => move === best || move.text === played || move.share >= NEGLIGIBLE);
  for (const move of listed) yield suggestion(move, move.text === played, play);
  const rest = [...others, ...moves.filter((move) => !listed.includes(move)).map(({ share }) => share)];
  if (rest.length) yield note(`and ${rest.length} more, together ${percent(rest.reduce((a, b) => a + b))}`);
  if (outlook) yield element("p", { id: "value" }, outlook);
}

/** Pointing at a move outlines it on the table. A finger cannot point, so it gets a button for that. */
function suggestion({ text, words, clicks, share, stakes }, wasPlayed, play) {
  const show = () => outline(clicks);
  const name = element("span", {}, capital(words), wasPlayed ? element("mark", {}, "played") : "");
  name.append(...stakes.map((stake) => element("small", {}, capital(stake))));
  const bar = element("progress", { value: share, ariaHidden: true });
  const handlers = { onclick: play ? () => play(text) : show, onpointerenter: show, onfocus: show };
  const row = element("button", { className: "suggestion", value: text, ...handlers }, name, percent(share), bar);
  const pointer = element("button", { className: "show", ariaLabel: `Show: ${words}`, onclick: show }, "Show");
  return element("div", { className: "advised-move" }, row, play && clicks.length ? pointer : "");
}

function guesses(svg, explanation) {
  const heading = element("h3", {}, "What the others may hold");
  return [heading, Object.assign(picture(svg), { id: "belief" }), note(explanation)];
}
