"""Giving an agent a seed for one match."""

import numpy as np

from cabriola.agents import Agent
from cabriola.agents.fairness import shown_batch
from cabriola.agents.text_agent import ReplyCounts, TextAgent
from cabriola.agents.wrapping import reseed_with_wrapped, with_wrapped
from cabriola.envs import BatchEnv
from cabriola.envs.jit import Array


class SeededAgent(Agent):
    """Plays as `agent` does once it is reseeded with `seed`, and leaves its generators as they were.

    The generators are lent for each call. So one object in several seats draws from one stream a seat, as
    separate agents do, and an object that is also a training opponent goes on from where it was.
    """

    def __init__(self, agent: Agent, seed: int) -> None:
        self.agent, self.game, self.name = agent, agent.game, agent.name
        self._parts = with_wrapped(agent)
        self._readers = [part for part in self._parts if isinstance(part, TextAgent)]
        self.reply_counts = ReplyCounts() if self._readers else None
        """Those of the `TextAgent`s in `agent`, over the moves that it has made here."""
        before = [part.rng for part in self._parts]
        reseed_with_wrapped(agent, seed)
        # An agent that keeps another kind of generator there, such as `random.Random`, plays on with it.
        self._rngs = [
            new if isinstance(new, type(old)) else old
            for old, new in zip(before, self._swap_in(before), strict=True)
        ]

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        games, before = batch.check_games(games), self._swap_in(self._rngs)
        self._count_replies(-1)
        try:
            return self.agent.act_batch(shown_batch(self.agent, batch, games), games)
        finally:
            self._rngs = self._swap_in(before)
            self._count_replies(1)

    def _count_replies(self, sign: int) -> None:
        for reader in self._readers:
            self.reply_counts = self.reply_counts and self.reply_counts.plus(reader.counts, sign)

    def _swap_in(self, rngs: list[np.random.Generator]) -> list[np.random.Generator]:
        """Give each part a generator, and return those that they had. One may be a frozen dataclass."""
        had = [part.rng for part in self._parts]
        for part, rng in zip(self._parts, rngs, strict=True):
            object.__setattr__(part, "rng", rng)
        return had
