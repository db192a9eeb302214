// Draws what a position in play and one in a review have in common.

import { showLog } from "./log.js";
import { byId, element, picture, signed } from "./page.js";

const HOP_MILLISECONDS = 280;

/** With no `view`, the table is empty. */
export function draw(view) {
  byId("game").hidden = !view;
  byId("no-game").hidden = Boolean(view);
  byId("title").textContent = view?.title ?? "Cabriola";
  byId("panels").replaceChildren(...(view?.panels ?? []).map(picture));
  byId("undo").hidden = byId("resign").hidden = !view || view.waiting_for === "review";
  byId("close-review").hidden = view?.waiting_for !== "review";
  document.title = view ? `${view.headline} · ${view.title}` : "Cabriola";
  if (!view) return;

  byId("game").dataset.waitingFor = view.waiting_for;
  setText("headline", view.headline);
  setText("warning", view.warning);
  setText("last-move", view.last_move);
  byId("cover").hidden = view.waiting_for !== "uncover";
  byId("result").hidden = !view.result;
  if (view.result) drawScores(view.result);
  showLog(view.log);
  byId("rules").replaceChildren(
    ...view.rules.flatMap(([heading, text]) => [element("h3", {}, heading), element("p", {}, text)]),
  );
}

/** A screen reader says a text again whenever it is set. */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** Moves in what the last move brought, and returns how long that will take. */
export function animateArrivals() {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return 0;
  const durations = [...byId("panels").querySelectorAll("[data-route]")].map((thing) => {
    const stops = thing.dataset.route.split(" ").map((stop) => `${stop.replace(",", "px ")}px`);
    const duration = HOP_MILLISECONDS * (stops.length - 1);
    thing.animate({ translate: stops, easing: ["ease-in-out"] }, duration);
    return duration;
  });
  return Math.max(0, ...durations);
}

function drawScores({ columns, rows }) {
  const heading = element("tr", {}, element("td"), ...columns.map((name) => element("th", { scope: "col" }, name)));
  const drawn = rows.every(({ won }) => won);
  const lines = rows.map(({ name, won, amounts }) => {
    const player = element("th", { scope: "row" }, name, won && !drawn ? element("mark", {}, "winner") : "");
    return element("tr", {}, player, ...amounts.map((amount) => element("td", {}, signed(amount))));
  });
  byId("scores").replaceChildren(heading, ...lines);
}
