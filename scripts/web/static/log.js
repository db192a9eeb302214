// The list of moves.

import { byId, capital, element } from "./page.js";

let shown = [];

/** A line may end with what the move won or cost, in brackets. */
export function splitLine(line) {
  const [, move, effects = ""] = line.match(/^(.*?)(?: {2}\[(.*)\])?$/s);
  return [move, capital(effects)];
}

/** The newest comes first. Only the lines that differ are touched, since a game may have thousands. */
export function showLog(lines) {
  let same = 0;
  while (same < lines.length && lines[same] === shown[same]) same++;
  for (let extra = shown.length - same; extra > 0; extra--) byId("log").firstChild.remove();
  for (const [move, effects] of lines.slice(same).map(splitLine)) {
    byId("log").prepend(element("li", {}, move, element("small", {}, effects)));
  }
  shown = lines;
}
