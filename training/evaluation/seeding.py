"""Giving an agent a seed for one match."""

import numpy as np

from cabriola.agents import Agent
from cabriola.agents.fairness import shown_batch
from cabriola.envs import BatchEnv
from cabriola.envs.jit import Array


class SeededAgent(Agent):
    """Plays as `agent` does after `agent.reseed(seed)`, and leaves `agent.rng` as it was.

    The generator is lent for each call. So one object in several seats draws from one stream a seat, as
    separate agents do, and an object that is also a training opponent goes on from where it was.
    """

    def __init__(self, agent: Agent, seed: int) -> None:
        self.agent, self.game, self.name = agent, agent.game, agent.name
        before = agent.rng
        agent.reseed(seed)
        # An agent that keeps another kind of generator there, such as `random.Random`, plays on with it.
        self.rng = agent.rng if isinstance(agent.rng, type(before)) else before
        self._swap_in(before)

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        before, games = self._swap_in(self.rng), batch.check_games(games)
        try:
            return self.agent.act_batch(shown_batch(self.agent, batch, games), games)
        finally:
            self.rng = self._swap_in(before)

    def _swap_in(self, rng: np.random.Generator) -> np.random.Generator:
        """Give the agent a generator, and return the one that it had. It may be a frozen dataclass."""
        had = self.agent.rng
        object.__setattr__(self.agent, "rng", rng)
        return had
