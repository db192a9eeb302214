"""Animouv's move features: how my card and the others' likely cards stand after each move."""

import math

import numpy as np

from cabriola.envs.animouv.geometry import ANIMALS, CARD_ANIMALS, CARDS, CARDS_SHOWING, third_cells
from cabriola.envs.animouv.heuristics.belief import TINY, TRUSTING, WARY, belief_about, chance_of, reweighed
from cabriola.envs.animouv.knowledge import possible_cards, publicly_possible
from cabriola.envs.animouv.progress import card_distance, changed_distances, completions, try_move
from cabriola.envs.animouv.rules import animal_on, move_ends
from cabriola.envs.animouv.state import CLOSER, FARTHER, NO_CARD, PASSED_UP, SET_UP
from cabriola.envs.jit import Array, Record, inline_kernel, kernel, record_type
from cabriola.envs.jit.bits import bit, bit_at, count_bits
from cabriola.envs.jit.lanes import Lanes, load, store, total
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
    # My card.
    MOVES_MINE,
    WINS,
    THREATENS,
    WAYS_TO_WIN,
    FORK,
    OPEN_PAIRS,
    DISTANCE,
    PROGRESS,
) = range(MOVE_SIZE)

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

_ODDS = np.exp(TRUSTING)


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    """Write the features of the position, and a row of `moves` for each action. `trial` is scratch."""
    beliefs = local_zeros(1, BELIEFS)[0]
    form_beliefs(s, beliefs)
    describe_position(s, beliefs, position)
    for i in range(len(actions)):
        describe_move(s, trial, beliefs, actions[i], moves[i])


@inline_kernel
def _best_rival_score(s: Record) -> int:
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
        _add(belief * (s.score[seat] == _best_rival_score(s)), beliefs.leaders)


@inline_kernel
def describe_position(s: Record, beliefs: Record, out: Array) -> None:
    """Fill a row of zeros, from what the mover sees and believes."""
    following, later = load(beliefs.next, CARDS), load(beliefs.later, CARDS)
    card, lead, cards_left = s.card[0], s.score[0] - _best_rival_score(s), CARDS - count_bits(s.won)
    out[0], out[1] = math.tanh(lead / 2), lead / (1 + cards_left + abs(lead))
    out[2], out[3] = cards_left / CARDS, s.pile == 0
    out[4], out[5] = s.stall / s.stall_limit, min(s.stall / 10, 1.0)
    out[6], out[7] = card != NO_CARD, s.card[1] != NO_CARD
    out[8], out[9] = chance_of(following, s.ready), chance_of(later, s.ready)
    out[10], out[11] = total(following * following), total(later * later)
    if card != NO_CARD:
        out[12], out[13], out[14] = beliefs.about_me[card], bit_at(s.ready, card), card_distance(s, card) / 4
        for place in range(3):  # How many animals I expect to share with the next seat.
            out[15] += chance_of(following, CARDS_SHOWING[CARD_ANIMALS[card, place]])


@inline_kernel
def describe_move(s: Record, trial: Record, beliefs: Record, action: int, out: Array) -> None:
    """Write the features of `action` into `out`, a row of zeros. `trial` is scratch."""
    origin, target = move_ends(s, action)
    animal = animal_on(s, origin)
    closer, farther = changed_distances(s, animal, target)
    try_move(s, trial, animal, target)
    gifts, threats = trial.aligned, trial.ready & ~trial.aligned

    following, later = load(beliefs.next, CARDS), load(beliefs.later, CARDS)
    wary_next, wary_later = load(beliefs.wary_next, CARDS), load(beliefs.wary_later, CARDS)
    out[NEXT_THREAT], out[WARY_NEXT_THREAT] = chance_of(following, threats), chance_of(wary_next, threats)
    if gifts:
        out[GIFT_TO_NEXT], out[GIFT_TO_LATER] = chance_of(following, gifts), chance_of(later, gifts)
        out[WARY_GIFT] = chance_of(wary_next + wary_later, gifts)
    if s.players > 2:
        out[LATER_THREAT], out[WARY_LATER_THREAT] = chance_of(later, threats), chance_of(wary_later, threats)
        out[LEADER_THREAT] = chance_of(load(beliefs.leaders, CARDS), trial.ready)
    out[HELPS], out[HINDERS] = chance_of(following + later, closer), chance_of(following + later, farther)

    me, previous = s.player, seat_after(s.player, s.players - 1, s.players)
    out[UNDOES] = origin == s.last_to[previous] and target == s.last_from[previous]
    out[REPEATS] = origin == s.last_from[me] and target == s.last_to[me]

    card = s.card[me]
    if card != NO_CARD:
        _describe_my_card(s, trial, card, animal, out)
        odds = reweighed(load(beliefs.about_me, CARDS), closer, _ODDS[CLOSER])
        odds = reweighed(reweighed(odds, farther, _ODDS[FARTHER]), trial.ready & ~s.ready, _ODDS[SET_UP])
        odds = reweighed(reweighed(odds, s.ready, _ODDS[PASSED_UP]), gifts, 0)
        if not out[WINS]:
            _describe_what_others_believe(odds * (1 / (total(odds) + TINY)), card, threats, out)


@inline_kernel
def _describe_my_card(s: Record, after: Record, card: int, animal: int, out: Array) -> None:
    ways = finishers = open_pairs = 0
    for i in range(3):
        finishes = count_bits(completions(after, card, i))
        ways += finishes
        finishers += finishes > 0
        thirds = third_cells(after.cell[CARD_ANIMALS[card, i - 1]], after.cell[CARD_ANIMALS[card, i - 2]])
        open_pairs += thirds & s.board & ~after.occupied != 0
    out[MOVES_MINE], out[WINS] = bit_at(CARDS_SHOWING[animal], card), bit_at(after.aligned, card)
    if not out[WINS]:
        out[THREATENS], out[WAYS_TO_WIN] = ways > 0, min(ways, 4) / 2
        out[FORK], out[OPEN_PAIRS] = finishers > 1, open_pairs / 2
    distance = card_distance(after, card)
    out[DISTANCE], out[PROGRESS] = distance / 4, (card_distance(s, card) - distance) / 3


@inline_kernel
def _describe_what_others_believe(about_me: Lanes, card: int, threats: int, out: Array) -> None:
    out[EXPOSURE], out[ALARM] = chance_of(about_me, bit(card)), chance_of(about_me, threats)
    if out[THREATENS]:
        for animal in range(ANIMALS):
            feature = SUSPICION if bit_at(CARDS_SHOWING[animal], card) else DECOY
            out[feature] = max(out[feature], chance_of(about_me, threats & CARDS_SHOWING[animal]))
