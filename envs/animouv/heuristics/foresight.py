"""What a search needs to know about Animouv."""

import math

import numpy as np

from cabriola.envs.animouv.geometry import CARDS
from cabriola.envs.animouv.heuristics.belief import TRUSTING, write_belief
from cabriola.envs.animouv.knowledge import possible_cards, return_hidden_cards
from cabriola.envs.animouv.rules import card_distance
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.jit import Record, kernel
from cabriola.envs.jit.bits import bit, bit_at, count_bits
from cabriola.envs.memory import local_zeros
from cabriola.envs.rng import weighted

_TICKETS = 1 << 16


@kernel
def estimate(s: Record, seat: int) -> float:
    card = s.card[seat]
    if card == NO_CARD:
        return s.score[seat]
    if bit_at(s.ready, card):  # The others may still block it, unless the seat is to move.
        return s.score[seat] + (1.0 if seat == s.player else 0.3)
    return s.score[seat] - 0.05 * card_distance(s, card)


@kernel
def spread(s: Record) -> float:
    return 0.5 + 0.4 * math.sqrt(CARDS - count_bits(s.won))


@kernel
def guess_hidden(s: Record, observer: int, rng: Record) -> None:
    """Draw each seat's card by the belief about it, until no two clash. Any possible card may come up."""
    return_hidden_cards(s, observer)
    belief, tickets = local_zeros(CARDS, np.float32), local_zeros(CARDS, np.int32)
    clash, floor = True, _TICKETS >> 10
    while clash:
        dealt, clash = 0, False
        for seat in range(s.players):
            if seat != observer and s.card[seat] != NO_CARD:
                cards = possible_cards(s, seat, observer)
                write_belief(s, seat, cards, TRUSTING, belief)
                for card in range(CARDS):
                    tickets[card] = belief[card] * _TICKETS + bit_at(cards, card) * floor
                s.card[seat] = weighted(rng, tickets)
                clash |= bit_at(dealt, s.card[seat]) == 1
                dealt |= bit(s.card[seat])
        floor = min(2 * floor, _TICKETS)  # Beliefs that keep clashing can't all be right.
    s.pile &= ~dealt
