"""Goat 'n' Goat's `v1` features: the table after each move, as one block for all and one for each colour.

The colours are interchangeable, so a network reads their blocks with the same weights. No size depends on
the number of seats: the next seat is described in full, and the later ones in sum.
"""

import math

import numpy as np

from cabriola.envs.goat_n_goat.cards import COLOURS, DECK_SIZE, GOATS, HAND_LIMIT, HEIGHTS, ROW_SIZE, VALUES
from cabriola.envs.goat_n_goat.heuristics.counts import best_mountain, fitting, goats_to_come, next_mountain
from cabriola.envs.goat_n_goat.observation import read_observation
from cabriola.envs.goat_n_goat.rules import apply_action
from cabriola.envs.jit import Array, Record, inline_kernel, kernel, record_type
from cabriola.envs.jit.lanes import load, pack, store
from cabriola.envs.kernels import MoveFeatures
from cabriola.envs.memory import copy_record, local_zeros

_POSITION_SIZE = 28
# The parts of a move's first block...
_TURN, _CLOCK, _HAND, _NEXT_SEAT, _GENERAL_SIZE = 0, 12, 24, 40, 48
# ...and of a colour's.
_FLOCK, _MOUNTAINS, _RIVALS, _SHARED, _COLOUR_SIZE = 0, 21, 31, 43, 48

_GOATS_A_TURN = 2.5
_ONE_COLOUR = (1 << VALUES) - 1

_BY_VALUE = (np.int32, VALUES)
# By value, the goats that would topple no flock: mine and the next seat's, in hand and in the row.
_SAFE = record_type(mine=_BY_VALUE, my_row=_BY_VALUE, next=_BY_VALUE, next_row=_BY_VALUE)
_BLOCKS = record_type(colours=(np.float32, (COLOURS, _COLOUR_SIZE)))


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    """Write the features of the position, and a row of `moves` for each action. `trial` is scratch."""
    _describe_position(s, position)
    # Most moves change one colour, so the others' blocks are worked out once.
    unchanged = local_zeros(1, _BLOCKS)[0].colours
    for colour in range(COLOURS):
        _describe_colour(s, colour, unchanged[colour])
    for i in range(len(actions)):
        copy_record(s, trial)
        apply_action(trial, actions[i])
        out, safe, left = moves[i], local_zeros(1, _SAFE)[0], _goats_left(trial)
        _count_safe(trial, safe)
        _describe_turn(s, trial, out[_TURN:])
        _describe_clock(trial, left, out[_CLOCK:])
        _describe_hand(trial, safe, out[_HAND:])
        _describe_next_seat(safe, left, out[_NEXT_SEAT:])
        changed = pack(load(s.hand[0], GOATS) != load(trial.hand[0], GOATS))
        for colour in range(COLOURS):
            block = out[_GENERAL_SIZE + colour * _COLOUR_SIZE :]
            if (
                changed & _ONE_COLOUR << colour * VALUES
                or s.flock_size[0, colour] != trial.flock_size[0, colour]
            ):
                _describe_colour(trial, colour, block)
            else:
                store(load(unchanged[colour], _COLOUR_SIZE), block, 0)
            block[_SHARED], block[_SHARED + 1] = out[_TURN], trial.takes_left / 3
            for k in range(3):
                block[_SHARED + 2 + k] = out[_CLOCK + k]


@inline_kernel
def _goats_left(s: Record) -> float:
    """The goats still to be drawn after this turn's refill. A final round counts as those it would draw."""
    if not s.passes_left:
        return _GOATS_A_TURN * max(s.final_turns - (s.player == 0), 0)
    left = max(goats_to_come(s) - (ROW_SIZE - s.row_size) - s.takes_left, 0)
    return left + _GOATS_A_TURN * s.players * s.final_round


@inline_kernel
def _lead(s: Record) -> int:
    best_rival = s.score[1]
    for seat in range(2, s.players):
        best_rival = max(best_rival, s.score[seat])
    return s.score[0] - best_rival


