"""Playing given deals to the end, with given agents in the seats."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cabriola.agents import Agent
from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.agents.seating import NOBODY, ask_agents
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.jit import Array
from cabriola.envs.rng import spread_seed
from cabriola.training.records import GameRecord, read_record
from cabriola.training.records.starts import Starts

HELD_OUT = (301,)
"""The stream of a seed's deals that nothing trains on. The stream `()` is that of `BatchEnv(seed=seed)`."""

_FINISHED = "cabriola_finished_games"


class Roster(NamedTuple):
    """What records call each of some agents, and by name the generation behind the shipped ones."""

    names: Sequence[str]
    shipped: Mapping[str, str]

    def record(self, state: State, seats: Array) -> GameRecord:
        """The record of a game. `seats` has the index of the agent in each seat."""
        return GameRecord(state, [str(self.names[index]) for index in seats], shipped=self.shipped)


class Deals(NamedTuple):
    """The seed of each deal, and with `starts` the start of each."""

    seeds: Array
    starts: Starts | None = None

    @classmethod
    def for_games(
        cls, games: int, each: int, seed: int, stream: Sequence[int], starts: Starts | None
    ) -> "Deals":
        """Enough deals for `games`, at `each` games a deal, with every start used equally often."""
        count = -(-games // each)
        if starts is None:
            return cls(spread_seed(seed, count, *stream))
        count = -(-count // len(starts)) * len(starts)
        return cls(spread_seed(seed, count, *stream), starts)

    def part(self, first: int, most: int) -> "Deals":
        """Up to `most` deals, from the index `first` on."""
        seeds = self.seeds[first : first + most]
        return Deals(seeds, self.starts and self.starts.in_turn(first, len(seeds)))

    def dealt(self, game: Game, times: int) -> BatchEnv:
        """A batch in which each deal fills so many rows."""
        batch, states = BatchEnv(game, len(self.seeds) * times, copy=False), None
        if self.starts is not None:
            positions = map(self.starts.position, range(len(self.seeds)), self.seeds.tolist())
            states = [state for state in positions for _ in range(times)]
        batch.reset(np.repeat(self.seeds, times), states=states)
        return batch


def play_games(
    game: Game, agents: Sequence[Agent], deals: Deals, seats: Array, recorded_as: Roster | None = None
) -> list[State]:
    """Play each of `deals` in as many games as `seats` has rows for it, and return the final states.

    `seats` has a row for each game, with the index into `agents` of the agent in each seat. With
    `recorded_as`, an error carries the finished games to `finished_before`, also out of a worker process.
    """
    batch = deals.dealt(game, len(seats) // len(deals.seeds))
    step, playing, rows = batch.current, np.ones(len(seats), np.bool_), np.arange(len(seats))
    # With more, results depend on the number of cores, and the threads wait on each other on a busy machine.
    with torch_threads(1):
        try:
            while playing.any():
                movers = np.where(playing, seats[rows, step.player], NOBODY)
                step = batch.step(ask_agents(batch, agents, movers), where=playing)
                playing &= ~step.done
        except Exception as error:
            if recorded_as is not None:
                vars(error)[_FINISHED] = [
                    recorded_as.record(batch.state(row, final=True), seats[row]) for row in rows[~playing]
                ]
            raise
    return [batch.state(row, final=True) for row in range(len(seats))]


def finished_before(error: Exception) -> list[GameRecord]:
    """Take from `error` the games that `play_games` had finished when it was raised."""
    return vars(error).pop(_FINISHED, [])


def seems_recorded(path: Path, game: Game, names: Sequence[str], deals: Deals, games: int) -> bool:
    """Whether `path` holds so many `games`, and the first has the first deal and `names` in its seats."""
    with contextlib.suppress(ValueError, OSError):
        if path.is_file() and (first := read_record(path)).state.game == game:
            dealt = deals.part(0, 1).dealt(game, 1).state(0).history()
            if list(first.agents) == list(names) and first.state.history()[: len(dealt)] == dealt:
                with path.open("rb") as file:
                    return sum(1 for _ in file) == games
    return False


def rotations(players: int) -> Array:
    """The seatings of one deal, a row a game, in which each of `players` agents sits in every seat once."""
    return (np.arange(players) - np.arange(players)[:, None]) % players
