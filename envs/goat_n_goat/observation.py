"""Writing a Goat 'n' Goat observation, and reading one back.

A pile is written as each goat's count divided by its number of copies in the game.
"""

import numpy as np

from cabriola.envs.goat_n_goat.cards import COLOURS, COPIES, DECK_SIZE, GOATS, HEIGHTS, NO_PLAY, PLAYS, VALUES
from cabriola.envs.goat_n_goat.knowledge import unseen
from cabriola.envs.goat_n_goat.table import DECISIONS, FLOCK_SCALE, HAND_SCALE
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.layout import read_count, seat_after

_SHARE = (1 / COPIES).astype(np.float32)


@kernel
def observe(s: Record, observer: int, out: Array) -> None:
    at = s.at
    _write_pile(s.hand[observer], out, at.hand)
    _write_pile(s.row, out, at.row)
    _write_pile(s.discards, out, at.discards)
    for colour in range(COLOURS):
        for height in range(HEIGHTS):
            out[at.mountains + colour * HEIGHTS + height] = s.mountains[colour, height] / s.mountain_copies
    if s.player >= 0:
        out[at.step + s.step] = 1
    out[at.takes_left] = s.takes_left / VALUES
    out[at.deck_size] = s.deck_size / DECK_SIZE
    out[at.passes_left] = s.passes_left / 2
    out[at.final_turns] = s.final_turns / s.players
    for place in range(s.players):
        _write_seat(s, seat_after(observer, place, s.players), place, out)
    if s.full:
        for goat in range(GOATS):
            out[at.unseen + goat] = np.float32(unseen(s, observer, goat)) * _SHARE[goat]
        if s.reshuffled:
            _write_pile(s.deck, out, at.deck)


@inline_kernel
def _write_seat(s: Record, seat: int, place: int, out: Array) -> None:
    at, pile = s.at, place * GOATS
    out[at.to_move + place] = s.player == seat
    out[at.hand_sizes + place] = s.hand_size[seat] / HAND_SCALE
    out[at.claimed + place] = (s.score[seat] + s.penalties[seat]) / s.mountain_total
    out[at.penalties + place] = s.penalties[seat] / DECK_SIZE
    play = s.last_play[seat]
    for colour in range(COLOURS):
        out[at.flock_sizes + place * COLOURS + colour] = s.flock_size[seat, colour] / FLOCK_SCALE
        top = s.flock_top[seat, colour]
        out[at.flock_tops + pile + colour * VALUES + max(top - 1, 0)] = top > 0
        if play != NO_PLAY:
            goat = colour * VALUES + PLAYS[play, 0] - 1
            out[at.last_play + pile + goat] = np.float32(PLAYS[play, 1 + colour]) * _SHARE[goat]
    _write_pile(s.flocks[seat], out, at.flocks + pile)
    _write_pile(s.last_takes[seat], out, at.last_takes + pile)
    if s.full:
        _write_pile(s.known[seat], out, at.known + pile)


@inline_kernel
def _write_pile(pile: Array, out: Array, start: int) -> None:
    for goat in range(GOATS):
        out[start + goat] = np.float32(pile[goat]) * _SHARE[goat]


@kernel
def read_observation(observation: Array, s: Record) -> None:
    """The others' hands hold only their known goats, and the deck holds all the unseen ones."""
    at = s.at
    s.player = s.mover = 0
    for step in range(DECISIONS):
        if observation[at.step + step] > 0:
            s.step = step
    s.takes_left = read_count(observation[at.takes_left], VALUES)
    s.deck_size = read_count(observation[at.deck_size], DECK_SIZE)
    s.passes_left = read_count(observation[at.passes_left], 2)
    s.final_turns = read_count(observation[at.final_turns], s.players)
    s.row_size = _read_pile(observation, at.row, s.row)
    _read_pile(observation, at.discards, s.discards)
    for colour in range(COLOURS):
        for height in range(HEIGHTS):
            share = observation[at.mountains + colour * HEIGHTS + height]
            s.mountains[colour, height] = read_count(share, s.mountain_copies)
    for seat in range(s.players):
        _read_seat(observation, s, seat)
    _read_pile(observation, at.hand, s.hand[0])
    if s.full:
        _read_pile(observation, at.unseen, s.deck)


@inline_kernel
def _read_seat(observation: Array, s: Record, seat: int) -> None:
    at, pile = s.at, seat * GOATS
    s.hand_size[seat] = read_count(observation[at.hand_sizes + seat], HAND_SCALE)
    s.penalties[seat] = read_count(observation[at.penalties + seat], DECK_SIZE)
    s.score[seat] = read_count(observation[at.claimed + seat], s.mountain_total) - s.penalties[seat]
    _read_pile(observation, at.flocks + pile, s.flocks[seat])
    for goat in range(GOATS):
        if s.flocks[seat, goat]:
            s.flock_size[seat, goat // VALUES] += s.flocks[seat, goat]
            s.flock_top[seat, goat // VALUES] = goat % VALUES + 1
    if s.full:
        _read_pile(observation, at.known + pile, s.known[seat])
        _read_pile(observation, at.known + pile, s.hand[seat])


@inline_kernel
def _read_pile(observation: Array, start: int, pile: Array) -> int:
    size = 0
    for goat in range(GOATS):
        pile[goat] = read_count(observation[start + goat], COPIES[goat])
        size += pile[goat]
    return size
