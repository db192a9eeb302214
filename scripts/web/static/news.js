// What a tab that had fallen behind tells its reader.

import { table } from "./connection.js";
import { isListed } from "./saved.js";

/** `old` is the game as the tab showed it, and `wasRefused` says that a click found it out of date. */
export async function newsSince(old, wasRefused) {
  const refusal = wasRefused ? "Your click changed nothing." : "";
  if (!table) return `This tab was out of date: the table has been restarted. ${await whereabouts(old)}`;
  const opening = "This tab was out of date, and has caught up:";
  const isSameGame = table.game_id === old?.game_id || (old?.saved_as && old.saved_as === table.saved_as);
  if (isSameGame) return `${opening} the game had moved on. ${refusal}`;
  const notice = table.opening_notice;
  return `${opening} another game is on the table. ${refusal} ${await whereabouts(old)} ${notice}`;
}

async function whereabouts(old) {
  if (!old?.saved_as) return "";
  if (await isListed(old.saved_as)) return "The game that you saw is in Saved games.";
  return `The game that you saw was saved as ${old.file}, which is not among the latest saved games.`;
}
