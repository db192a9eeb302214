"""Animouv's `v1` features: the evidence on who holds each card, and the sets of cards that a move bears on.

They hold no belief about a rival, so there is no fixed one to bluff: a network learns its own from the
evidence, and weighs the sets by it. The evidence is public, so it also learns what it gives away itself.
"""

import math

import numpy as np

from cabriola.envs.animouv import state
from cabriola.envs.animouv.geometry import CARDS
from cabriola.envs.animouv.heuristics.belief import TRUSTING, belief_about, trusting_update
from cabriola.envs.animouv.heuristics.features import best_rival_score
from cabriola.envs.animouv.heuristics.lookahead import (
    LOOKAHEAD,
    MOVES_AT_ONCE,
    SLOPES,
    cards_with,
    find_slopes,
    look_ahead,
)
from cabriola.envs.animouv.heuristics.my_card import (
    MY_CARD_SIZE,
    THREATENS,
    WINS,
    describe_exposure,
    describe_my_card,
)
from cabriola.envs.animouv.heuristics.replies import REPLIES_SIZE, describe_replies
from cabriola.envs.animouv.knowledge import publicly_possible
from cabriola.envs.animouv.observation import read_observation
from cabriola.envs.animouv.progress import card_distance, changed_distances
from cabriola.envs.animouv.rules import animal_on, move_token
from cabriola.envs.animouv.state import CLUES, MAX_PLAYERS, NO_CARD, PASSED_UP
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import bit, bit_at, count_bits, lowest_bit, without_lowest_bit
from cabriola.envs.jit.lanes import load, pack, store
from cabriola.envs.kernels import MoveFeatures
from cabriola.envs.memory import local_zeros

_MY_CLUES = 12 + 2 * (MAX_PLAYERS - 1)
_POSITION_SIZE = _MY_CLUES + CLUES

# A card's features: how it stands, and then a block for each seat, which starts with the counts of clues.
_STANDING = 4
NEAR_NOW, READY_NOW, DISTANCE_NOW, LOCK = range(_STANDING)
_SEAT_SIZE = CLUES + 10
(
    POSSIBLE,
    EVER_PASSED_UP,
    # The same for every card, these say how far to trust the clues: their total, which is 0 until the seat
    # has moved since it drew, the seat's score against the mean, and whether it has just taken a move back.
    ALL_CLUES,
    LEAD,
    JUST_UNDID,
    # What the seat's latest move did.
    JUST_MOVED,
    JUST_CLOSER,
    JUST_FARTHER,
    JUST_SET_UP,
    JUST_BROKEN,
) = range(CLUES, _SEAT_SIZE)

# A move's features after those about my card.
_MOVE_SIZE = MY_CARD_SIZE + REPLIES_SIZE + 20
(
    UNDOES,
    REPEATS,
    STALENESS,  # How often I may have made this move since I drew, which shows a loop.
    # Counts, which no clue but a win passed up can sway: of the next seat's possible cards that the move
    # leaves it to complete, of its plausible ones, of the rivals' that it completes, and of my plausible ones
    # that it leaves one move from a line.
    POSSIBLE_THREATS,
    PLAUSIBLE_THREATS,
    POSSIBLE_GIFTS,
    COVER,
    # What a trusting rival then believes about me, as in the first set.
    EXPOSURE,
    ALARM,
    SUSPICION,
    DECOY,
    # Sets of cards. Only the first holds mine.
    MINE,
    THREATS,
    NEAR,
    GIFTS,
    CLOSER,
    FARTHER,
    SET_UP,
    # If I threaten to win: the cards that stay ready if the next seat blocks mine, and if it misses mine.
    LEFT_IF_BLOCKED,
    LEFT_IF_MISSED,
) = range(MY_CARD_SIZE + REPLIES_SIZE, _MOVE_SIZE)


