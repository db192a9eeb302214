"""The evaluation function of the expert and the search: a seat's position in points, from what it sees."""

import math

import numpy as np

from cabriola.envs.goat_n_goat.cards import COLOURS, DECK_SIZE, GOATS, HAND_LIMIT, ROW_SIZE, VALUES
from cabriola.envs.goat_n_goat.heuristics.counts import best_mountain, fitting, goats_to_come
from cabriola.envs.goat_n_goat.knowledge import unseen
from cabriola.envs.goat_n_goat.state import PLAY
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.lanes import store
from cabriola.envs.layout import place_of, seat_after
from cabriola.envs.memory import local_zeros

_GOATS_A_TURN = 3.6
_TURNS_TO_BUILD = 4.8
_TURNS_TO_CLAIM = 0.6

# Weights, in points.
_FLOCK_GOAT = 0.76
_FITTING_GOAT = 0.23
_MISFIT_GOAT = 0.06
_LOW_GOAT = 0.06
_ROOM = 2.4
_CLAIMABLE = 0.29
_CLAIMABLE_SOON = 0.15
_LAST_CLAIM = 0.72
_CONTESTED = 0.045
_DEAD_GOAT = 0.38
_MATCHED_GOAT = 0.21
_TOPPLED_GOAT = 0.9
_LEFT_FOR_RIVAL = 0.04
_EXCESS_GOAT = 1.3


@kernel
def estimate(s: Record, seat: int) -> float:
    """A seat's score, plus the points that its flocks and hand are likely to bring."""
    turns = _turns_left(s, seat)
    building, claiming = min(turns / _TURNS_TO_BUILD, 1.0), min(turns / _TURNS_TO_CLAIM, 1.0)
    to_come = local_zeros(GOATS, np.int32)
    store(unseen(s, seat), to_come, 0)
    lasting, best_claim = 0.0, 0
    for colour in range(COLOURS):
        points, claim = _flock_value(s, seat, colour, to_come)
        lasting, best_claim = lasting + points, max(best_claim, claim)
    excess = max(s.hand_size[seat] + s.takes_left * (seat == s.mover) - HAND_LIMIT, 0)
    soon = _next_play(s, seat) + (1 - building) * _LAST_CLAIM * best_claim
    return s.score[seat] - _EXCESS_GOAT * excess + building * lasting + claiming * soon


@kernel
def spread(s: Record) -> float:
    """The lead, in points, that makes a seat about e times as likely to win. It shrinks with the deck."""
    return 1.5 + 0.4 * math.sqrt(goats_to_come(s))


@inline_kernel
def _turns_left(s: Record, seat: int) -> float:
    """Roughly how many more plays the seat will make."""
    about_to_play = s.player >= 0 and s.step == PLAY
    if s.passes_left:
        goats = goats_to_come(s) - (ROW_SIZE - s.row_size) - s.takes_left - about_to_play * _GOATS_A_TURN
        later_turns = max(goats, 0) / _GOATS_A_TURN + s.players * s.final_round
    else:
        later_turns = s.final_turns - 1
    turns_between = place_of(seat, seat_after(s.mover, 1, s.players), s.players)
    rounds = max(later_turns - turns_between, 0)
    return (about_to_play and seat == s.mover) + min(rounds, 1 + (rounds - 1) / s.players)


@inline_kernel
def _flock_value(s: Record, seat: int, colour: int, to_come: Array) -> tuple[float, int]:
    """The value of a flock with the hand's goats of its colour, and the mountain that they could claim."""
    hand, size, top = s.hand[seat], s.flock_size[seat, colour], s.flock_top[seat, colour]
    highest = best_mountain(s, colour, DECK_SIZE)
    if not highest:
        return -_DEAD_GOAT * (size + fitting(hand, colour, 0)), 0
    fits, enough = fitting(hand, colour, top), highest + s.claim_margin
    now, soon = best_mountain(s, colour, size), best_mountain(s, colour, size + fits)

    points = _FLOCK_GOAT * min(size, enough) + _FITTING_GOAT * min(fits, max(enough - size, 0))
    points += _MISFIT_GOAT * (fitting(hand, colour, 0) - fits) + _LOW_GOAT * hand[colour * VALUES]
    points += _ROOM * (fitting(to_come, colour, top) + 1) / (fitting(to_come, colour, 0) + 1)
    points += _CLAIMABLE * now + _CLAIMABLE_SOON * soon
    for turns in range(1, s.players):
        rival = seat_after(seat, turns, s.players)
        rival_top = s.flock_top[rival, colour]
        reach = s.flock_size[rival, colour] + fitting(s.known[rival], colour, rival_top)
        points -= _CONTESTED * now * (best_mountain(s, colour, reach) == now)
        points -= _LEFT_FOR_RIVAL * (turns == 1) * fitting(s.row, colour, rival_top)
    return points, soon


@inline_kernel
def _next_play(s: Record, seat: int) -> float:
    """A bonus for the most goats that one play can add, or the least loss if every play topples a flock."""
    most, least_loss = 0, DECK_SIZE
    for value in range(1, VALUES + 1):
        safe = 0
        for colour in range(COLOURS):
            held = s.hand[seat, colour * VALUES + value - 1]
            if value >= s.flock_top[seat, colour]:
                safe += held
            elif held:
                least_loss = min(least_loss, s.flock_size[seat, colour])
        most = max(most, safe)
    return _MATCHED_GOAT * most if most or not s.hand_size[seat] else -_TOPPLED_GOAT * least_loss
