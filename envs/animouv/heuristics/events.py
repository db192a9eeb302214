"""Animouv's `events` features: what each seat's latest move did to every card, for a network to learn from.

They judge nothing. The latest moves are in every observation, so taking them back shows the positions before.
"""

import functools

from cabriola.envs.animouv.geometry import ALL_CARDS, ANIMALS, CARDS
from cabriola.envs.animouv.heuristics import features
from cabriola.envs.animouv.heuristics.evidence import mark
from cabriola.envs.animouv.heuristics.features import CARD_SETS, MOVE, POSITION, POSITION_SIZE
from cabriola.envs.animouv.knowledge import possible_cards, publicly_possible
from cabriola.envs.animouv.observation import locked_by, read_observation
from cabriola.envs.animouv.progress import card_distance, changed_distances
from cabriola.envs.animouv.rules import animal_on, move_token, ready_without
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.columns import Columns, blocks
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import bit, bit_at, lowest_bit, without_lowest_bit
from cabriola.envs.jit.lanes import load
from cabriola.envs.kernels import MoveFeatures
from cabriola.envs.memory import copy_record

# A card's features: how it stands, and then a block for each seat.
CARD = Columns("near", "distance", "mine")
SEAT = Columns(
    "possible",  # Whether the seat can hold the card.
    # What its latest move did to the card.
    "moved",
    "closer",
    "farther",
    "set_up",
    "passed_up",
    "broken",
    "lined_up",
    "some_card_won",
)
_STANDING, _SEAT_SIZE = len(CARD), len(SEAT)


@functools.cache
def event_features(players: int) -> MoveFeatures:
    """The set for a table of so many seats."""
    card = [*CARD, *blocks("seat", range(players), SEAT)]
    return MoveFeatures.named(
        [*POSITION, *blocks("card", range(CARDS), card)],
        [*MOVE, *CARD_SETS],
        read_observation,
        describe,
        card_size=len(card),
        card_sets=len(CARD_SETS),
    )


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    """Write the first set's features, then each card's for the position, and the sets for each move."""
    features.describe(s, trial, actions, position, moves)
    copy_record(s, trial)
    _describe_cards(s, trial, position[POSITION_SIZE:])


@kernel
def _describe_cards(s: Record, past: Record, out: Array) -> None:
    size = _STANDING + _SEAT_SIZE * s.players
    mark(s.near, size, out[CARD.near :])
    mark(0 if s.card[0] == NO_CARD else bit(s.card[0]), size, out[CARD.mine :])
    for card in range(CARDS):
        out[card * size + CARD.distance] = card_distance(s, card) / 4
    past.locked = 0
    for moves_ago in range(s.players):
        seat = s.players - 1 - moves_ago
        events = out[_STANDING + _SEAT_SIZE * seat :]
        mark(possible_cards(s, seat, 0) if seat else publicly_possible(s, 0), size, events[SEAT.possible :])
        origin, target = s.last_from[seat], s.last_to[seat]
        if bit_at(past.occupied, target) and not bit_at(past.occupied, origin):  # The seat has moved.
            animal, near, aligned = animal_on(past, target), past.near, past.aligned
            distances = load(past.distance, CARDS)
            move_token(past, animal, origin)
            closer, farther = changed_distances(load(past.distance, CARDS), distances)
            mark(s.cards_showing[animal], size, events[SEAT.moved :])
            mark(closer, size, events[SEAT.closer :])
            mark(farther, size, events[SEAT.farther :])
            mark(near & ~past.near, size, events[SEAT.set_up :])
            mark(_surely_ready(past, seat, animal) & ~aligned, size, events[SEAT.passed_up :])
            mark(past.near & ~near, size, events[SEAT.broken :])
            mark(aligned, size, events[SEAT.lined_up :])
            mark(ALL_CARDS if s.stall == moves_ago else 0, size, events[SEAT.some_card_won :])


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