def evidence_features(players: int) -> MoveFeatures:
    """The set for a table of so many seats."""
    card_size = _STANDING + _SEAT_SIZE * players
    return MoveFeatures(
        _POSITION_SIZE + CARDS * card_size,
        _MOVE_SIZE,
        read_observation,
        describe,
        card_size,
        card_sets=_MOVE_SIZE - MINE,
        public_cards=True,
    )


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    """Write the features of the position and its cards, and a row of `moves` for each action.

    `trial` is a copy of `s`.
    """
    _describe_position(s, position)
    _describe_cards(s, position[_POSITION_SIZE:])
    _describe_latest_moves(s, trial, position[_POSITION_SIZE:])
    slopes = local_zeros(1, SLOPES)[0]
    find_slopes(s, slopes)
    for first in range(0, len(actions), MOVES_AT_ONCE):
        _describe_moves(s, trial, slopes, actions[first : first + MOVES_AT_ONCE], moves[first:])


@inline_kernel
def _plausible(s: Record, seat: int) -> int:
    """The cards that a seat can hold, unless it has passed up a win."""
    return publicly_possible(s, seat) & pack(load(s.clues[seat, PASSED_UP], CARDS) == 0)


@inline_kernel
def _describe_position(s: Record, out: Array) -> None:
    card, lead, cards_left = s.card[0], s.score[0] - best_rival_score(s), CARDS - count_bits(s.won)
    out[0], out[1] = math.tanh(lead / 2), lead / (1 + cards_left + abs(lead))
    out[2], out[3], out[4] = cards_left / CARDS, s.pile == 0, s.lock_last_moved
    out[5], out[6] = s.stall / s.stall_limit, min(s.stall / 10, 1.0)
    if card != NO_CARD:
        out[7], out[8], out[9] = 1, bit_at(s.ready, card), card_distance(s, card) / 4
        out[10], out[11] = s.clues[0, PASSED_UP, card] > 0, count_bits(_plausible(s, 0)) / 12
        for clue in range(CLUES):
            out[_MY_CLUES + clue] = s.clues[0, clue, card] / 4
    for seat in range(1, s.players):
        out[10 + 2 * seat] = math.tanh((s.score[seat] - s.score[0]) / 3)
        out[11 + 2 * seat] = count_bits(_plausible(s, seat)) / 12


@inline_kernel
def _describe_cards(s: Record, cards: Array) -> None:
    size = _STANDING + _SEAT_SIZE * s.players
    for card in range(CARDS):
        out = cards[card * size :]
        out[NEAR_NOW], out[READY_NOW] = bit_at(s.near, card), bit_at(s.ready, card)
        out[DISTANCE_NOW], out[LOCK] = card_distance(s, card) / 4, s.lock_last_moved
    for seat in range(s.players):
        possible, counted = publicly_possible(s, seat), 0
        lead, before = math.tanh((s.score[seat] - count_bits(s.won) / s.players) / 2), (seat - 1) % s.players
        # The mover's own latest move came before the others' latest, so it cannot have undone one of those.
        undid = seat > 0 and s.last_from[seat] == s.last_to[before] != s.last_to[seat] == s.last_from[before]
        for clue in range(CLUES):
            for card in range(CARDS):
                counted += s.clues[seat, clue, card]
        if seat and s.card[0] != NO_CARD:  # The observation hides whether a rival could have had my card.
            possible |= publicly_possible(s, 0) & bit(s.card[0]) * (s.card[seat] != NO_CARD)
        for card in range(CARDS):
            out = cards[card * size + _STANDING + seat * _SEAT_SIZE :]
            for clue in range(CLUES):
                out[clue] = s.clues[seat, clue, card] * np.float32(0.25)
            out[POSSIBLE], out[ALL_CLUES] = bit_at(possible, card), counted * np.float32(1 / 400)
            out[EVER_PASSED_UP], out[LEAD], out[JUST_UNDID] = s.clues[seat, PASSED_UP, card] > 0, lead, undid


