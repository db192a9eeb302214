"""Goat 'n' Goat's greedy player."""

from cabriola.envs.goat_n_goat.cards import COLOURS, HAND_LIMIT
from cabriola.envs.goat_n_goat.prospects import fitting
from cabriola.envs.goat_n_goat.rules import apply_action
from cabriola.envs.jit import Array, Record, kernel
from cabriola.envs.memory import copy_record

_FLOCK_GOAT = 0.5
_FITTING_GOAT = 0.125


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
