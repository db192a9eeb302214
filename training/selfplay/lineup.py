"""Who sits in each seat of the training games."""

from typing import NamedTuple

import numpy as np

from cabriola.agents import Agent
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.seating import NOBODY
from cabriola.agents.wrapping import reseed_with_wrapped
from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.training.config import POOL, SELF, TrainConfig
from cabriola.training.selfplay.pool import SnapshotPool

LEARNER = NOBODY


class Results(NamedTuple):
    """Games that have ended, by game and seat."""

    seats: Array
    returns: Array
    scores: Array


class Lineup:
    """In each new game the learner takes a random seat, and every other seat is drawn from the mix.

    `rng` seats the first `games` games.
    """

    def __init__(
        self, config: TrainConfig, game: Game, games: int, pool: SnapshotPool, rng: np.random.Generator
    ) -> None:
        mix, self._same_opponents, self._pool = config.opponents, config.same_opponents, pool
        self._specs = sorted(spec for spec, weight in mix.items() if weight)
        weights = np.array([mix[spec] for spec in self._specs])
        self._thresholds = (weights / weights.sum()).cumsum()[:-1]
        self._fixed = [spec for spec in self._specs if spec not in (SELF, POOL)]
        self._game, self._snapshots = game, [NetworkAgent(game, model) for model in pool.models]
        self.agents: list[Agent] = [
            *self._snapshots,
            *(config.agents[spec].load(game) for spec in self._fixed),
        ]
        self.seats = np.full((games, game.num_players()), LEARNER)
        """For each game and seat, `LEARNER` or an index into `agents`, where the pool's come first."""
        self._rows = np.arange(games)
        self.start_rollout(rng)
        self._seat(self._rows)

    def start_rollout(self, rng: np.random.Generator) -> None:
        """Take all randomness from `rng`, so that none is left to save between rollouts."""
        self._rng, pool = rng, self._pool
        for snapshot, model in zip(self._snapshots, pool.models, strict=True):
            snapshot.model = model.under(self._game)
        for agent in self.agents:
            reseed_with_wrapped(agent, int(rng.integers(2**62)))
        indices = {SELF: LEARNER} | {spec: len(pool.models) + i for i, spec in enumerate(self._fixed)}
        if pool.models:  # One snapshot a rollout keeps the number of networks in play small.
            indices[POOL] = pool.choose(rng)
        self._candidates = np.array([indices[spec] for spec in self._specs])
        self._results = [Results(*[self.seats[:0]] * 3)]

    def movers(self, player: Array) -> Array:
        """Who moves in each game, given the seat to move."""
        return self.seats[self._rows, player]

    def finish(self, games: Array, returns: Array, scores: Array) -> None:
        """Note how the listed games ended, and seat the next ones."""
        self._results.append(Results(self.seats[games], returns, scores))
        self._seat(games)

    def results(self) -> Results:
        """The games that have ended since the rollout started."""
        return Results(*map(np.concatenate, zip(*self._results, strict=True)))

    def _seat(self, games: Array) -> None:
        rng, players = self._rng, self.seats.shape[1]
        draws = self._thresholds.searchsorted(rng.random((len(games), players)), side="right")
        self.seats[games] = self._candidates[draws]
        if self._same_opponents:
            alike = games[rng.random(len(games)) < self._same_opponents]
            self.seats[alike] = self.seats[alike, :1]
        self.seats[games, rng.integers(players, size=len(games))] = LEARNER
