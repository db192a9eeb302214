"""Playing given deals to the end, with given agents in the seats."""

from collections.abc import Sequence

import numpy as np

from cabriola.agents import Agent
from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.agents.seating import NOBODY, ask_agents
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.jit import Array


def play_games(game: Game, agents: Sequence[Agent], deals: Array, seats: Array) -> list[State]:
    """Play one game for each seed in `deals`, and return the final states.

    `seats` has a row for each game, with the index into `agents` of the agent in each seat.
    """
    batch = BatchEnv(game, len(deals))
    step, playing, rows = batch.reset(seed=deals), np.ones(len(deals), np.bool_), np.arange(len(deals))
    # With more, results depend on the number of cores, and the threads wait on each other on a busy machine.
    with torch_threads(1):
        while playing.any():
            movers = np.where(playing, seats[rows, step.player], NOBODY)
            step = batch.step(ask_agents(batch, agents, movers), where=playing)
            playing &= ~step.done
    return [batch.state(row, final=True) for row in range(len(deals))]


def rotations(players: int) -> Array:
    """The seatings of one deal, a row a game, in which each of `players` agents sits in every seat once."""
    return (np.arange(players) - np.arange(players)[:, None]) % players
