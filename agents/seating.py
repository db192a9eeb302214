"""Asking several agents for their moves in one batch."""

from collections.abc import Sequence

import numpy as np

from cabriola.agents.base import Agent
from cabriola.agents.fairness import shown_batch
from cabriola.envs import BatchEnv
from cabriola.envs.checks import numbers_in_range
from cabriola.envs.jit import Array

NOBODY = -1


def ask_agents(batch: BatchEnv, agents: Sequence[Agent], movers: Array) -> Array:
    """One legal action for each game of `batch`. An agent that gives any other is named in the error.

    `movers` holds, for each game, the index in `agents` of the one to ask. A game marked `NOBODY` gets 0.
    """
    actions = np.zeros(batch.num_envs, np.int64)
    for index in np.unique(movers[movers != NOBODY]):
        agent, games = agents[index], np.flatnonzero(movers == index)
        label, highest = f"the actions of the agent {agent.name}", batch.game.num_distinct_actions() - 1
        answer = agent.act_batch(shown_batch(agent, batch, games), games)
        chosen = actions[games] = numbers_in_range(label, answer, len(games), 0, highest)
        for game in games[batch.current.action_mask[games, chosen] == 0][:1]:
            raise ValueError(f"the agent {agent.name} chose an {batch.state(game).refusal(actions[game])}")
    return actions
