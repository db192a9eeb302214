"""How likely each seat is to hold each card, judging by its moves.

A card's odds are multiplied by a fixed factor for each clue. The factors' logarithms are the *trust* that
the clues get.
"""

import math

import numpy as np

from cabriola.envs.animouv.geometry import CARDS
from cabriola.envs.animouv.table import CLUES
from cabriola.envs.bits import bit_at, lowest_bit, without_lowest_bit
from cabriola.envs.jit import Array, Record, inline_kernel, kernel

# Closer, farther, set up, passed up.
TRUSTING = np.array([0.9, -1.2, 1.3, -5.0], np.float32)
WARY = np.array([0.3, -0.3, 0.5, -4.0], np.float32)


@kernel
def write_belief(s: Record, seat: int, cards: int, trust: Array, out: Array) -> None:
    """The probability that the seat holds each card, given that it holds one of `cards`."""
    highest = np.float32(-np.inf)
    for card in range(CARDS):
        out[card] = 0
        for clue in range(CLUES):
            out[card] += trust[clue] * np.float32(s.clues[seat, clue, card])
        if bit_at(cards, card):
            highest = max(highest, out[card])
    total = np.float32(1e-30)
    for card in range(CARDS):
        # The floor keeps every possible card in mind, and keeps slow subnormal numbers out.
        out[card] = math.exp(max(out[card] - highest, np.float32(-20))) if bit_at(cards, card) else 0
        total += out[card]
    for card in range(CARDS):
        out[card] /= total


@inline_kernel
def chance_of(belief: Array, cards: int) -> float:
    total = np.float32(0)
    while cards:
        total += belief[lowest_bit(cards)]
        cards = without_lowest_bit(cards)
    return float(total)
