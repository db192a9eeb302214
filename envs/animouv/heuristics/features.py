"""Animouv's move features: how my card and the others' likely cards stand after each move."""

import math

import numpy as np

from cabriola.envs.animouv.geometry import CARDS
from cabriola.envs.animouv.heuristics.belief import (
    TRUSTING,
    WARY,
    belief_about,
    chance_of,
    trusting_update,
)
from cabriola.envs.animouv.heuristics.lookahead import (
    LOOKAHEAD,
    MOVES_AT_ONCE,
    SLOPES,
    cards_with,
    find_slopes,
    look_ahead,
)
from cabriola.envs.animouv.heuristics.my_card import EXPOSURE, MY_CARD, describe_exposure, describe_my_card
from cabriola.envs.animouv.knowledge import possible_cards, publicly_possible
from cabriola.envs.animouv.observation import read_observation
from cabriola.envs.animouv.progress import card_distance
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.columns import Columns
from cabriola.envs.jit import Array, Record, inline_kernel, kernel, record_type
from cabriola.envs.jit.bits import bit_at, count_bits
from cabriola.envs.jit.lanes import Lanes, load, store, total, unpack
from cabriola.envs.kernels import Choices, MoveFeatures
from cabriola.envs.layout import seat_after
from cabriola.envs.memory import local_zeros

POSITION = Columns(
    "lead",  # Over the best rival.
    "lead_for_cards_left",
    "cards_left",
    "pile_empty",
    "stall",  # The moves since a card was won, against the limit and against ten.
    "short_stall",
    "holds_card",
    "next_holds_card",
    # The chance that the next seat's card is one move from a line, and its sum over the later seats.
    "next_near",
    "later_near",
    # How sure I am of their cards.
    "next_certainty",
    "later_certainty",
    # About my card.
    "exposure",  # How likely the others think it.
    "ready",  # Whether I can complete it in this turn.
    "distance",
    "shared_animals",  # How many I expect it to share with the next seat's.
)
MOVE = Columns(
    # The chance that the move completes another seat's card.
    "gift_to_next",
    "gift_to_later",
    "wary_gift",
    # The chance that it leaves another seat's card one move from a line.
    "next_threat",
    "later_threat",
    "wary_next_threat",
    "wary_later_threat",
    "leader_threat",
    # The chance that it brings another seat's card closer to a line, or takes it farther.
    "helps",
    "hinders",
    *EXPOSURE,
    # Whether it takes back the move before, and whether it is my own latest move again.
    "undoes",
    "repeats",
    *MY_CARD,
)
POSITION_SIZE, MOVE_SIZE = len(POSITION), len(MOVE)

# Longer rows go on with the sets of cards that a move leaves for the next seat to complete, that it
# completes, and that it brings closer to a line.
CARD_SETS = Columns("threats", "gifts", "helped")

_BELIEF = (np.float32, CARDS)
BELIEFS = record_type(
    about_me=_BELIEF,  # What the others believe.
    next=_BELIEF,
    wary_next=_BELIEF,
    # Sums over seats.
    later=_BELIEF,
    wary_later=_BELIEF,
    leaders=_BELIEF,
)


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    """Write the features of the position, and a row of `moves` for each action."""
    beliefs = local_zeros(1, BELIEFS)[0]
    form_beliefs(s, beliefs)
    describe_position(s, beliefs, position)
    describe_moves(s, beliefs, actions, moves)


@inline_kernel
def best_rival_score(s: Record) -> int:
    """The highest score but the mover's."""
    best = 0
    for seat in range(s.players):
        best = max(best, s.score[seat] * (seat != s.player))
    return best


@inline_kernel
def _add(belief: Lanes, sums: Array) -> None:
    store(load(sums, CARDS) + belief, sums, 0)


@kernel
def form_beliefs(s: Record, beliefs: Record) -> None:
    """Fill `beliefs`, a `BELIEFS` record of zeros, from what the mover sees."""
    me = s.player
    _add(belief_about(s, me, publicly_possible(s, me), TRUSTING), beliefs.about_me)
    for turns in range(1, s.players):
        seat = seat_after(me, turns, s.players)
        cards = possible_cards(s, seat, me)
        belief = belief_about(s, seat, cards, TRUSTING)
        _add(belief, beliefs.next if turns == 1 else beliefs.later)
        _add(belief_about(s, seat, cards, WARY), beliefs.wary_next if turns == 1 else beliefs.wary_later)
        _add(belief * (s.score[seat] == best_rival_score(s)), beliefs.leaders)


@inline_kernel
def describe_position(s: Record, beliefs: Record, out: Array) -> None:
    """Fill a row of zeros, from what the mover sees and believes."""
    following, later = load(beliefs.next, CARDS), load(beliefs.later, CARDS)
    card, lead, cards_left = s.card[0], s.score[0] - best_rival_score(s), CARDS - count_bits(s.won)
    out[POSITION.lead] = math.tanh(lead / 2)
    out[POSITION.lead_for_cards_left] = lead / (1 + cards_left + abs(lead))
    out[POSITION.cards_left] = cards_left / CARDS
    out[POSITION.pile_empty] = s.pile == 0
    out[POSITION.stall] = s.stall / s.stall_limit
    out[POSITION.short_stall] = min(s.stall / 10, 1.0)
    out[POSITION.holds_card] = card != NO_CARD
    out[POSITION.next_holds_card] = s.card[1] != NO_CARD
    out[POSITION.next_near] = chance_of(following, s.near)
    out[POSITION.later_near] = chance_of(later, s.near)
    out[POSITION.next_certainty] = total(following * following)
    out[POSITION.later_certainty] = total(later * later)
    if card != NO_CARD:
        out[POSITION.exposure] = beliefs.about_me[card]
        out[POSITION.ready] = bit_at(s.ready, card)
        out[POSITION.distance] = card_distance(s, card) / 4
        for place in range(3):
            out[POSITION.shared_animals] += chance_of(following, s.cards_showing[s.deck[card, place]])


