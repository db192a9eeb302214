"""Animouv's `v1` features: the evidence on who holds each card, and the sets of cards that a move bears on.

They hold no belief about a rival, so there is no fixed one to bluff: a network learns its own from the
evidence, and weighs the sets by it. The evidence is public, so it also learns what it gives away itself.
"""

import functools
import math

import numpy as np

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
from cabriola.envs.animouv.heuristics.my_card import EXPOSURE, MY_CARD, describe_exposure, describe_my_card
from cabriola.envs.animouv.heuristics.replies import REPLIES, describe_replies
from cabriola.envs.animouv.knowledge import publicly_possible
from cabriola.envs.animouv.observation import read_observation
from cabriola.envs.animouv.progress import card_distance, changed_distances
from cabriola.envs.animouv.rules import animal_on, move_token
from cabriola.envs.animouv.state import CLOSER, CLUES, FARTHER, MAX_PLAYERS, NO_CARD, PASSED_UP
from cabriola.envs.columns import Columns, blocks
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import bit, bit_at, count_bits, lowest_bit, without_lowest_bit
from cabriola.envs.jit.lanes import load, pack, store
from cabriola.envs.kernels import MoveFeatures
from cabriola.envs.memory import local_zeros

# The counts of a seat's clues about a card, in the state's order.
_CLUE_COUNTS = ("times_closer", "times_farther", "times_set_up", "times_passed_up")
# A rival's lead over me, and how many cards it can hold unless it has passed up a win.
_RIVAL = ("lead", "plausible_cards")

POSITION = Columns(
    "lead",  # Over the best rival.
    "lead_for_cards_left",
    "cards_left",
    "pile_empty",
    "lock",
    "stall",  # The moves since a card was won, against the limit and against ten.
    "short_stall",
    # About my card.
    "holds_card",
    "ready",  # Whether I can complete it in this turn.
    "distance",
    "ever_passed_up",
    "plausible_cards",  # How many the others can suspect.
    *blocks("seat", range(1, MAX_PLAYERS), _RIVAL),
    *_CLUE_COUNTS,
)

# A card's features: how it stands, and then a block for each seat.
CARD = Columns("near", "ready", "distance", "lock")
SEAT = Columns(
    *_CLUE_COUNTS,
    "possible",
    "ever_passed_up",
    # The same for every card, these say how far to trust the clues: their total, which is 0 until the seat
    # has moved since it drew, the seat's score against the mean, and whether it has just taken a move back.
    "all_clues",
    "lead",
    "just_undid",
    # What the seat's latest move did.
    "just_moved",
    "just_closer",
    "just_farther",
    "just_set_up",
    "just_broken",
)

MOVE = Columns(
    *MY_CARD,
    *REPLIES,
    "undoes",
    "repeats",
    "staleness",  # How often I may have made this move since I drew, which shows a loop.
    # Counts, which no clue but a win passed up can sway: of the next seat's possible cards that the move
    # leaves it to complete, of its plausible ones, of the rivals' that it completes, and of my plausible ones
    # that it leaves one move from a line.
    "possible_threats",
    "plausible_threats",
    "possible_gifts",
    "cover",
    *EXPOSURE,  # To a trusting rival.
    # Sets of cards, to the end of the row. Only the first holds mine.
    "mine",
    "threats",
    "near",
    "gifts",
    "closer",
    "farther",
    "set_up",
    # If I threaten to win: the cards that stay ready if the next seat blocks mine, and if it misses mine.
    "left_if_blocked",
    "left_if_missed",
)
_POSITION_SIZE, _RIVAL_SIZE, _STANDING, _SEAT_SIZE = map(len, (POSITION, _RIVAL, CARD, SEAT))


