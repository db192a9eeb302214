"""The cards of Goat 'n' Goat, and the numbering of its actions."""

import itertools

import numpy as np

COLOURS = 3
VALUES = 5
GOATS = COLOURS * VALUES
"""Kinds of goat. A goat's number is `5 * colour + value - 1`."""
COPIES = np.array([10, 8, 5, 3, 2] * COLOURS, np.int32)
DECK_SIZE = int(COPIES.sum())

LOWEST_MOUNTAIN = 3
HEIGHTS = 7
"""Kinds of mountain in a colour. A mountain's number is `7 * colour + value - 3`."""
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

NO_PLAY = -1
PLAY_NUMBERS = np.full((VALUES + 1, *[COPIES.max() + 1] * COLOURS), NO_PLAY, np.int16)
PLAY_NUMBERS[tuple(PLAYS.T)] = np.arange(len(PLAYS))

FIRST_TAKE = len(PLAYS)
FIRST_DISCARD = FIRST_TAKE + GOATS
FIRST_CLAIM = FIRST_DISCARD + GOATS
PASS = FIRST_CLAIM + COLOURS * HEIGHTS
ACTIONS = PASS + 1
