// The panel in which an agent judges the viewer's position.

import { byId, element, fillSelect, picture, request } from "./page.js";

const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const note = (text) => element("p", { className: "note" }, text);

let latest = null;
let chosen = { game: null, agent: null };

/** Nothing is asked while the panel is closed, so a slow agent delays only those who want it. */
export async function showAdvice(table, agents, gestures) {
  const question = (latest = Symbol());
  const [select, opinion] = [byId("adviser"), byId("opinion")];
  if (chosen.game !== table.game) chosen = { game: table.game, agent: null };
  fillSelect(select, agents).add(Object.assign(new Option("an agent", ""), { hidden: true }));
  select.value = chosen.agent ?? chosen.byDefault ?? "";
  select.onchange = () => {
    chosen.agent = select.value;
    showAdvice(table, agents, gestures);
  };
  const myTurn = table.waiting_for === "move";
  opinion.replaceChildren(note(myTurn ? "Thinking…" : "The agent gives advice when it is your turn."));
  if (!myTurn || byId("advice").hidden) return;

  try {
    const advice = await request("advice", { version: table.version, agent: chosen.agent });
    if (question !== latest) return;
    select.value = chosen.byDefault = advice.agent;
    opinion.replaceChildren(...describe(advice, gestures));
  } catch (error) {
    if (question === latest) opinion.replaceChildren(note(error.message));
  }
}

function* describe({ agent, ranking, others, value, belief }, gestures) {
  for (const [text, share] of ranking) {
    const parts = [element("b", {}, text), element("progress", { value: share }), percent(share)];
    const row = element("button", { className: "suggestion", title: "Make this move" }, ...parts);
    row.onpointerenter = row.onfocus = () => gestures.preview(text);
    row.onpointerleave = row.onblur = () => gestures.preview();
    row.onclick = () => gestures.onMove(text);
    yield row;
  }
  if (others.length) yield note(`and ${others.length} more, together ${percent(others.reduce((a, b) => a + b))}`);
  if (value === null) {
    yield note(`${agent} puts no value on a position.`);
  } else {
    const number = element("b", { id: "value" }, `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`);
    const title = "The reward that the agent expects from here on, in the units that it was trained on";
    yield element("p", { className: "field", title }, "Value for your seat", number);
  }
  if (belief) {
    const [svg, explanation] = belief;
    yield element("h3", {}, "What the others may hold");
    yield Object.assign(picture(svg), { id: "belief" });
    yield note(explanation);
  }
}
