"""Writing an Animouv observation, and reading one back."""

import numpy as np

from cabriola.envs.animouv.geometry import ALL_CARDS, ANIMALS, CARDS, MAX_SIDE
from cabriola.envs.animouv.knowledge import possible_cards, publicly_possible
from cabriola.envs.animouv.progress import completions
from cabriola.envs.animouv.rules import cell_of, put_token, square_of, update_reach_and_lines
from cabriola.envs.animouv.state import CLUES, MAX_CLUE, NO_CARD, NO_MOVE
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import (
    bit,
    bit_at,
    count_bits,
    lowest_bit,
    shift_down,
    shift_up,
    without_lowest_bit,
)
from cabriola.envs.jit.lanes import floats, load, pack, store, unpack
from cabriola.envs.layout import place_of, read_count, seat_after, share
from cabriola.envs.memory import local_zeros

_CHUNK = 32
_CLUE_COUNT = CLUES * CARDS
_CLUE_UNIT = np.float32(1 / MAX_CLUE)


@kernel
def observe(s: Record, observer: int, out: Array) -> None:
    """Write what the seat `observer` sees into `out`, an array of zeros."""
    at, squares = s.at, s.rows * s.columns
    animals, occupied = out[at.animals :], out[at.occupied :]
    for animal in range(ANIMALS):
        if not bit_at(s.unplaced, animal):
            square = square_of(s, s.cell[animal])
            animals[np.uint64(animal * squares + square)] = occupied[np.uint64(square)] = 1
    if s.card[observer] != NO_CARD:
        _write_my_card(s, s.card[observer], out)
    store(unpack(s.won, CARDS), out, at.won)
    out[at.pile] = share(count_bits(s.pile), CARDS)
    out[at.stall] = s.stall / s.stall_limit
    if s.player >= 0:
        out[at.to_move + place_of(s.player, observer, s.players)] = 1

    for place in range(s.players):
        seat = seat_after(observer, place, s.players)
        out[at.scores + place] = share(s.score[seat], CARDS)
        out[at.holding + place] = s.card[seat] != NO_CARD
        if s.last_to[seat] != NO_MOVE:
            _write_cell(s, s.last_from[seat], 2 * place, out)
            _write_cell(s, s.last_to[seat], 2 * place + 1, out)
        if s.full:
            cards = possible_cards(s, seat, observer) if place else publicly_possible(s, seat)
            store(unpack(cards, CARDS), out, at.possible + place * CARDS)
            store(floats(load(s.clues[seat], _CLUE_COUNT)) * _CLUE_UNIT, out, at.clues + place * _CLUE_COUNT)


@inline_kernel
def _write_my_card(s: Record, card: int, out: Array) -> None:
    out[s.at.my_card + card] = 1
    for place in range(3):
        square = square_of(s, s.cell[s.deck[card, place]])
        out[s.at.my_tokens + square] = 1
        targets = completions(s, card, place) if s.full else 0
        while targets:
            out[s.at.completions + square] = 1
            out[s.at.completions + s.rows * s.columns + square_of(s, lowest_bit(targets))] = 1
            targets = without_lowest_bit(targets)


@inline_kernel
def _write_cell(s: Record, cell: int, slot: int, out: Array) -> None:
    out[np.uint64(s.at.last_rows + slot * s.rows + (cell >> 3))] = 1
    out[np.uint64(s.at.last_columns + slot * s.columns + (cell & 7))] = 1


@kernel
def read_observation(observation: Array, s: Record) -> None:
    """Fill the undealt state `s` from an observation, with the observer at seat 0.

    The others' cards are stand-ins, and the pile is only right in size.
    """
    at, squares = s.at, s.rows * s.columns
    s.player = s.unplaced = s.empty_grey = s.to_draw = 0
    for animal in range(ANIMALS):
        square = _hot_index(observation, at.animals + animal * squares, squares)
        put_token(s, animal, cell_of(s, square))
    s.won = _read_cards(observation, at.won)
    s.pile = bit(read_count(observation[at.pile], CARDS)) - 1
    s.stall = read_count(observation[at.stall], s.stall_limit)
    for seat in range(s.players):
        s.score[seat] = read_count(observation[at.scores + seat], CARDS)
        if observation[at.holding + seat] > 0:
            s.card[seat] = 0 if seat else _hot_index(observation, at.my_card, CARDS)
        s.last_from[seat] = _read_cell(observation, s, 2 * seat)
        s.last_to[seat] = _read_cell(observation, s, 2 * seat + 1)
        if s.full:
            s.ruled_out[seat] = ALL_CARDS & ~_read_cards(observation, at.possible + seat * CARDS)
            _read_clues(observation[at.clues + seat * _CLUE_COUNT :], s.clues[seat])
    previous = seat_after(_hot_index(observation, at.to_move, s.players), s.players - 1, s.players)
    s.locked = locked_by(s, previous)
    update_reach_and_lines(s, ALL_CARDS)


@inline_kernel
def locked_by(s: Record, seat: int) -> int:
    """The set of animals that is locked if the last move was this seat's."""
    if not s.lock_last_moved or s.last_from[seat] == s.last_to[seat]:
        return 0
    return pack(load(s.cell, ANIMALS) == s.last_to[seat])


@inline_kernel
def _read_clues(values: Array, clues: Array) -> None:
    counts = local_zeros(_CLUE_COUNT, np.int8)
    for i in range(_CLUE_COUNT):
        counts[i] = read_count(values[i], MAX_CLUE)
    store(load(counts, _CLUE_COUNT), clues, 0)


@inline_kernel
def _read_cell(observation: Array, s: Record, slot: int) -> int:
    """A seat that has not moved seems to have gone from the first cell to itself, which matches no move."""
    row = _hot_index(observation, s.at.last_rows + slot * s.rows, s.rows)
    return row * MAX_SIDE + _hot_index(observation, s.at.last_columns + slot * s.columns, s.columns)


@inline_kernel
def _hot_index(observation: Array, start: int, length: int) -> int:
    """The index of a positive one among up to 64 values, or else 0."""
    hot = 0
    if start + _CHUNK * 2 <= len(observation):
        hot = _positive(observation, start) | shift_up(_positive(observation, start + _CHUNK), _CHUNK)
        hot &= shift_down(-1, _CHUNK * 2 - length)
    else:
        for i in range(length):
            hot |= shift_up(observation[start + i] > 0, i)
    return lowest_bit(hot) if hot else 0


@inline_kernel
def _positive(observation: Array, start: int) -> int:
    return pack(load(observation[start:], _CHUNK) > 0)


@inline_kernel
def _read_cards(observation: Array, start: int) -> int:
    return pack(load(observation[start:], CARDS) > 0)
