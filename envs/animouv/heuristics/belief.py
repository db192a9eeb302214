"""How likely each seat is to hold each card, judging by its moves.

A card's odds are multiplied by a fixed factor for each clue. The factors' logarithms are the clues'
weights. A belief is one lane a card.
"""

import math

import numpy as np

from cabriola.envs.animouv.geometry import CARDS
from cabriola.envs.animouv.state import CLOSER, CLUES, FARTHER, PASSED_UP, SET_UP
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import lowest_bit, without_lowest_bit
from cabriola.envs.jit.lanes import Lanes, floats, load, store, total, unpack
from cabriola.envs.memory import local_zeros

# Closer, farther, set up, passed up. They are rounded fits to the games of a player that goes straight for
# its card, and of one that spends moves on blocking and may put off a win.
TRUSTING = np.array([0.35, -0.3, 1.0, -6.0], np.float32)
WARY = np.array([0.1, -0.3, 0.3, -1.5], np.float32)

_ODDS = np.exp(TRUSTING)

TINY = np.float32(1e-30)


@kernel
def write_belief(s: Record, seat: int, cards: int, weights: Array, out: Array) -> None:
    """Write into `out` the probability that `seat` holds each card, given that it holds one of `cards`.

    `weights` are those of the clues, such as `TRUSTING`.
    """
    log_odds = floats(load(s.clues[seat, 0], CARDS)) * weights[0]
    for clue in range(1, CLUES):
        log_odds += floats(load(s.clues[seat, clue], CARDS)) * weights[clue]
    store(log_odds, out, 0)
    highest, left = np.float32(-1e9), cards
    while left:
        highest, left = max(highest, out[lowest_bit(left)]), without_lowest_bit(left)
    left = cards
    while left:
        card, left = lowest_bit(left), without_lowest_bit(left)
        # The floor keeps every possible card in mind, and keeps slow subnormal numbers out.
        out[card] = math.exp(max(out[card] - highest, np.float32(-20)))
    odds = load(out, CARDS) * floats(unpack(cards, CARDS)) + 0  # Adding turns -0 into 0.
    store(odds * (1 / (total(odds) + TINY)), out, 0)


@inline_kernel
def belief_about(s: Record, seat: int, cards: int, weights: Array) -> Lanes:
    """The probabilities of `write_belief`, as lanes."""
    belief = local_zeros(CARDS, np.float32)
    write_belief(s, seat, cards, weights, belief)
    return load(belief, CARDS)


@inline_kernel
def chance_of(belief: Lanes, cards: int) -> np.float32:
    """The probability that a belief gives to a set of cards."""
    return total(belief * unpack(cards, CARDS))


@inline_kernel
def factor_on(cards: int, factor: float) -> Lanes:
    """What multiplies the odds of some cards by a factor, and leaves the others alone."""
    return floats(unpack(cards, CARDS)) * (factor - 1) + 1


@inline_kernel
def trusting_update(s: Record, belief: Lanes, closer: int, farther: int, near: int, gifts: int) -> Lanes:
    """A trusting belief about the mover, after a move that does not win and gives these sets of cards."""
    odds = belief * factor_on(closer, _ODDS[CLOSER])
    odds = odds * factor_on(farther, _ODDS[FARTHER]) * factor_on(near & ~s.near, _ODDS[SET_UP])
    odds = odds * factor_on(s.ready, _ODDS[PASSED_UP]) * unpack(~gifts, CARDS)
    return odds * (1 / (total(odds) + TINY))
