"""The cards of Goat 'n' Goat, and the numbering of its actions."""

import itertools

import numpy as np

from cabriola.envs.jit import Array

COLOURS = 3
VALUES = 5
GOATS = COLOURS * VALUES
"""Kinds of goat. A goat's number is `5 * colour + value - 1`."""
COPIES = np.array([10, 8, 5, 3, 2] * COLOURS, np.int32)
DECK_SIZE = int(COPIES.sum())

LOWEST_MOUNTAIN = 3
HEIGHTS = 7
"""Kinds of mountain in a colour. A mountain's number is `7 * colour + value - 3`."""
MOUNTAINS = COLOURS * HEIGHTS
MAX_MOUNTAINS = 12

ROW_SIZE = 6
HAND_LIMIT = 8
STARTING_HANDS = (3, 4, 4, 5, 5)

PLAYS = np.array(
    [
        (value, *counts)
        for value in range(1, VALUES + 1)
        for counts in itertools.product(range(COPIES[value - 1] + 1), repeat=COLOURS)
        if 1 <= sum(counts) <= HAND_LIMIT
    ],
    np.int32,
)
"""For each play, its value and how many red, green and blue goats it holds."""

PLAY_PILES = np.zeros((len(PLAYS), GOATS), np.int32)
PLAY_PILES[np.arange(len(PLAYS))[:, None], PLAYS[:, :1] - 1 + VALUES * np.arange(COLOURS)] = PLAYS[:, 1:]
"""Each play as a pile."""

FIRST_TAKE = len(PLAYS)
FIRST_DISCARD = FIRST_TAKE + GOATS
FIRST_CLAIM = FIRST_DISCARD + GOATS
PASS = FIRST_CLAIM + MOUNTAINS
ACTIONS = PASS + 1


def _plays_within() -> tuple[Array, Array]:
    """Every holding of one value is itself a play, so the plays double as an index of holdings."""
    within = (PLAYS[:, None, 0] == PLAYS[:, 0]) & (PLAYS[:, None, 1:] >= PLAYS[:, 1:]).all(axis=2)
    sets = np.zeros((1 + len(PLAYS), 64 * PLAY_WORDS), np.bool_)
    sets[1:, : len(PLAYS)] = within
    holdings = np.zeros((VALUES + 1, *[COPIES.max() + 1] * COLOURS), np.uint16)
    holdings[tuple(PLAYS.T)] = 1 + np.arange(len(PLAYS))
    return holdings, np.packbits(sets, axis=1, bitorder="little").view("<i8")


PLAY_WORDS = len(PLAYS) // 64 + 1
HOLDINGS, PLAYS_WITHIN = _plays_within()
"""`PLAYS_WITHIN[HOLDINGS[value, red, green, blue]]` is the set of plays that those goats allow."""
