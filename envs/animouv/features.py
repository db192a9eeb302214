"""Animouv's move features: how my card and the others' likely cards stand after each move."""

import math

import numpy as np

from cabriola.envs.animouv.belief import TINY, TRUSTING, WARY, belief_about, chance_of, reweighed
from cabriola.envs.animouv.geometry import CARD_ANIMALS, CARDS, ROLE_CARDS, ROLES, third_cells
from cabriola.envs.animouv.knowledge import publicly_possible
from cabriola.envs.animouv.rules import (
    animal_on,
    card_distance,
    cells_of,
    changed_distances,
    completions,
    try_move,
)
from cabriola.envs.animouv.table import CLOSER, FARTHER, NO_CARD, PASSED_UP, SET_UP
from cabriola.envs.bits import bit, bit_at, count_bits
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.lanes import Lanes, total

POSITION_SIZE = 16
MOVE_SIZE = 20

_ODDS = np.exp(TRUSTING)


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    best_rival = s.score[1]
    for seat in range(2, s.players):
        best_rival = max(best_rival, s.score[seat])
    # What the others believe of me, what I believe of the next seat, and sums of that over other seats.
    mine = belief_about(s, 0, publicly_possible(s, 0), TRUSTING)
    following = belief_about(s, 1, publicly_possible(s, 1), TRUSTING)
    following_wary = belief_about(s, 1, publicly_possible(s, 1), WARY)
    later, later_wary, leaders = following * 0, following * 0, following * (s.score[1] == best_rival)
    for seat in range(2, s.players):
        belief = belief_about(s, seat, publicly_possible(s, seat), TRUSTING)
        later += belief
        leaders += belief * (s.score[seat] == best_rival)
        later_wary += belief_about(s, seat, publicly_possible(s, seat), WARY)
    _describe_position(s, following, later, mine, best_rival, position)

    for i in range(len(actions)):
        origin, target = cells_of(s, actions[i])
        animal, out = animal_on(s, origin), moves[i]
        closer, farther = changed_distances(s, animal, target)
        try_move(s, trial, animal, target)
        threats = trial.ready & ~trial.aligned
        out[0], out[1] = chance_of(following, trial.aligned), chance_of(later, trial.aligned)
        out[2] = chance_of(following_wary + later_wary, trial.aligned)
        out[3], out[4] = chance_of(following, threats), chance_of(later, threats)
        out[5], out[6] = chance_of(following_wary, threats), chance_of(later_wary, threats)
        out[7] = chance_of(leaders, trial.ready)
        out[8], out[9] = chance_of(following + later, closer), chance_of(following + later, farther)
        if s.card[0] != NO_CARD:
            odds = reweighed(reweighed(mine, closer, _ODDS[CLOSER]), farther, _ODDS[FARTHER])
            odds = reweighed(odds, trial.ready & ~s.ready, _ODDS[SET_UP])
            odds = reweighed(reweighed(odds, s.ready, _ODDS[PASSED_UP]), trial.aligned, 0)
            seen_by_others = odds * (1 / (total(odds) + TINY))
            out[10], out[11] = chance_of(seen_by_others, bit(s.card[0])), chance_of(seen_by_others, threats)
            _describe_my_card(s, trial, animal, out[12:])


@inline_kernel
def _describe_position(
    s: Record, following: Lanes, later: Lanes, mine: Lanes, best_rival: int, out: Array
) -> None:
    card, lead, cards_left = s.card[0], s.score[0] - best_rival, CARDS - count_bits(s.won)
    out[0], out[1] = math.tanh(lead / 2), lead / (1 + cards_left + abs(lead))
    out[2], out[3] = cards_left / CARDS, s.pile == 0
    out[4], out[5] = s.stall / s.stall_limit, min(s.stall / 10, 1.0)
    out[6], out[7] = card != NO_CARD, s.card[1] != NO_CARD
    out[8], out[9] = chance_of(following, s.ready), chance_of(later, s.ready)
    out[10], out[11] = total(following * following), total(later * later)
    if card != NO_CARD:
        out[12], out[13], out[14] = (
            chance_of(mine, bit(card)),
            bit_at(s.ready, card),
            card_distance(s, card) / 4,
        )
        for i in range(3):  # How many animals I expect to share with the next seat.
            sharing = 0
            for k in range(ROLES):
                sharing |= bit(ROLE_CARDS[CARD_ANIMALS[card, i], k])
            out[15] += chance_of(following, sharing)


@inline_kernel
def _describe_my_card(s: Record, after: Record, animal: int, out: Array) -> None:
    card = s.card[0]
    ways = finishers = open_pairs = moved_mine = 0
    for i in range(3):
        first, second, third = CARD_ANIMALS[card, i], CARD_ANIMALS[card, i - 1], CARD_ANIMALS[card, i - 2]
        finishes = count_bits(completions(after, card, i))
        ways += finishes
        finishers += finishes > 0
        open_pairs += third_cells(after.cell[second], after.cell[third]) & s.board & ~after.occupied != 0
        moved_mine += first == animal
    out[0], out[1] = moved_mine, bit_at(after.aligned, card)
    if not out[1]:
        out[2], out[3], out[4], out[5] = ways > 0, min(ways, 4) / 2, finishers > 1, open_pairs / 2
    distance = card_distance(after, card)
    out[6], out[7] = distance / 4, (card_distance(s, card) - distance) / 3
