"""Animouv's `events` features: what each seat's latest move did to every card, for a network to learn from.

They judge nothing. The latest moves are in every observation, so taking them back shows the positions before.
"""

from cabriola.envs.animouv.geometry import ALL_CARDS, CARDS, CARDS_SHOWING
from cabriola.envs.animouv.heuristics import features
from cabriola.envs.animouv.heuristics.features import BELIEFS, MOVE_SIZE, POSITION_SIZE
from cabriola.envs.animouv.knowledge import possible_cards, publicly_possible
from cabriola.envs.animouv.observation import read_observation
from cabriola.envs.animouv.progress import card_distance, changed_distances
from cabriola.envs.animouv.rules import animal_on, move_ends, move_token
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import bit, bit_at, lowest_bit, without_lowest_bit
from cabriola.envs.kernels import MoveFeatures
from cabriola.envs.memory import copy_record, local_zeros

# A card's features: how it stands, and then a block for each seat.
_STANDING = 3
READY, DISTANCE, MINE = range(_STANDING)
_EVENTS = 9
POSSIBLE, MOVED, CLOSER, FARTHER, SET_UP, PASSED_UP, BROKEN, LINED_UP, SOME_CARD_WON = range(_EVENTS)

# The sets of cards that a move leaves one move from a line, completes, and brings closer to one.
_SETS = 3
THREATS, GIFTS, HELPED = range(MOVE_SIZE, MOVE_SIZE + _SETS)


def event_features(players: int) -> MoveFeatures:
    """The set for a table of so many seats."""
    card_size = _STANDING + _EVENTS * players
    return MoveFeatures(
        POSITION_SIZE + CARDS * card_size, MOVE_SIZE + _SETS, read_observation, describe, card_size, _SETS
    )


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    """Write the first set's features, then each card's for the position, and the sets for each move."""
    beliefs = local_zeros(1, BELIEFS)[0]
    features.form_beliefs(s, beliefs)
    features.describe_position(s, beliefs, position)
    for i in range(len(actions)):
        features.describe_move(s, trial, beliefs, actions[i], moves[i])
        origin, target = move_ends(s, actions[i])
        moves[i, THREATS], moves[i, GIFTS] = trial.ready & ~trial.aligned, trial.aligned
        moves[i, HELPED] = changed_distances(s, animal_on(s, origin), target)[0]
    copy_record(s, trial)
    _describe_cards(s, trial, position[POSITION_SIZE:])


@kernel
def _describe_cards(s: Record, past: Record, out: Array) -> None:
    size = _STANDING + _EVENTS * s.players
    _mark(s.ready, size, out[READY:])
    _mark(0 if s.card[0] == NO_CARD else bit(s.card[0]), size, out[MINE:])
    for card in range(CARDS):
        out[card * size + DISTANCE] = card_distance(s, card) / 4
    for moves_ago in range(s.players):
        seat = s.players - 1 - moves_ago
        events = out[_STANDING + _EVENTS * seat :]
        _mark(possible_cards(s, seat, 0) if seat else publicly_possible(s, 0), size, events[POSSIBLE:])
        origin, target = s.last_from[seat], s.last_to[seat]
        if bit_at(past.occupied, target) and not bit_at(past.occupied, origin):  # The seat has moved.
            animal, ready, aligned = animal_on(past, target), past.ready, past.aligned
            move_token(past, animal, origin)
            closer, farther = changed_distances(past, animal, target)
            _mark(CARDS_SHOWING[animal], size, events[MOVED:])
            _mark(closer, size, events[CLOSER:])
            _mark(farther, size, events[FARTHER:])
            _mark(ready & ~past.ready, size, events[SET_UP:])
            _mark(past.ready & ~aligned, size, events[PASSED_UP:])
            _mark(past.ready & ~ready, size, events[BROKEN:])
            _mark(aligned, size, events[LINED_UP:])
            _mark(ALL_CARDS if s.stall == moves_ago else 0, size, events[SOME_CARD_WON:])


@inline_kernel
def _mark(cards: int, size: int, column: Array) -> None:
    """Write 1 for each card of a set, where each card has `size` features."""
    while cards:
        column[lowest_bit(cards) * size] = 1
        cards = without_lowest_bit(cards)
