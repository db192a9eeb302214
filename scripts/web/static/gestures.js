// Turns clicks on the picture into moves. It knows no game: each legal move lists the things to click.

import { focusOn } from "./focus.js";
import { byId } from "./page.js";
import { isPress } from "./repeats.js";

const thingsOnTable = () => [...byId("panels").querySelectorAll("[data-click]")];

/** Outline the things that a move's `clicks` name, or with none, nothing. */
export function outline(clicks = []) {
  const wanted = [...clicks];
  for (const thing of thingsOnTable()) thing.classList.toggle("previewed", remove(wanted, thing.dataset.click));
}

export class Gestures {
  #picked = [];

  /** `onPick` gets the move that awaits confirmation, if there is one, and `onMove` a move to make. */
  constructor(moves, onPick, onMove) {
    Object.assign(this, { moves, onPick, onMove, things: thingsOnTable() });
    for (const thing of this.things) {
      thing.onclick = () => this.#click(thing);
      thing.onkeydown = (event) => {
        if (event.key === "Escape") this.#putBack();
        if (!isPress(event)) return;
        event.preventDefault();
        this.#click(thing);
      };
    }
    this.#pick([]);
  }

  #click(thing) {
    if (this.#picked.includes(thing)) return this.#pick(this.#picked.filter((other) => other !== thing));
    const picked = [[...this.#picked, thing], [thing]].find((things) => this.#fitting(things).length) ?? [];
    const move = this.#completed(picked);
    if (move && !move.any_order) return this.onMove(move.text);
    this.#pick(picked);
    const target = this.things.find((other) => other.classList.contains("target"));
    if (picked.length && !move && target) focusOn(target);
  }

  #putBack() {
    const [first] = this.#picked;
    this.#pick([]);
    if (first) focusOn(first);
  }

  #pick(picked) {
    this.#picked = picked;
    const gathering = this.#fitting(picked).some((move) => move.any_order);
    for (const thing of this.things) {
      const chosen = picked.includes(thing);
      const next = !chosen && this.#fitting([...picked, thing]).length > 0;
      const usable = chosen || next || this.#fitting([thing]).length > 0;
      const makesMove = next && this.#completed([...picked, thing])?.any_order === false;
      thing.classList.toggle("picked", chosen);
      thing.classList.toggle("lifted", chosen && gathering);
      thing.classList.toggle("target", makesMove || (next && picked.length > 0));
      // Once a move is begun, Tab visits only what can go on with it.
      const access = { role: "button", tabindex: chosen || next ? 0 : -1, "aria-pressed": chosen };
      for (const [name, value] of Object.entries(access)) {
        if (usable) thing.setAttribute(name, value);
        else thing.removeAttribute(name);
      }
    }
    byId("panels").classList.toggle("picking", picked.length > 0);
    this.onPick(this.#completed(picked));
  }

  /** The moves that these things are a start on. */
  #fitting(things) {
    const keys = things.map((thing) => thing.dataset.click);
    return this.moves.filter(({ clicks, any_order }) => {
      const left = [...clicks];
      return keys.every((key, index) => (any_order ? remove(left, key) : clicks[index] === key));
    });
  }

  #completed(things) {
    return things.length ? this.#fitting(things).find((move) => move.clicks.length === things.length) : undefined;
  }
}

function remove(list, item) {
  const index = list.indexOf(item);
  if (index >= 0) list.splice(index, 1);
  return index >= 0;
}
