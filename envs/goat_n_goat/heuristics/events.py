"""Goat 'n' Goat's `events` features: what each seat has just done with every kind of goat."""

from cabriola.envs.goat_n_goat import observation
from cabriola.envs.goat_n_goat.cards import FIRST_CLAIM, FIRST_DISCARD, FIRST_TAKE, GOATS, PLAY_PILES, VALUES
from cabriola.envs.goat_n_goat.heuristics import features
from cabriola.envs.goat_n_goat.heuristics.features import MOVE_SIZE, POSITION_SIZE
from cabriola.envs.goat_n_goat.state import PLAY
from cabriola.envs.jit import Array, Record, kernel
from cabriola.envs.jit.bits import bit
from cabriola.envs.jit.lanes import load, pack
from cabriola.envs.kernels import MoveFeatures

# A goat's features: where it lies, and then a block for each seat.
_STANDING = 3
VALUE, IN_HAND, IN_ROW = range(_STANDING)
_EVENTS = 4
PLAYED, TAKEN, KNOWN, FITS = range(_EVENTS)

# The sets of goats that a move names, and leaves in the row.
_SETS = 2
NAMED, LEFT = range(MOVE_SIZE, MOVE_SIZE + _SETS)


def event_features(players: int) -> MoveFeatures:
    """The set for a table of so many seats."""
    card_size = _STANDING + _EVENTS * players
    return MoveFeatures(
        POSITION_SIZE + GOATS * card_size, MOVE_SIZE + _SETS, read_observation, describe, card_size, _SETS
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
        moves[i, NAMED], moves[i, LEFT] = named, left

    for goat in range(GOATS):
        out, value = position[POSITION_SIZE + goat * (_STANDING + _EVENTS * s.players) :], goat % VALUES + 1
        out[VALUE], out[IN_HAND], out[IN_ROW] = value / VALUES, s.hand[0, goat] / 2, s.row[goat] / 2
        for seat in range(s.players):
            events = out[_STANDING + _EVENTS * seat :]
            events[PLAYED], events[TAKEN] = s.last_play[seat, goat], s.last_takes[seat, goat]
            events[KNOWN], events[FITS] = s.known[seat, goat], value >= s.flock_top[seat, goat // VALUES]
