// The dialog that lists the saved games.

import { fetchCovered, queue, table } from "./connection.js";
import { tell } from "./message.js";
import { byId, counted, element, note, openDialog, signed } from "./page.js";
import { request } from "./request.js";

const when = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });

/** What becomes of the game on the table, if another takes its place. Its file may have gone, so it asks. */
export async function fateOfGame() {
  const game = await fetchCovered();
  if (!game) return "";
  if (game.saved_as && game.result) return "The finished game stays in Saved games.";
  if (game.saved_as) return "The game in progress stays in Saved games, where you can carry it on.";
  return `${game.file ? "No file holds" : "Nobody has moved in"} the game on the table, so it will not be kept.`;
}

export const isListed = (key) => request("saved").then(({ games }) => games.some((game) => game.key === key), () => false);

/** `review(key)` opens a game that is over. */
export async function openSaved(review) {
  const [first, fate] = await Promise.all([request("saved"), fateOfGame()]);
  const unreadable = [];

  function add(page) {
    const items = page.games.map((game) => item(game, review));
    byId("saved-games").append(...items);
    unreadable.push(...page.unreadable);
    const empty = byId("saved-games").childElementCount ? "" : "No game is saved yet. Each one is, from its first move on.";
    byId("unreadable").textContent = unreadable.length
      ? `The table cannot show ${unreadable.join(", ")}. In a terminal, cabriola replay shows a file or says what is wrong with it.`
      : empty;
    byId("older").hidden = page.next === null;
    byId("older").onclick = () => request(`saved?start=${page.next}`).then(add, ({ message }) => tell(message));
    items[0]?.querySelector("button")?.focus();
  }

  byId("saved-games").replaceChildren();
  byId("saved-fate").textContent = fate;
  add(first);
  openDialog("saved");
}

function item({ key, file, title, seats, scores, moves, over, outcome, obstacle, time }, review) {
  const label = over ? "Review" : "Carry on";
  const onclick = () => (over ? review(key) : queue("carry-on", { saved: key }));
  const button = element("button", { className: over ? "" : "primary", ariaLabel: `${label}: ${file}`, onclick }, label);
  const current = key === table?.saved_as ? element("mark", {}, "on the table") : "";
  const text = element(
    "div",
    {},
    element("p", {}, element("b", {}, `${title} · ${outcome}`), current),
    element("p", {}, seats.map((name, seat) => `${name}: ${signed(scores[seat])}`).join(", ")),
    note(`${counted(moves, "move")} · ${when.format(time)} · ${file}`),
    obstacle && note(obstacle),
  );
  return element("li", {}, text, obstacle ? "" : button);
}