@inline_kernel
def _describe_position(s: Record, out: Array) -> None:
    left, rivals, safe = _goats_left(s), s.players - 1, local_zeros(1, _SAFE)[0]
    out[s.step] = 1
    out[4], out[5], out[6] = 1 - 1 / rivals, s.passes_left > 1, math.tanh(_lead(s) / 6)
    out[7], out[8] = math.exp(-left / (3 * s.players)), math.exp(-left / (10 * s.players))
    out[9], out[10] = s.deck_size / DECK_SIZE, s.hand_size[1] / HAND_LIMIT
    for seat in range(1, s.players):
        out[11] += s.hand_size[seat] / (HAND_LIMIT * rivals)
        for colour in range(COLOURS):
            size, top = s.flock_size[seat, colour], s.flock_top[seat, colour]
            out[12] += size / (10 * rivals)
            out[13] += size * top / (30 * rivals)
            out[14] += best_mountain(s, colour, size) / (10 * rivals)
            out[15] += fitting(s.known[seat], colour, top) / (5 * rivals)
    _count_safe(s, safe)
    unseen, unknown = 1, s.hand_size[1]
    for goat in range(GOATS):
        unseen, unknown = unseen + s.deck[goat], unknown - s.known[1, goat]
    out[16], out[17] = unknown / 4, s.score[1] > s.score[0]
    for goat in range(GOATS):
        out[18 + goat % VALUES] += 3 * s.deck[goat] / unseen
    for value in range(VALUES):
        out[23 + value] = safe.next[value] / 2


@inline_kernel
def _count_safe(s: Record, safe: Record) -> None:
    for colour in range(COLOURS):
        for value in range(VALUES):
            goat = colour * VALUES + value
            fits_mine, fits_next = value + 1 >= s.flock_top[0, colour], value + 1 >= s.flock_top[1, colour]
            safe.mine[value] += s.hand[0, goat] * fits_mine
            safe.my_row[value] += s.row[goat] * fits_mine
            safe.next[value] += s.known[1, goat] * fits_next
            safe.next_row[value] += s.row[goat] * fits_next


@inline_kernel
def _describe_turn(s: Record, after: Record, out: Array) -> None:
    """What the move scored, and what is left of the turn."""
    goes_on = after.player == 0
    out[0], out[1] = goes_on, (after.score[0] - s.score[0]) / 4
    for takes in range(VALUES):
        out[2 + takes] = after.takes_left > takes
    held = after.hand_size[0] + after.takes_left
    out[7], out[8], out[9] = held / HAND_LIMIT, max(held - HAND_LIMIT, 0) / 2, max(held - 5, 0) / 3
    claim = 0
    for colour in range(COLOURS):
        claim = max(claim, best_mountain(after, colour, after.flock_size[0, colour]))
    out[10], out[11] = claim / 6, goes_on * claim / 6


@inline_kernel
def _describe_clock(after: Record, left: float, out: Array) -> None:
    """The end comes in sharper focus as it nears. Whether I play again turns on the goats left a rival."""
    out[0], out[1] = left == 0, math.exp(-left / (3 * after.players))
    out[2], out[3] = math.exp(-left / (10 * after.players)), after.passes_left > 1
    each = left / (after.players - 1)
    for goats in range(1, 8):
        out[3 + goats] = min(max(goats + 1 - each, 0), 1)
    out[11] = out[1] * math.tanh(_lead(after) / 4)


@inline_kernel
def _describe_hand(after: Record, safe: Record, out: Array) -> None:
    """My next play: the goats that it could add, with and without those that I have still to take."""
    most = most_soon = highest = in_row = 0
    for value in range(VALUES):
        out[value], out[VALUES + value] = safe.mine[value] / 2, safe.my_row[value] / 2
        most, in_row = max(most, safe.mine[value]), in_row + safe.my_row[value]
        most_soon = max(most_soon, safe.mine[value] + min(safe.my_row[value], after.takes_left))
        highest = value + 1 if safe.mine[value] else highest
    out[10], out[11], out[12], out[13] = most / 3, most_soon / 3, most_soon == 0, highest / 3
    out[14], out[15] = min(in_row, after.takes_left) / 3, max(after.takes_left - in_row, 0) / 2


