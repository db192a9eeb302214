"""Goat 'n' Goat's move features: the table after each move, one block a colour.

The colours that the move touches come first, then the larger flocks. So no weight belongs to one colour,
and what is learnt about red holds for blue.
"""

import math

import numpy as np

from cabriola.envs.goat_n_goat.cards import (
    COLOURS,
    DECK_SIZE,
    FIRST_CLAIM,
    FIRST_TAKE,
    GOATS,
    HAND_LIMIT,
    HEIGHTS,
    PASS,
    PLAYS,
    ROW_SIZE,
    VALUES,
)
from cabriola.envs.goat_n_goat.heuristics.counts import best_mountain, fitting, goats_to_come, next_mountain
from cabriola.envs.goat_n_goat.rules import apply_action
from cabriola.envs.goat_n_goat.state import CLAIM, PLAY
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.lanes import load, store
from cabriola.envs.memory import copy_record, local_zeros

_GENERAL = 24
_PER_COLOUR = 28
_ALL_COLOURS = COLOURS * _PER_COLOUR
POSITION_SIZE = 24
MOVE_SIZE = _GENERAL + _ALL_COLOURS


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    """Write the features of the position, and a row of `moves` for each action. `trial` is scratch."""
    _describe_position(s, position)
    # A move changes only the colours that it names, so the others' blocks are worked out once.
    untouched, ranks = local_zeros(_ALL_COLOURS, np.float32), local_zeros(COLOURS, np.int64)
    for colour in range(COLOURS):
        _describe_colour(s, colour, untouched[colour * _PER_COLOUR :])
    for i in range(len(actions)):
        action, out = actions[i], moves[i]
        copy_record(s, trial)
        apply_action(trial, action)
        _describe_action(s, trial, action, out)
        _describe_hand(trial, out)
        for colour in range(COLOURS):
            ranks[colour] = _precedence(trial, action, colour)
        for colour in range(COLOURS):
            place = 0
            for other in range(COLOURS):
                place += ranks[other] > ranks[colour]
            block, moved = out[_GENERAL + place * _PER_COLOUR :], _moved(action, colour)
            if moved:
                block[0] = moved / 2
                _describe_colour(trial, colour, block)
            else:
                store(load(untouched[colour * _PER_COLOUR :], _PER_COLOUR), block, 0)


@inline_kernel
def _describe_position(s: Record, out: Array) -> None:
    out[s.step] = 1
    to_come, best_rival = goats_to_come(s), s.score[1]
    for seat in range(1, s.players):
        best_rival = max(best_rival, s.score[seat])
        out[4] += (s.score[0] - s.score[seat]) / (10 * (s.players - 1))
        for colour in range(COLOURS):
            out[5] += s.flock_size[seat, colour] / (10 * (s.players - 1))
            out[6] += best_mountain(s, colour, s.flock_size[seat, colour]) / (10 * (s.players - 1))
    out[7] = math.tanh((s.score[0] - best_rival) / 6)
    out[8], out[9], out[10] = to_come / DECK_SIZE, s.passes_left > 1, s.passes_left == 0
    # The end comes in sharper focus as it nears: what will be left after this turn's refill.
    after_refill = to_come - (ROW_SIZE - s.row_size) - s.takes_left
    out[11], out[12] = after_refill <= 0, math.exp(-max(after_refill, 0) / s.players)
    out[13], out[14] = math.exp(-max(after_refill, 0) / (3 * s.players)), math.exp(-to_come / (8 * s.players))
    out[15], out[16] = s.hand_size[1] / HAND_LIMIT, s.final_round
    unseen = 1
    for goat in range(GOATS):
        unseen += s.deck[goat]
    for goat in range(GOATS):
        out[17 + goat % VALUES] += 3 * s.deck[goat] / unseen
    for colour in range(COLOURS):
        out[22] += s.flock_size[0, colour] / 10
        out[23] += s.flock_size[1, colour] * s.flock_top[1, colour] / 30


@inline_kernel
def _moved(action: int, colour: int) -> int:
    """How many cards of a colour an action names."""
    if action < FIRST_TAKE:
        return PLAYS[action, 1 + colour]
    if action < FIRST_CLAIM:
        return int((action - FIRST_TAKE) % GOATS // VALUES == colour)
    return int((action - FIRST_CLAIM) // HEIGHTS == colour)


@inline_kernel
def _precedence(after: Record, action: int, colour: int) -> int:
    rank = (_moved(action, colour) > 0) * 32 + after.flock_size[0, colour]
    return (rank * 32 + fitting(after.hand[0], colour, after.flock_top[0, colour])) * COLOURS + colour


@inline_kernel
def _describe_action(s: Record, after: Record, action: int, out: Array) -> None:
    step = s.step
    out[step + (action == PASS)] = 1
    if step == PLAY:
        out[4 + PLAYS[action, 0]] = 1
        out[10] = (s.hand_size[0] - after.hand_size[0]) / 3
        out[11] = goats_to_come(s) <= after.takes_left  # This play ends the last pass.
    elif step != CLAIM:
        goat = (action - FIRST_TAKE) % GOATS
        out[5 + goat % VALUES] = 1
        out[12] = goat % VALUES + 1 >= s.flock_top[0, goat // VALUES]
    out[13] = (after.score[0] - s.score[0]) / 4


@inline_kernel
def _describe_hand(after: Record, out: Array) -> None:
    out[14], out[15] = after.hand_size[0] / HAND_LIMIT, after.takes_left / 3
    out[16] = max(after.hand_size[0] + after.takes_left - HAND_LIMIT, 0) / 2
    for value in range(1, VALUES + 1):
        safe = 0  # The goats of this value that I could play without losing a flock.
        for colour in range(COLOURS):
            safe += after.hand[0, colour * VALUES + value - 1] if value >= after.flock_top[0, colour] else 0
        out[16 + value] = safe / 3
        out[22], out[23] = max(out[22], safe / 3), max(out[23], min(safe, 1))


@inline_kernel
def _describe_colour(s: Record, colour: int, out: Array) -> None:
    size, top = s.flock_size[0, colour], s.flock_top[0, colour]
    fits = fitting(s.hand[0], colour, top)
    out[1], out[2], out[3], out[4] = size / 6, top / 3, size == 0, top == 1
    for value in range(VALUES):
        out[5 + value] = s.hand[0, colour * VALUES + value] / 2
        out[10 + value] = s.row[colour * VALUES + value] / 2
    out[15], out[16] = fits / 3, (fitting(s.hand[0], colour, 0) - fits) / 3
    out[17], out[18] = best_mountain(s, colour, size) / 6, best_mountain(s, colour, size + fits) / 6
    out[19] = best_mountain(s, colour, DECK_SIZE) / 9
    higher = next_mountain(s, colour, size)
    out[20], out[21] = higher / 6, (higher + s.claim_margin - size) / 4 if higher else 0
    out[22] = fitting(s.deck, colour, top) / 14
    for seat in range(1, s.players):
        reach = s.flock_size[seat, colour] + fitting(s.known[seat], colour, s.flock_top[seat, colour])
        out[23] = max(out[23], best_mountain(s, colour, s.flock_size[seat, colour]) / 6)
        out[24] = max(out[24], best_mountain(s, colour, reach) / 6)
    out[25], out[26] = s.flock_size[1, colour] / 6, s.flock_top[1, colour] / 3
    out[27] = fitting(s.row, colour, s.flock_top[1, colour]) / 3
