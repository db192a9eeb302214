"""Animouv's move features: how my card and the others' likely cards stand after each move."""

import math

import numpy as np

from cabriola.envs.animouv.belief import TRUSTING, WARY, chance_of, write_belief
from cabriola.envs.animouv.geometry import CARD_ANIMALS, CARDS, CARDS_WITH, third_cells
from cabriola.envs.animouv.knowledge import publicly_possible
from cabriola.envs.animouv.rules import (
    animal_on,
    card_distance,
    cells_of,
    completions,
    steps_gained,
    try_move,
)
from cabriola.envs.animouv.table import CLOSER, FARTHER, NO_CARD, PASSED_UP, SET_UP
from cabriola.envs.bits import bit_at, count_bits, lowest_bit, without_lowest_bit
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.memory import local_floats

POSITION_SIZE = 16
MOVE_SIZE = 20

_ODDS = np.exp(TRUSTING)


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    # Beliefs about the next seat, sums of those about the later ones, and what the others believe of me.
    following, following_wary, mine = local_floats(CARDS), local_floats(CARDS), local_floats(CARDS)
    later, later_wary, leader, one = (
        local_floats(CARDS),
        local_floats(CARDS),
        local_floats(CARDS),
        local_floats(CARDS),
    )
    write_belief(s, 0, publicly_possible(s, 0), TRUSTING, mine)
    write_belief(s, 1, publicly_possible(s, 1), TRUSTING, following)
    write_belief(s, 1, publicly_possible(s, 1), WARY, following_wary)
    best_rival = s.score[1]
    for seat in range(2, s.players):
        best_rival = max(best_rival, s.score[seat])
    for seat in range(1, s.players):
        write_belief(s, seat, publicly_possible(s, seat), TRUSTING, one)
        _add(one, seat > 1, later)
        _add(one, s.score[seat] == best_rival, leader)
        write_belief(s, seat, publicly_possible(s, seat), WARY, one)
        _add(one, seat > 1, later_wary)

    _describe_position(s, following, later, mine, best_rival, position)
    for i in range(len(actions)):
        origin, target = cells_of(s, actions[i])
        animal, out = animal_on(s, origin), moves[i]
        try_move(s, trial, animal, target)
        if s.card[0] != NO_CARD:
            _describe_my_card(s, trial, animal, target, out)
        threats = trial.ready & ~trial.aligned
        out[8], out[9] = chance_of(following, trial.aligned), chance_of(later, trial.aligned)
        out[10] = chance_of(following_wary, trial.aligned) + chance_of(later_wary, trial.aligned)
        out[11], out[12] = chance_of(following, threats), chance_of(later, threats)
        out[13], out[14] = chance_of(following_wary, threats), chance_of(later_wary, threats)
        out[15] = chance_of(leader, trial.ready)
        _describe_clues(s, trial, animal, target, following, later, mine, one, out)


@inline_kernel
def _add(belief: Array, wanted: bool, total: Array) -> None:
    for card in range(CARDS):
        total[card] += belief[card] if wanted else 0


@inline_kernel
def _describe_position(
    s: Record, following: Array, later: Array, mine: Array, best_rival: int, out: Array
) -> None:
    card, lead, cards_left = s.card[0], s.score[0] - best_rival, CARDS - count_bits(s.won)
    out[0], out[1] = math.tanh(lead / 2), lead / (1 + cards_left) / (1 + abs(lead) / (1 + cards_left))
    out[2], out[3] = cards_left / CARDS, s.pile == 0
    out[4], out[5] = s.stall / s.stall_limit, min(s.stall / 10, 1.0)
    out[6], out[7] = card != NO_CARD, s.card[1] != NO_CARD
    out[8], out[9] = chance_of(following, s.ready), chance_of(later, s.ready)
    for other in range(CARDS):
        out[10] += following[other] ** 2
        out[11] += later[other] ** 2
        out[12] += following[other] * card_distance(s, other) / 4
    if card != NO_CARD:
        out[13], out[14] = mine[card], bit_at(s.ready, card)
        for i in range(3):  # How many animals I expect to share with the next seat.
            for k in range(CARDS_WITH.shape[1]):
                out[15] += following[CARDS_WITH[CARD_ANIMALS[card, i], k]]


@inline_kernel
def _describe_my_card(s: Record, after: Record, animal: int, target: int, out: Array) -> None:
    card = s.card[0]
    ways = finishers = open_pairs = 0
    for i in range(3):
        first, second, third = CARD_ANIMALS[card, i], CARD_ANIMALS[card, i - 1], CARD_ANIMALS[card, i - 2]
        finishes = count_bits(completions(after, first, second, third))
        ways += finishes
        finishers += finishes > 0
        open_pairs += third_cells(after.cell[second], after.cell[third]) & s.board & ~after.occupied != 0
        out[0] += first == animal
    out[1] = bit_at(after.aligned, card)
    if not out[1]:
        out[2], out[3], out[4], out[5] = ways > 0, min(ways, 4) / 2, finishers > 1, open_pairs / 2
    out[6], out[7] = card_distance(after, card) / 4, steps_gained(s, card, animal, target) / 3


@inline_kernel
def _describe_clues(
    s: Record,
    after: Record,
    animal: int,
    target: int,
    following: Array,
    later: Array,
    mine: Array,
    odds: Array,
    out: Array,
) -> None:
    """How far the move helps the others' cards along, and what it tells them about mine."""
    set_up, passed_up = after.ready & ~s.ready, s.ready & ~after.aligned
    for card in range(CARDS):
        odds[card] = mine[card]
    for k in range(CARDS_WITH.shape[1]):
        card = CARDS_WITH[animal, k]
        gain = steps_gained(s, card, animal, target)
        out[16] += following[card] * gain / 3
        out[17] += later[card] * gain / 3
        odds[card] *= _ODDS[CLOSER] if gain > 0 else _ODDS[FARTHER] if gain < 0 else 1
    _scale(odds, set_up, _ODDS[SET_UP])
    _scale(odds, passed_up, _ODDS[PASSED_UP])
    _scale(odds, after.aligned, np.float32(0))
    total = np.float32(1e-30)
    for card in range(CARDS):
        total += odds[card]
    if s.card[0] != NO_CARD:
        out[18], out[19] = odds[s.card[0]] / total, chance_of(odds, after.ready) / total


@inline_kernel
def _scale(odds: Array, cards: int, factor: np.float32) -> None:
    while cards:
        odds[lowest_bit(cards)] *= factor
        cards = without_lowest_bit(cards)
