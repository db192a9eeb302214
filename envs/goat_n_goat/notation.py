"""Goat 'n' Goat in words: the names of cards and moves, and the table as text."""

import numpy as np

from cabriola.envs.goat_n_goat.cards import (
    COLOURS,
    FIRST_CLAIM,
    FIRST_DISCARD,
    FIRST_TAKE,
    GOATS,
    HEIGHTS,
    LOWEST_MOUNTAIN,
    PASS,
    PLAY_PILES,
    VALUES,
)
from cabriola.envs.goat_n_goat.state import CLAIM, DISCARD, PLAY, TAKE
from cabriola.envs.jit import Array, Record
from cabriola.envs.kernels import CHANCE, TERMINAL

COLOUR_LETTERS = "RGB"
STEP_NAMES = {PLAY: "play", TAKE: "take", DISCARD: "discard", CLAIM: "claim or pass"}


def goat_name(goat: int) -> str:
    """A goat's colour and value, such as `R1`."""
    return f"{COLOUR_LETTERS[goat // VALUES]}{goat % VALUES + 1}"


def mountain_name(mountain: int) -> str:
    """A mountain's colour and value, such as `B9`."""
    return f"{COLOUR_LETTERS[mountain // HEIGHTS]}{mountain % HEIGHTS + LOWEST_MOUNTAIN}"


def listed(counts: Array) -> list[int]:
    """A pile's cards one by one, in rising order."""
    return np.repeat(np.arange(counts.size), counts.ravel()).tolist()


def step_of(action: int) -> int:
    """The step of a turn that an action belongs to: `PLAY`, `TAKE`, `DISCARD` or `CLAIM`."""
    return PLAY + sum(action >= first for first in (FIRST_TAKE, FIRST_DISCARD, FIRST_CLAIM))


def action_text(action: int) -> str:
    """An action's name, such as `play R1 G1` or `claim B4`."""
    if action < FIRST_TAKE:
        return f"play {_pile_text(PLAY_PILES[action])}"
    if action < FIRST_DISCARD:
        return f"take {goat_name(action - FIRST_TAKE)}"
    if action < FIRST_CLAIM:
        return f"discard {goat_name(action - FIRST_DISCARD)}"
    return "pass" if action == PASS else f"claim {mountain_name(action - FIRST_CLAIM)}"


def why_illegal(s: Record, action: int) -> str:
    """Why the mover may not take `action`, which is not legal in `s`."""
    if step_of(action) != s.step:
        return f"it is time to {STEP_NAMES[s.step]}"
    if s.step == PLAY:
        return f"the hand lacks {_pile_text(np.maximum(PLAY_PILES[action] - s.hand[s.mover], 0))}"
    if s.step == TAKE:
        return f"there is no {goat_name(action - FIRST_TAKE)} in the row"
    if s.step == DISCARD:
        return f"there is no {goat_name(action - FIRST_DISCARD)} in the hand"
    colour, height = divmod(action - FIRST_CLAIM, HEIGHTS)
    if not s.mountains[colour, height]:
        return "that mountain is not on offer"
    needed = LOWEST_MOUNTAIN + height + s.claim_margin
    return f"it needs a flock of {needed} goats, not {s.flock_size[s.mover, colour]}"


def table_text(s: Record, viewer: int | None) -> str:
    """The table as the seat `viewer` sees it, or with every hand shown for `None`."""
    lines = [
        f"mountains: {' '.join(map(mountain_name, listed(s.mountains))) or '-'}",
        f"row: {_pile_text(s.row)}",
        f"deck {s.deck_size}, discards {s.discards.sum()}, passes left {s.passes_left}",
    ]
    for seat in range(s.players):
        visible = s.hand[seat] if viewer in (None, seat) else s.known[seat]
        hand = [*map(goat_name, listed(visible)), *"?" * (s.hand_size[seat] - visible.sum())]
        flocks = (
            np.where(np.arange(GOATS) // VALUES == colour, s.flocks[seat], 0) for colour in range(COLOURS)
        )
        lines += [
            f"seat {seat}: score {s.score[seat]}, penalty cards {s.penalties[seat]}",
            f"  hand: {' '.join(hand) or '-'}",
            f"  flocks: {' | '.join(map(_pile_text, flocks))}",
        ]
    return "\n".join([*lines, status_text(s)])


def status_text(s: Record) -> str:
    """Who is to do what next, in a few words."""
    if s.player in (CHANCE, TERMINAL):
        return "dealing" if s.player == CHANCE else "game over"
    count = f" {s.takes_left}" if s.step == TAKE else ""
    return f"seat {s.player} to {STEP_NAMES[s.step]}{count}{'' if s.passes_left else ' (final round)'}"


def _pile_text(pile: Array) -> str:
    return " ".join(map(goat_name, listed(pile))) or "-"
