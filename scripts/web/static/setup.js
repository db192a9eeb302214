// The dialog that picks a game, who sits where, and the rule options.

import { queue, table } from "./connection.js";
import { byId, element, fillSelect, note, openDialog, picture } from "./page.js";
import { request } from "./request.js";
import { fateOfGame } from "./saved.js";

const HUMAN = "human";
const selectsIn = (id) => [...byId(id).querySelectorAll("select")];
const chosenSeats = () => selectsIn("seats").map((select) => select.value);
const chosenOptions = () => Object.fromEntries(selectsIn("settings").map(({ name, value }) => [name, JSON.parse(value)]));

/** It starts from the game on the table, if there is one. */
export async function openSetup() {
  const [menu, fate] = await Promise.all([request("menu"), fateOfGame()]);
  let game = menu.find(({ name }) => name === table?.game) ?? menu[0];

  function show(seats) {
    showSeats(game, seats, seats.length);
    showSettings(game, table?.game === game.name ? table.options : game.options);
    byId("about").textContent = game.about;
    byId("setup-problem").textContent = "";
  }

  function choice(offer) {
    const radio = element("input", { type: "radio", name: "game", value: offer.name, checked: offer === game });
    radio.onchange = () => {
      game = offer;
      show(chosenSeats());
    };
    const sample = Object.assign(picture(offer.sample), { inert: true });
    return element("label", {}, sample, element("span", {}, radio, offer.title));
  }

  byId("games").replaceChildren(...menu.map(choice));
  show(table?.seats ?? [HUMAN]);
  byId("players").onchange = (event) => showSeats(game, chosenSeats(), Number(event.target.value));
  byId("setup-fate").textContent = fate;
  byId("cancel").hidden = !table;
  byId("setup-form").onsubmit = async (event) => {
    event.preventDefault();
    if (byId("deal").ariaDisabled === "true") return;
    byId("deal").ariaDisabled = true;
    await queue("new", { game: game.name, seats: chosenSeats(), options: chosenOptions() });
    byId("deal").ariaDisabled = false;
  };
  openDialog("setup");
  byId("games").querySelector(":checked").focus();
}

function showSeats(game, seats, count) {
  const players = game.players.includes(count) ? count : game.players[0];
  const descriptions = new Map(game.descriptions);
  const fields = Array.from({ length: players }, (_, seat) => {
    const chosen = descriptions.has(seats[seat]) ? seats[seat] : game.opponent;
    const select = fillSelect(element("select"), [...descriptions.keys()], chosen);
    const line = note(descriptions.get(chosen));
    select.onchange = () => (line.textContent = descriptions.get(select.value));
    return field(`Seat ${seat}`, select, line, `seat-${seat}`);
  });
  fillSelect(byId("players"), game.players, players);
  byId("seats").replaceChildren(...fields);
}

function showSettings(game, options) {
  const fields = game.settings.map(({ option, label, choices, note: remark }) => {
    const select = element("select", { name: option });
    select.append(...choices.map(([name, value]) => new Option(name, JSON.stringify(value))));
    select.value = JSON.stringify(options[option]);
    if (select.selectedIndex < 0) select.value = JSON.stringify(game.options[option]);
    return field(label, select, note(remark), `option-${option}`);
  });
  byId("settings").replaceChildren(...fields);
}

function field(label, select, line, id) {
  line.id = `${id}-note`;
  select.setAttribute("aria-describedby", line.id);
  return element("div", { className: "row" }, element("label", { className: "choice" }, label, select), line);
}
