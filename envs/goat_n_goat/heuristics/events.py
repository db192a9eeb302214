"""Goat 'n' Goat's `events` features: what each seat has just done with every kind of goat."""

import functools

from cabriola.envs.columns import Columns, blocks
from cabriola.envs.goat_n_goat import observation
from cabriola.envs.goat_n_goat.cards import FIRST_CLAIM, FIRST_DISCARD, FIRST_TAKE, GOATS, PLAY_PILES, VALUES
from cabriola.envs.goat_n_goat.heuristics import features
from cabriola.envs.goat_n_goat.heuristics.features import MOVE_NAMES, MOVE_SIZE, POSITION, POSITION_SIZE
from cabriola.envs.goat_n_goat.state import PLAY
from cabriola.envs.jit import Array, Record, kernel
from cabriola.envs.jit.bits import bit
from cabriola.envs.jit.lanes import load, pack
from cabriola.envs.kernels import MoveFeatures

# A goat's features: where it lies, and then a block for each seat.
GOAT = Columns("value", "in_hand", "in_row")
SEAT = Columns(
    # In the seat's latest turn.
    "played",
    "taken",
    "known",  # To be in its hand.
    "fits",  # Its flock.
)
_STANDING, _SEAT_SIZE = len(GOAT), len(SEAT)

# A move's features go on with the sets of goats that it names, and leaves in the row.
GOAT_SETS = Columns("named", "left_in_row")


@functools.cache
def event_features(players: int) -> MoveFeatures:
    """The set for a table of so many seats."""
    goat = [*GOAT, *blocks("seat", range(players), SEAT)]
    return MoveFeatures.named(
        [*POSITION, *blocks("goat", range(GOATS), goat)],
        [*MOVE_NAMES, *GOAT_SETS],
        read_observation,
        describe,
        card_size=len(goat),
        card_sets=len(GOAT_SETS),
    )


@kernel
def read_observation(seen: Array, s: Record) -> None:
    """Also read the latest turns. They are news only at the start of the observer's own."""
    observation.read_observation(seen, s)
    for seat in range(s.players if s.step == PLAY else 0):
        observation.read_pile(seen, s.at.last_play + seat * GOATS, s.last_play[seat])
        observation.read_pile(seen, s.at.last_takes + seat * GOATS, s.last_takes[seat])


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    """Write the first set's features, then each goat's for the position, and the sets for each move."""
    features.describe(s, trial, actions, position, moves)
    for i in range(len(actions)):
        action, named, left = actions[i], 0, pack(load(s.row, GOATS) > 0)
        if action < FIRST_TAKE:
            named = pack(load(PLAY_PILES[action], GOATS) > 0)
        elif action < FIRST_CLAIM:
            goat = (action - FIRST_TAKE) % GOATS
            named = bit(goat)
            left &= ~named if action < FIRST_DISCARD and s.row[goat] == 1 else left
        moves[i, MOVE_SIZE + GOAT_SETS.named] = named
        moves[i, MOVE_SIZE + GOAT_SETS.left_in_row] = left

    for goat in range(GOATS):
        out = position[POSITION_SIZE + goat * (_STANDING + _SEAT_SIZE * s.players) :]
        value = goat % VALUES + 1
        out[GOAT.value] = value / VALUES
        out[GOAT.in_hand] = s.hand[0, goat] / 2
        out[GOAT.in_row] = s.row[goat] / 2
        for seat in range(s.players):
            events = out[_STANDING + _SEAT_SIZE * seat :]
            events[SEAT.played] = s.last_play[seat, goat]
            events[SEAT.taken] = s.last_takes[seat, goat]
            events[SEAT.known] = s.known[seat, goat]
            events[SEAT.fits] = value >= s.flock_top[seat, goat // VALUES]
