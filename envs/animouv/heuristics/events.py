"""Animouv's `events` features: what each seat's latest move did to every card, for a network to learn from.

They judge nothing. The latest moves are in every observation, so taking them back shows the positions before.
"""

from cabriola.envs.animouv.geometry import ALL_CARDS, ANIMALS, CARDS
from cabriola.envs.animouv.heuristics import features
from cabriola.envs.animouv.heuristics.evidence import mark
from cabriola.envs.animouv.heuristics.features import CARD_SETS, MOVE_SIZE, POSITION_SIZE
from cabriola.envs.animouv.knowledge import possible_cards, publicly_possible
from cabriola.envs.animouv.observation import locked_by, read_observation
from cabriola.envs.animouv.progress import card_distance, changed_distances
from cabriola.envs.animouv.rules import animal_on, move_token, ready_without
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import bit, bit_at, lowest_bit, without_lowest_bit
from cabriola.envs.jit.lanes import load
from cabriola.envs.kernels import MoveFeatures
from cabriola.envs.memory import copy_record

# A card's features: how it stands, and then a block for each seat.
_STANDING = 3
READY, DISTANCE, MINE = range(_STANDING)
_EVENTS = 9
POSSIBLE, MOVED, CLOSER, FARTHER, SET_UP, PASSED_UP, BROKEN, LINED_UP, SOME_CARD_WON = range(_EVENTS)


def event_features(players: int) -> MoveFeatures:
    """The set for a table of so many seats."""
    card_size = _STANDING + _EVENTS * players
    return MoveFeatures(
        POSITION_SIZE + CARDS * card_size,
        MOVE_SIZE + CARD_SETS,
        read_observation,
        describe,
        card_size,
        CARD_SETS,
    )


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    """Write the first set's features, then each card's for the position, and the sets for each move."""
    features.describe(s, trial, actions, position, moves)
    copy_record(s, trial)
    _describe_cards(s, trial, position[POSITION_SIZE:])


@kernel
def _describe_cards(s: Record, past: Record, out: Array) -> None:
    size = _STANDING + _EVENTS * s.players
    mark(s.near, size, out[READY:])
    mark(0 if s.card[0] == NO_CARD else bit(s.card[0]), size, out[MINE:])
    for card in range(CARDS):
        out[card * size + DISTANCE] = card_distance(s, card) / 4
    past.locked = 0
    for moves_ago in range(s.players):
        seat = s.players - 1 - moves_ago
        events = out[_STANDING + _EVENTS * seat :]
        mark(possible_cards(s, seat, 0) if seat else publicly_possible(s, 0), size, events[POSSIBLE:])
        origin, target = s.last_from[seat], s.last_to[seat]
        if bit_at(past.occupied, target) and not bit_at(past.occupied, origin):  # The seat has moved.
            animal, near, aligned = animal_on(past, target), past.near, past.aligned
            distances = load(past.distance, CARDS)
            move_token(past, animal, origin)
            closer, farther = changed_distances(load(past.distance, CARDS), distances)
            mark(s.cards_showing[animal], size, events[MOVED:])
            mark(closer, size, events[CLOSER:])
            mark(farther, size, events[FARTHER:])
            mark(near & ~past.near, size, events[SET_UP:])
            mark(_surely_ready(past, seat, animal) & ~aligned, size, events[PASSED_UP:])
            mark(past.near & ~near, size, events[BROKEN:])
            mark(aligned, size, events[LINED_UP:])
            mark(ALL_CARDS if s.stall == moves_ago else 0, size, events[SOME_CARD_WON:])


@inline_kernel
def _surely_ready(past: Record, seat: int, moved: int) -> int:
    """The cards that `seat` could have completed legally in the position `past`, where it moved `moved`.

    The move before the observer's own is in no observation, so there any other token may have been locked.
    """
    ready = past.near
    if past.lock_last_moved:
        suspects = locked_by(past, seat - 1) if seat else bit(ANIMALS) - 1 - bit(moved)
        while suspects:
            ready &= ready_without(past, lowest_bit(suspects))
            suspects = without_lowest_bit(suspects)
    return ready
