"""Writing a Goat 'n' Goat observation, and reading one back.

A pile is written as each goat's count divided by its number of copies in the game.
"""

import numpy as np

from cabriola.envs.goat_n_goat.cards import COLOURS, COPIES, DECK_SIZE, GOATS, HEIGHTS, MOUNTAINS, VALUES
from cabriola.envs.goat_n_goat.knowledge import unseen
from cabriola.envs.goat_n_goat.state import DECISIONS, FLOCK_SCALE, HAND_SCALE
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.lanes import floats, load, store, unpack
from cabriola.envs.layout import place_of, read_count, seat_after, share

_SHARE = (1 / COPIES).astype(np.float32)


@kernel
def observe(s: Record, observer: int, out: Array) -> None:
    """Write what the seat `observer` sees into `out`, an array of zeros."""
    at = s.at
    _write_pile(s.hand[observer], out, at.hand)
    _write_pile(s.row, out, at.row)
    _write_pile(s.discards, out, at.discards)
    store(floats(load(s.mountains, MOUNTAINS)) * (1 / s.mountain_copies), out, at.mountains)
    if s.player >= 0:
        out[at.step + s.step] = out[at.to_move + place_of(s.player, observer, s.players)] = 1
    out[at.takes_left] = share(s.takes_left, VALUES)
    out[at.deck_size] = share(s.deck_size, DECK_SIZE)
    out[at.passes_left] = s.passes_left / 2
    out[at.final_turns] = s.final_turns / s.players
    for place in range(s.players):
        _write_seat(s, seat_after(observer, place, s.players), place, out)
    if s.full:
        store(floats(unseen(s, observer)) * load(_SHARE, GOATS), out, at.unseen)
        if s.reshuffled:
            _write_pile(s.deck, out, at.deck)


@inline_kernel
def _write_seat(s: Record, seat: int, place: int, out: Array) -> None:
    at, pile = s.at, place * GOATS
    out[at.hand_sizes + place] = share(s.hand_size[seat], HAND_SCALE)
    out[at.claimed + place] = (s.score[seat] + s.penalties[seat]) / s.mountain_total
    out[at.penalties + place] = share(s.penalties[seat], DECK_SIZE)
    tops = 0
    for colour in range(COLOURS):
        out[np.uint64(at.flock_sizes + place * COLOURS + colour)] = share(
            s.flock_size[seat, colour], FLOCK_SCALE
        )
        tops |= (1 << s.flock_top[seat, colour] >> 1) << (colour * VALUES)
    store(unpack(tops, GOATS), out, at.flock_tops + pile)
    _write_pile(s.last_play[seat], out, at.last_play + pile)
    _write_pile(s.flocks[seat], out, at.flocks + pile)
    _write_pile(s.last_takes[seat], out, at.last_takes + pile)
    if s.full:
        _write_pile(s.known[seat], out, at.known + pile)


@inline_kernel
def _write_pile(pile: Array, out: Array, start: int) -> None:
    store(floats(load(pile, GOATS)) * load(_SHARE, GOATS), out, start)


@kernel
def read_observation(observation: Array, s: Record) -> None:
    """Fill the undealt state `s` from an observation, with the observer at seat 0.

    The others' hands hold only their known goats, and the deck holds all the unseen ones.
    """
    at = s.at
    s.player = s.mover = 0
    for step in range(DECISIONS):
        if observation[at.step + step] > 0:
            s.step = step
    s.takes_left = read_count(observation[at.takes_left], VALUES)
    s.deck_size = read_count(observation[at.deck_size], DECK_SIZE)
    s.passes_left = read_count(observation[at.passes_left], 2)
    s.final_turns = read_count(observation[at.final_turns], s.players)
    s.row_size = read_pile(observation, at.row, s.row)
    read_pile(observation, at.discards, s.discards)
    for colour in range(COLOURS):
        for height in range(HEIGHTS):
            copies = observation[at.mountains + colour * HEIGHTS + height]
            s.mountains[colour, height] = read_count(copies, s.mountain_copies)
    for seat in range(s.players):
        _read_seat(observation, s, seat)
    read_pile(observation, at.hand, s.hand[0])
    if s.full:
        read_pile(observation, at.unseen, s.deck)


@inline_kernel
def _read_seat(observation: Array, s: Record, seat: int) -> None:
    at, pile = s.at, seat * GOATS
    s.hand_size[seat] = read_count(observation[at.hand_sizes + seat], HAND_SCALE)
    s.penalties[seat] = read_count(observation[at.penalties + seat], DECK_SIZE)
    s.score[seat] = read_count(observation[at.claimed + seat], s.mountain_total) - s.penalties[seat]
    read_pile(observation, at.flocks + pile, s.flocks[seat])
    for goat in range(GOATS):
        if s.flocks[seat, goat]:
            s.flock_size[seat, goat // VALUES] += s.flocks[seat, goat]
            s.flock_top[seat, goat // VALUES] = goat % VALUES + 1
    if s.full:
        read_pile(observation, at.known + pile, s.known[seat])
        read_pile(observation, at.known + pile, s.hand[seat])


@inline_kernel
def read_pile(observation: Array, start: int, pile: Array) -> int:
    """Fill `pile` from the part of the observation at `start`, and return its number of goats."""
    size = 0
    for goat in range(GOATS):
        pile[goat] = read_count(observation[start + goat], COPIES[goat])
        size += pile[goat]
    return size
