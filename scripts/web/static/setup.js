// The dialog that picks a game, and who sits where.

import { byId, element, fillSelect, picture } from "./page.js";

const HUMAN = "human";
const chosenSeats = () => [...byId("seats").querySelectorAll("select")].map((select) => select.value);

/** `table` is the game in progress, if any. `deal` starts another, and throws if it cannot. */
export function openSetup(menu, table, deal) {
  let game = menu.find(({ name }) => name === table?.game) ?? menu[0];

  function showSeats(seats, count) {
    const players = game.players.includes(count) ? count : game.players[0];
    const choices = [HUMAN, ...game.agents];
    const fields = Array.from({ length: players }, (_, seat) => {
      const chosen = choices.includes(seats[seat]) ? seats[seat] : game.opponent;
      return element("label", {}, `Seat ${seat}`, fillSelect(element("select"), choices, chosen));
    });
    fillSelect(byId("players"), game.players, players);
    byId("seats").replaceChildren(...fields);
    byId("about").textContent = game.about;
    byId("setup-problem").textContent = "";
  }

  function choice(offer) {
    const radio = element("input", { type: "radio", name: "game", value: offer.name, checked: offer === game });
    radio.onchange = () => {
      game = offer;
      showSeats(chosenSeats(), chosenSeats().length);
    };
    const sample = Object.assign(picture(offer.sample), { inert: true });
    return element("label", {}, sample, element("span", {}, radio, offer.title));
  }

  byId("games").replaceChildren(...menu.map(choice));
  showSeats(table?.seats ?? [HUMAN], table?.seats.length);
  byId("players").onchange = (event) => showSeats(chosenSeats(), Number(event.target.value));
  byId("cancel").hidden = !table;
  byId("cancel").onclick = () => byId("setup").close();
  byId("setup-form").onsubmit = async (event) => {
    event.preventDefault();
    byId("deal").disabled = true;
    try {
      await deal(game.name, chosenSeats());
      byId("setup").close();
    } catch (error) {
      byId("setup-problem").textContent = error.message;
    }
    byId("deal").disabled = false;
  };
  byId("setup").showModal();
}
