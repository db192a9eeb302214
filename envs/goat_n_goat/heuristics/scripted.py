"""Goat 'n' Goat's scripted players."""

import numpy as np

from cabriola.envs.action_sets import words_for, write_list
from cabriola.envs.goat_n_goat.cards import ACTIONS, COLOURS, HAND_LIMIT, MOUNTAINS
from cabriola.envs.goat_n_goat.heuristics.counts import fitting
from cabriola.envs.goat_n_goat.heuristics.evaluation import estimate
from cabriola.envs.goat_n_goat.rules import apply_action, mark_legal
from cabriola.envs.goat_n_goat.state import STATE
from cabriola.envs.jit import Array, Record, kernel
from cabriola.envs.memory import copy_record, local_zeros

_FLOCK_GOAT = 0.25
_FITTING_GOAT = 0.25

_WORDS = words_for(ACTIONS)
_MOST_CHOICES = MOUNTAINS + 1  # After the play, no step offers more.


@kernel
def greedy(s: Record, trial: Record, actions: Array, out: Array) -> None:
    """Make the move that leaves me best off: in points, in goats on my flocks, and in goats that fit them."""
    seat = s.player
    for i in range(len(actions)):
        copy_record(s, trial)
        apply_action(trial, actions[i])
        out[i] = trial.score[seat] - max(trial.hand_size[seat] + trial.takes_left - HAND_LIMIT, 0)
        for colour in range(COLOURS):
            out[i] += _FLOCK_GOAT * trial.flock_size[seat, colour]
            out[i] += _FITTING_GOAT * fitting(trial.hand[seat], colour, trial.flock_top[seat, colour])


@kernel
def expert(s: Record, trial: Record, actions: Array, out: Array) -> None:
    """Plan the rest of the turn after each move, and rate the move by where that plan ends."""
    seat = s.player
    for i in range(len(actions)):
        copy_record(s, trial)
        apply_action(trial, actions[i])
        while trial.player == seat:
            apply_action(trial, _best_action(trial))
        out[i] = estimate(trial, seat)


@kernel
def _best_action(s: Record) -> int:
    legal, actions = local_zeros(_WORDS, np.int64), local_zeros(_MOST_CHOICES, np.int64)
    trial, best, highest = local_zeros(1, STATE)[0], 0, -np.inf
    mark_legal(s, legal)
    for i in range(write_list(legal, actions)):
        copy_record(s, trial)
        apply_action(trial, actions[i])
        points = estimate(trial, s.player)
        if points > highest:
            best, highest = actions[i], points
    return best