@kernel
def _describe_latest_moves(s: Record, past: Record, cards: Array) -> None:
    """Taking the moves back shows the positions before. One from before the seat's draw is no evidence."""
    size, past.locked = _STANDING + _SEAT_SIZE * s.players, 0
    for seat in range(s.players - 1, -1, -1):
        origin, target, out = s.last_from[seat], s.last_to[seat], cards[_STANDING + seat * _SEAT_SIZE :]
        if bit_at(past.occupied, target) and not bit_at(past.occupied, origin):  # The seat has moved.
            animal, near, distances = animal_on(past, target), past.near, load(past.distance, CARDS)
            move_token(past, animal, origin)
            closer, farther = changed_distances(load(past.distance, CARDS), distances)
            if out[ALL_CLUES] or not s.full:
                mark(s.cards_showing[animal], size, out[JUST_MOVED:])
                mark(closer, size, out[JUST_CLOSER:])
                mark(farther, size, out[JUST_FARTHER:])
                mark(near & ~past.near, size, out[JUST_SET_UP:])
                mark(past.near & ~near, size, out[JUST_BROKEN:])


@inline_kernel
def mark(cards: int, size: int, column: Array) -> None:
    """Write 1 for each card of a set, where each card has `size` features."""
    while cards:
        column[lowest_bit(cards) * size] = 1
        cards = without_lowest_bit(cards)


@kernel
def _describe_moves(s: Record, trial: Record, slopes: Record, actions: Array, rows: Array) -> None:
    ahead = local_zeros(1, LOOKAHEAD)[0]
    look_ahead(s, actions, ahead)
    card, previous = s.card[0], s.players - 1
    mine, distance = (0, 0) if card == NO_CARD else (bit(card), card_distance(s, card))
    cover, possible, plausible, anyones = _plausible(s, 0), publicly_possible(s, 1), _plausible(s, 1), 0
    for seat in range(1, s.players):
        anyones |= publicly_possible(s, seat)
    trusted, about_me = belief_about(s, 0, publicly_possible(s, 0), TRUSTING), local_zeros(CARDS, np.float32)

    for move in range(len(actions)):
        out, animal, target = rows[move], ahead.animal[move], ahead.target[move]
        out[UNDOES] = (s.cell[animal] == s.last_to[previous]) & (target == s.last_from[previous])
        out[REPEATS] = (s.cell[animal] == s.last_from[0]) & (target == s.last_to[0])
        gifts = cards_with(ahead.aligned, move) & ~mine
        near = cards_with(ahead.near, move) & ~gifts & ~mine
        threats = cards_with(ahead.ready, move) & near
        out[MINE], out[THREATS], out[NEAR], out[GIFTS] = mine, threats, near, gifts
        closer = cards_with(slopes.closer[animal], target)
        farther = cards_with(slopes.farther[animal], target)
        out[CLOSER], out[FARTHER], out[SET_UP] = closer & ~mine, farther & ~mine, near & ~s.near
        out[STALENESS] = _staleness(s, closer, farther)
        out[POSSIBLE_THREATS], out[POSSIBLE_GIFTS] = _count(threats & possible), _count(gifts & anyones)
        out[PLAUSIBLE_THREATS], out[COVER] = _count(threats & plausible), _count(near & cover)
        if mine:
            describe_my_card(s, ahead, move, card, distance, out)
            if not out[WINS]:
                shown = near | mine * int(out[THREATENS])
                store(trusting_update(s, trusted, closer, farther, shown, gifts), about_me, 0)
                describe_exposure(s, load(about_me, CARDS), card, shown, out[EXPOSURE:])
            if out[THREATENS]:
                suspects = cover & ~gifts & ~s.ready
                out[LEFT_IF_BLOCKED], out[LEFT_IF_MISSED] = describe_replies(
                    s, trial, animal, int(target), suspects, about_me, out[MY_CARD_SIZE:]
                )


@inline_kernel
def _count(cards: int) -> np.float32:
    return np.float32(count_bits(cards)) * np.float32(0.5)


@inline_kernel
def _staleness(s: Record, closer: int, farther: int) -> np.float32:
    """Each time that I made a move, it added to the same cards' clues, so the least of those counts it."""
    doublings = 0
    for times in (0, 1, 3, 7):
        counted = closer & pack(load(s.clues[0, state.CLOSER], CARDS) > times)
        counted |= farther & pack(load(s.clues[0, state.FARTHER], CARDS) > times)
        doublings += (counted == closer | farther) & (counted != 0)
    return np.float32(doublings) * np.float32(0.25)
