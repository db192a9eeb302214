"""Who sits in each seat of the training games."""

import numpy as np

from cabriola.agents import Agent, load_agent
from cabriola.agents.networks.modules import Network
from cabriola.agents.seating import NOBODY
from cabriola.envs.jit import Array
from cabriola.training.config import POOL, SELF, TrainConfig
from cabriola.training.selfplay.pool import SnapshotPool

LEARNER = NOBODY


class Lineup:
    """In each new game the learner takes a random seat, and every other seat is drawn from the mix."""

    def __init__(self, learner: Network, config: TrainConfig) -> None:
        mix, self._same_opponents = config.opponents, config.same_opponents
        self._specs = sorted(spec for spec, weight in mix.items() if weight)
        weights = np.array([mix[spec] for spec in self._specs])
        self._odds = weights / weights.sum()
        self._fixed = [spec for spec in self._specs if spec not in (SELF, POOL)]
        self.pool = SnapshotPool(learner, config.pool.size if POOL in self._specs else 0)
        self.agents: list[Agent] = [
            *self.pool.agents,
            *(load_agent(spec, learner.game) for spec in self._fixed),
        ]
        self.seats = np.full((config.ppo.num_envs, learner.game.num_players()), LEARNER)
        """For each game and seat, `LEARNER` or an index into `agents`."""

    def start_rollout(self, rng: np.random.Generator) -> None:
        """Take all randomness from `rng`, so that none is left to save between rollouts."""
        self._rng = rng
        for agent in self.agents:
            agent.reseed(int(rng.integers(2**62)))
        indices = {SELF: LEARNER} | {spec: len(self.pool.agents) + i for i, spec in enumerate(self._fixed)}
        if self.pool.agents:  # One snapshot a rollout keeps the number of networks in play small.
            indices[POOL] = self.pool.choose(rng)
        self._candidates = np.array([indices[spec] for spec in self._specs])

    def movers(self, player: Array) -> Array:
        return self.seats[np.arange(len(player)), player]

    def seat(self, games: Array) -> None:
        players = self.seats.shape[1]
        self.seats[games] = self._rng.choice(self._candidates, (len(games), players), p=self._odds)
        if self._same_opponents:
            alike = games[self._rng.random(len(games)) < self._same_opponents]
            self.seats[alike] = self.seats[alike, :1]
        self.seats[games, self._rng.integers(players, size=len(games))] = LEARNER

    def finish(self, games: Array, scores: Array) -> None:
        """Tell the pool how the listed games ended, and seat the next ones."""
        seats = self.seats[games]
        learner_scores = scores.mean(axis=1, where=seats == LEARNER, keepdims=True)
        snapshots = (seats != LEARNER) & (seats < len(self.pool.agents))
        self.pool.record(seats[snapshots], (scores - learner_scores)[snapshots])
        self.seat(games)