@inline_kernel
def describe_moves(s: Record, beliefs: Record, actions: Array, out: Array) -> None:
    """Write the features of each of `actions` into its row of `out`, which holds zeros."""
    slopes = local_zeros(1, SLOPES)[0]
    find_slopes(s, slopes)
    for first in range(0, len(actions), MOVES_AT_ONCE):
        _describe_some(s, beliefs, slopes, actions[first : first + MOVES_AT_ONCE], out[first:])


@kernel
def _describe_some(s: Record, beliefs: Record, slopes: Record, actions: Array, rows: Array) -> None:
    ahead = local_zeros(1, LOOKAHEAD)[0]
    look_ahead(s, actions, ahead)

    me, previous = s.player, seat_after(s.player, s.players - 1, s.players)
    card = s.card[me]
    distance = 0 if card == NO_CARD else card_distance(s, card)
    following, wary_next = load(beliefs.next, CARDS), load(beliefs.wary_next, CARDS)
    anyone = following + load(beliefs.later, CARDS)
    for move in range(len(actions)):
        out, animal, target = rows[move], ahead.animal[move], ahead.target[move]
        closer, farther = (
            cards_with(slopes.closer[animal], target),
            cards_with(slopes.farther[animal], target),
        )
        gifts, near = cards_with(ahead.aligned, move), cards_with(ahead.near, move)
        # The token that this move locks is free again for every seat but the next.
        threats = near & ~gifts
        next_threats = cards_with(ahead.ready, move) & ~gifts if s.lock_last_moved else threats

        out[MOVE.next_threat] = chance_of(following, next_threats)
        out[MOVE.wary_next_threat] = chance_of(wary_next, next_threats)
        out[MOVE.helps] = chance_of(anyone, closer)
        out[MOVE.hinders] = chance_of(anyone, farther)
        if gifts:
            _describe_gifts(beliefs, gifts, out)
        if s.players > 2:
            _describe_later_threats(s, beliefs, near, threats, next_threats, out)
        if len(out) > MOVE_SIZE:
            out[MOVE_SIZE + CARD_SETS.threats] = next_threats
            out[MOVE_SIZE + CARD_SETS.gifts] = gifts
            out[MOVE_SIZE + CARD_SETS.helped] = closer

        origin = s.cell[animal]
        out[MOVE.undoes] = (origin == s.last_to[previous]) & (target == s.last_from[previous])
        out[MOVE.repeats] = (origin == s.last_from[me]) & (target == s.last_to[me])

        if card != NO_CARD:
            describe_my_card(s, ahead, move, card, distance, out[MOVE.moves_mine :])
            if not bit_at(gifts, card):
                about_me = trusting_update(s, load(beliefs.about_me, CARDS), closer, farther, near, gifts)
                describe_exposure(s, about_me, card, threats, out[MOVE.exposure :])


@inline_kernel
def _describe_gifts(beliefs: Record, gifts: int, out: Array) -> None:
    out[MOVE.gift_to_next] = chance_of(load(beliefs.next, CARDS), gifts)
    out[MOVE.gift_to_later] = chance_of(load(beliefs.later, CARDS), gifts)
    out[MOVE.wary_gift] = chance_of(load(beliefs.wary_next, CARDS) + load(beliefs.wary_later, CARDS), gifts)


@inline_kernel
def _describe_later_threats(
    s: Record, beliefs: Record, near: int, threats: int, next_threats: int, out: Array
) -> None:
    out[MOVE.later_threat] = chance_of(load(beliefs.later, CARDS), threats)
    out[MOVE.wary_later_threat] = chance_of(load(beliefs.wary_later, CARDS), threats)
    leaders = load(beliefs.leaders, CARDS)
    if s.lock_last_moved and s.score[seat_after(s.player, 1, s.players)] == best_rival_score(s):
        leaders -= load(beliefs.next, CARDS) * unpack(threats & ~next_threats, CARDS)
    out[MOVE.leader_threat] = chance_of(leaders, near)


FEATURES = MoveFeatures.named(POSITION, MOVE, read_observation, describe)

# A dense network learns much sooner from a few columns than from all. Users' models rely on these.
CHOICES = Choices(
    slots=6,
    order=("wins", "threatens", "-next_threat", "progress"),
    position=("lead", "stall", "next_near", "later_near", "exposure", "ready", "distance"),
    move=(
        *("wins", "threatens", "fork", "progress", "alarm", "undoes", "repeats"),
        *("gift_to_next", "gift_to_later", "next_threat", "later_threat"),
    ),
)
