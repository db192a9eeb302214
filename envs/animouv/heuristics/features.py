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
from cabriola.envs.animouv.heuristics.my_card import MY_CARD_SIZE, describe_exposure, describe_my_card
from cabriola.envs.animouv.knowledge import possible_cards, publicly_possible
from cabriola.envs.animouv.progress import card_distance
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.jit import Array, Record, inline_kernel, kernel, record_type
from cabriola.envs.jit.bits import bit_at, count_bits
from cabriola.envs.jit.lanes import Lanes, load, store, total, unpack
from cabriola.envs.layout import seat_after
from cabriola.envs.memory import local_zeros

POSITION_SIZE = 16
MOVE_SIZE = 24
(
    # The chance that the move completes another seat's card.
    GIFT_TO_NEXT,
    GIFT_TO_LATER,
    WARY_GIFT,
    # The chance that it leaves another seat's card one move from a line.
    NEXT_THREAT,
    LATER_THREAT,
    WARY_NEXT_THREAT,
    WARY_LATER_THREAT,
    LEADER_THREAT,
    # The chance that it brings another seat's card closer to a line, or takes it farther.
    HELPS,
    HINDERS,
    # What the others then believe: that I hold my card, and that I threaten to win.
    EXPOSURE,
    ALARM,
    # If I do threaten: the alarm about the most suspect animal on my card, and about the most suspect other.
    SUSPICION,
    DECOY,
    # Whether it takes back the move before, and whether it is my own latest move again.
    UNDOES,
    REPEATS,
    # The first of the columns about my card.
    MY_CARD,
) = range(MOVE_SIZE - MY_CARD_SIZE + 1)

# Longer rows also get the sets of cards that a move leaves for the next seat to complete, that it completes,
# and that it brings closer to a line.
CARD_SETS = 3
THREATS, GIFTS, HELPED = range(MOVE_SIZE, MOVE_SIZE + CARD_SETS)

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
    out[0], out[1] = math.tanh(lead / 2), lead / (1 + cards_left + abs(lead))
    out[2], out[3] = cards_left / CARDS, s.pile == 0
    out[4], out[5] = s.stall / s.stall_limit, min(s.stall / 10, 1.0)
    out[6], out[7] = card != NO_CARD, s.card[1] != NO_CARD
    out[8], out[9] = chance_of(following, s.near), chance_of(later, s.near)
    out[10], out[11] = total(following * following), total(later * later)
    if card != NO_CARD:
        out[12], out[13], out[14] = beliefs.about_me[card], bit_at(s.ready, card), card_distance(s, card) / 4
        for place in range(3):  # How many animals I expect to share with the next seat.
            out[15] += chance_of(following, s.cards_showing[s.deck[card, place]])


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

        out[NEXT_THREAT] = chance_of(following, next_threats)
        out[WARY_NEXT_THREAT] = chance_of(wary_next, next_threats)
        out[HELPS], out[HINDERS] = chance_of(anyone, closer), chance_of(anyone, farther)
        if gifts:
            _describe_gifts(beliefs, gifts, out)
        if s.players > 2:
            _describe_later_threats(s, beliefs, near, threats, next_threats, out)
        if len(out) > MOVE_SIZE:
            out[THREATS], out[GIFTS], out[HELPED] = next_threats, gifts, closer

        origin = s.cell[animal]
        out[UNDOES] = (origin == s.last_to[previous]) & (target == s.last_from[previous])
        out[REPEATS] = (origin == s.last_from[me]) & (target == s.last_to[me])

        if card != NO_CARD:
            describe_my_card(s, ahead, move, card, distance, out[MY_CARD:])
            if not bit_at(gifts, card):
                about_me = trusting_update(s, load(beliefs.about_me, CARDS), closer, farther, near, gifts)
                describe_exposure(s, about_me, card, threats, out[EXPOSURE:])


@inline_kernel
def _describe_gifts(beliefs: Record, gifts: int, out: Array) -> None:
    out[GIFT_TO_NEXT] = chance_of(load(beliefs.next, CARDS), gifts)
    out[GIFT_TO_LATER] = chance_of(load(beliefs.later, CARDS), gifts)
    out[WARY_GIFT] = chance_of(load(beliefs.wary_next, CARDS) + load(beliefs.wary_later, CARDS), gifts)


@inline_kernel
def _describe_later_threats(
    s: Record, beliefs: Record, near: int, threats: int, next_threats: int, out: Array
) -> None:
    out[LATER_THREAT] = chance_of(load(beliefs.later, CARDS), threats)
    out[WARY_LATER_THREAT] = chance_of(load(beliefs.wary_later, CARDS), threats)
    leaders = load(beliefs.leaders, CARDS)
    if s.lock_last_moved and s.score[seat_after(s.player, 1, s.players)] == best_rival_score(s):
        leaders -= load(beliefs.next, CARDS) * unpack(threats & ~next_threats, CARDS)
    out[LEADER_THREAT] = chance_of(leaders, near)
