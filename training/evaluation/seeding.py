"""Giving an agent a seed for one match."""

from cabriola.agents import Agent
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
        agent.rng = before

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        before, self.agent.rng = self.agent.rng, self.rng
        try:
            return self.agent.act_batch(batch, games)
        finally:
            self.rng, self.agent.rng = self.agent.rng, before
