"""Animouv's search heuristics."""

import math

import numpy as np

from cabriola.envs.animouv.geometry import CARDS
from cabriola.envs.animouv.heuristics.belief import TINY, TRUSTING, chance_of, write_belief
from cabriola.envs.animouv.knowledge import possible_cards, return_hidden_cards
from cabriola.envs.animouv.progress import card_distance
from cabriola.envs.animouv.state import MAX_PLAYERS, NO_CARD
from cabriola.envs.jit import Array, Record, kernel, record_type
from cabriola.envs.jit.bits import bit, bit_at, count_bits
from cabriola.envs.jit.lanes import load
from cabriola.envs.layout import place_of, seat_after
from cabriola.envs.memory import local_zeros
from cabriola.envs.rng import weighted

_TOTAL_WEIGHT = 1 << 16
_ODDS = record_type(by_seat=(np.float32, (MAX_PLAYERS, CARDS)))


@kernel
def estimate(s: Record, seat: int) -> float:
    """A seat's score, adjusted for how near its card is to a line."""
    card = s.card[seat]
    if card == NO_CARD:
        return s.score[seat]
    if seat == s.player and bit_at(s.ready, card):
        return s.score[seat] + 1.0
    if bit_at(s.near, card):  # The others may still block it.
        return s.score[seat] + 0.3
    return s.score[seat] - 0.05 * card_distance(s, card)


@kernel
def spread(s: Record) -> float:
    """The lead, in cards, that makes a seat about e times as likely to win. It shrinks as cards are won."""
    return 0.5 + 0.4 * math.sqrt(CARDS - count_bits(s.won))


@kernel
def guess_hidden(s: Record, observer: int, rng: Record) -> None:
    """Deal afresh the cards that `observer` cannot see, by the trusting belief."""
    odds = local_zeros(1, _ODDS)[0].by_seat
    for turns in range(1, s.players):
        seat = seat_after(observer, turns, s.players)
        write_belief(s, seat, possible_cards(s, seat, observer), TRUSTING, odds[turns])
    deal_by_belief(s, observer, odds, rng)


@kernel
def deal_by_belief(s: Record, observer: int, odds: Array, rng: Record) -> None:
    """Deal afresh the cards that `observer` cannot see, by `odds` for each seat from it on and each card.

    It draws until no two clash. Any possible card may come up, and no other.
    """
    return_hidden_cards(s, observer)
    weights, clash, floor = local_zeros(CARDS, np.int32), True, _TOTAL_WEIGHT >> 10
    while clash:
        dealt, clash = 0, False
        for seat in range(s.players):
            if seat != observer and s.card[seat] != NO_CARD:
                cards = possible_cards(s, seat, observer)
                own = odds[place_of(seat, observer, s.players)]
                scale = _TOTAL_WEIGHT / (chance_of(load(own, CARDS), cards) + TINY)
                for card in range(CARDS):
                    weights[card] = own[card] * scale + floor if bit_at(cards, card) else 0
                s.card[seat] = weighted(rng, weights)
                clash |= bit_at(dealt, s.card[seat]) == 1
                dealt |= bit(s.card[seat])
        floor = min(2 * floor, _TOTAL_WEIGHT)  # Beliefs that keep clashing can't all be right.
    s.pile &= ~dealt