@functools.cache
def evidence_features(players: int) -> MoveFeatures:
    """The set for a table of so many seats."""
    card = [*CARD, *blocks("seat", range(players), SEAT)]
    return MoveFeatures.named(
        [*POSITION, *blocks("card", range(CARDS), card)],
        MOVE,
        read_observation,
        describe,
        card_size=len(card),
        card_sets=len(MOVE) - MOVE.mine,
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
    out[POSITION.lead] = math.tanh(lead / 2)
    out[POSITION.lead_for_cards_left] = lead / (1 + cards_left + abs(lead))
    out[POSITION.cards_left] = cards_left / CARDS
    out[POSITION.pile_empty] = s.pile == 0
    out[POSITION.lock] = s.lock_last_moved
    out[POSITION.stall] = s.stall / s.stall_limit
    out[POSITION.short_stall] = min(s.stall / 10, 1.0)
    if card != NO_CARD:
        out[POSITION.holds_card] = 1
        out[POSITION.ready] = bit_at(s.ready, card)
        out[POSITION.distance] = card_distance(s, card) / 4
        out[POSITION.ever_passed_up] = s.clues[0, PASSED_UP, card] > 0
        out[POSITION.plausible_cards] = count_bits(_plausible(s, 0)) / 12
        for clue in range(CLUES):
            out[POSITION.times_closer + clue] = s.clues[0, clue, card] / 4
    for seat in range(1, s.players):
        offset = (seat - 1) * _RIVAL_SIZE
        out[POSITION.seat_1_lead + offset] = math.tanh((s.score[seat] - s.score[0]) / 3)
        out[POSITION.seat_1_plausible_cards + offset] = count_bits(_plausible(s, seat)) / 12


@inline_kernel
def _describe_cards(s: Record, cards: Array) -> None:
    size = _STANDING + _SEAT_SIZE * s.players
    for card in range(CARDS):
        out = cards[card * size :]
        out[CARD.near] = bit_at(s.near, card)
        out[CARD.ready] = bit_at(s.ready, card)
        out[CARD.distance] = card_distance(s, card) / 4
        out[CARD.lock] = s.lock_last_moved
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
                out[SEAT.times_closer + clue] = s.clues[seat, clue, card] * np.float32(0.25)
            out[SEAT.possible] = bit_at(possible, card)
            out[SEAT.ever_passed_up] = s.clues[seat, PASSED_UP, card] > 0
            out[SEAT.all_clues] = counted * np.float32(1 / 400)
            out[SEAT.lead] = lead
            out[SEAT.just_undid] = undid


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
            if out[SEAT.all_clues] or not s.full:
                mark(s.cards_showing[animal], size, out[SEAT.just_moved :])
                mark(closer, size, out[SEAT.just_closer :])
                mark(farther, size, out[SEAT.just_farther :])
                mark(near & ~past.near, size, out[SEAT.just_set_up :])
                mark(past.near & ~near, size, out[SEAT.just_broken :])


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
        out[MOVE.undoes] = (s.cell[animal] == s.last_to[previous]) & (target == s.last_from[previous])
        out[MOVE.repeats] = (s.cell[animal] == s.last_from[0]) & (target == s.last_to[0])
        gifts = cards_with(ahead.aligned, move) & ~mine
        near = cards_with(ahead.near, move) & ~gifts & ~mine
        threats = cards_with(ahead.ready, move) & near
        closer = cards_with(slopes.closer[animal], target)
        farther = cards_with(slopes.farther[animal], target)
        out[MOVE.mine] = mine
        out[MOVE.threats] = threats
        out[MOVE.near] = near
        out[MOVE.gifts] = gifts
        out[MOVE.closer] = closer & ~mine
        out[MOVE.farther] = farther & ~mine
        out[MOVE.set_up] = near & ~s.near
        out[MOVE.staleness] = _staleness(s, closer, farther)
        out[MOVE.possible_threats] = _count(threats & possible)
        out[MOVE.plausible_threats] = _count(threats & plausible)
        out[MOVE.possible_gifts] = _count(gifts & anyones)
        out[MOVE.cover] = _count(near & cover)
        if mine:
            describe_my_card(s, ahead, move, card, distance, out)
            if not out[MOVE.wins]:
                shown = near | mine * int(out[MOVE.threatens])
                store(trusting_update(s, trusted, closer, farther, shown, gifts), about_me, 0)
                describe_exposure(s, load(about_me, CARDS), card, shown, out[MOVE.exposure :])
            if out[MOVE.threatens]:
                suspects = cover & ~gifts & ~s.ready
                out[MOVE.left_if_blocked], out[MOVE.left_if_missed] = describe_replies(
                    s, trial, animal, int(target), suspects, about_me, out[MOVE.unstoppable :]
                )


@inline_kernel
def _count(cards: int) -> np.float32:
    return np.float32(count_bits(cards)) * np.float32(0.5)


@inline_kernel
def _staleness(s: Record, closer: int, farther: int) -> np.float32:
    """Each time that I made a move, it added to the same cards' clues, so the least of those counts it."""
    doublings = 0
    for times in (0, 1, 3, 7):
        counted = closer & pack(load(s.clues[0, CLOSER], CARDS) > times)
        counted |= farther & pack(load(s.clues[0, FARTHER], CARDS) > times)
        doublings += (counted == closer | farther) & (counted != 0)
    return np.float32(doublings) * np.float32(0.25)