@inline_kernel
def _describe_next_seat(safe: Record, left: float, out: Array) -> None:
    """What the row offers it, and whether it can end the game with a safe play, or put that off."""
    for value in range(VALUES):
        out[value] = safe.next_row[value] / 2
        out[5] += safe.next_row[value] * safe.next[value] / 6
        if safe.next[value] and 0 < left <= ROW_SIZE:
            out[6 if left <= value + 1 else 7] = 1


@inline_kernel
def _largest_play(goats: Array, colour: int, top: int) -> int:
    """The most goats of a pile that one play can add to a flock with this top."""
    most = 0
    for value in range(1, VALUES + 1):
        most = max(most, goats[colour * VALUES + value - 1] if value >= top else 0)
    return most


@kernel
def _describe_colour(s: Record, colour: int, block: Array) -> None:
    size, top, hand = s.flock_size[0, colour], s.flock_top[0, colour], s.hand[0]
    fits, out = fitting(hand, colour, top), block[_FLOCK:]
    out[0], out[1] = size / 5, fits / 3
    out[2], out[3] = (fitting(hand, colour, 0) - fits) / 3, fitting(s.row, colour, top) / 3
    out[4], out[5] = fitting(s.deck, colour, top) / 12, hand[colour * VALUES + top - 1] / 2 if top else 0
    for value in range(VALUES):
        out[6 + value] = top > value
        out[11 + value] = hand[colour * VALUES + value] / 2
        out[16 + value] = s.row[colour * VALUES + value] / 2

    out, now, higher = block[_MOUNTAINS:], best_mountain(s, colour, size), next_mountain(s, colour, size)
    soon = best_mountain(s, colour, size + _largest_play(hand, colour, top))
    out[0], out[1], out[2] = now / 5, soon / 5, best_mountain(s, colour, size + fits) / 5
    out[3], out[4] = higher / 6, (higher + s.claim_margin - size) / 3 if higher else 0
    out[5], out[6] = (size - s.claim_margin - now) / 2 if now else 0, best_mountain(s, colour, DECK_SIZE) / 9
    for height in range(HEIGHTS):  # How many are left of the low, the middling and the high ones.
        out[7 + min(height // 2, 2)] += s.mountains[colour, height] / 2

    out, size, top = block[_RIVALS:], s.flock_size[1, colour], s.flock_top[1, colour]
    fits = fitting(s.known[1], colour, top)
    out[0], out[1], out[2] = size / 5, top / 3, fits / 3
    out[3], out[4] = (fitting(s.known[1], colour, 0) - fits) / 3, fitting(s.row, colour, top) / 3
    out[5] = s.row[colour * VALUES + top - 1] / 2 if top else 0
    for seat in range(1, s.players):
        size, top, known = s.flock_size[seat, colour], s.flock_top[seat, colour], s.known[seat]
        claim = best_mountain(s, colour, size + _largest_play(known, colour, top))
        reach = best_mountain(s, colour, size + fitting(known, colour, top))
        first = 6 if seat == 1 else 8
        out[first], out[first + 1] = max(out[first], claim / 5), max(out[first + 1], reach / 5)
        if claim:  # It could take the mountain that I have in mind.
            out[10], out[11] = max(out[10], claim == now), max(out[11], claim == soon)


AFTERSTATES = MoveFeatures(
    _POSITION_SIZE,
    _GENERAL_SIZE + COLOURS * _COLOUR_SIZE,
    read_observation,
    describe,
    suits=COLOURS,
    suit_size=_COLOUR_SIZE,
    any_players=True,
)
