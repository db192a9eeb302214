"""Generalised advantage estimation for several seats in one game."""

import numpy as np

from cabriola.envs.jit import Array


def per_seat_advantages(
    player: Array, value: Array, reward: Array, done: Array, gamma: float, gae_lambda: float
) -> tuple[Array, Array]:
    """The advantage of every decision, and whether it is known. Arrays are indexed by step, game and seat.

    A seat's transition runs to its own next decision or the game's end, and collects the seat's rewards on
    the way, whoever moved. Its last decision in a game that is still going has no known outcome: that one
    only lends its value to the decision before it.
    """
    games = np.arange(player.shape[1])
    advantage, known = np.zeros(player.shape, np.float32), np.zeros(player.shape, np.bool_)
    # For each game and seat, what lies between the current step and the seat's next decision, and beyond it.
    collected, next_value, next_advantage = np.zeros((3, *reward.shape[1:]))
    closed = np.zeros(reward.shape[1:], np.bool_)
    for step in reversed(range(len(player))):
        over = done[step]
        collected[over] = next_value[over] = next_advantage[over] = 0
        closed[over] = True
        collected += reward[step]

        mover = games, player[step]
        surprise = collected[mover] + gamma * next_value[mover] - value[step]
        known[step] = closed[mover]
        advantage[step] = known[step] * (surprise + gamma * gae_lambda * next_advantage[mover])
        collected[mover], next_value[mover], next_advantage[mover] = 0, value[step], advantage[step]
        closed[mover] = True
    return advantage, known
