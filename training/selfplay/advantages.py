"""Transitions and generalised advantage estimation, for several seats in one game.

A seat's transition runs to its own next decision or the game's end, and collects the seat's rewards on the
way, whoever moved. Signs are never flipped by turn.
"""

import numpy as np

from cabriola.envs.jit import Array, entry_kernel
from cabriola.envs.memory import fill

NO_DECISION = -1


def seat_transitions(player: Array, learner_moved: Array, reward: Array, done: Array) -> tuple[Array, ...]:
    """For each of the learner's decisions: its reward, whether the game ended in it, and the seat's next one.

    The arguments are indexed by step and game, and `reward` by seat too. The results are in order of step
    and game, and the last is an index into them, or `NO_DECISION`.
    """
    count, seats = np.count_nonzero(learner_moved), reward.shape[1:]
    columns = np.empty(count, np.float32), np.empty(count, np.bool_), np.empty(count, np.int64)
    ahead = np.zeros(seats), np.zeros(seats, np.bool_), np.full(seats, NO_DECISION)
    _write_transitions(player, learner_moved, reward, done, ahead, columns)
    return columns


def generalised_advantages(
    reward: Array, value: Array, following: Array, known: Array, gamma: float, gae_lambda: float
) -> Array:
    """Each decision's advantage. One whose outcome is not `known` gets 0, and only lends its value."""
    advantage = np.zeros(len(reward), np.float32)
    _write_advantages(reward, value, following, known, float(gamma), float(gae_lambda), advantage)
    return advantage


@entry_kernel("selfplay")
def _write_transitions(
    player: Array, learner_moved: Array, reward: Array, done: Array, ahead: tuple, columns: tuple
) -> None:
    """Walk backwards. `ahead` holds the three columns for a decision of each game and seat at this step."""
    (collected, ends, next_decision), row = ahead, len(columns[0])
    for step in range(player.shape[0] - 1, -1, -1):
        for game in range(player.shape[1] - 1, -1, -1):
            if done[step, game]:
                fill(collected[game], 0)
                fill(ends[game], True)
                fill(next_decision[game], NO_DECISION)
            for seat in range(reward.shape[2]):
                collected[game, seat] += reward[step, game, seat]
            if learner_moved[step, game]:
                row, mover = row - 1, (game, player[step, game])
                columns[0][row], columns[1][row] = collected[mover], ends[mover]
                columns[2][row] = next_decision[mover]
                collected[mover], ends[mover], next_decision[mover] = 0, False, row


@entry_kernel("selfplay")
def _write_advantages(
    reward: Array, value: Array, following: Array, known: Array, gamma: float, gae_lambda: float, out: Array
) -> None:
    for row in range(len(reward) - 1, -1, -1):
        if known[row]:
            goes_on = following[row] != NO_DECISION
            next_value = value[following[row]] if goes_on else 0.0
            next_advantage = out[following[row]] if goes_on else 0.0
            td_error = reward[row] + gamma * next_value - value[row]
            out[row] = td_error + gamma * gae_lambda * next_advantage
