"""One agent a seat, over many deals."""

import contextlib
import dataclasses
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cabriola.agents import load_agent
from cabriola.agents.loading import AgentSpec
from cabriola.envs import Game
from cabriola.envs.checks import MAX_SEED, whole_number
from cabriola.envs.engine.returns import win_shares
from cabriola.envs.registry import as_game
from cabriola.envs.rng import spread_seed
from cabriola.training.evaluation.games import play_games, rotations
from cabriola.training.evaluation.intervals import Interval, win_share_interval
from cabriola.training.records import GameRecord, record_writer
from cabriola.training.reports.progress import progress_bar
from cabriola.training.reports.tables import Table, as_json, percent_range

MAX_MATCH_GAMES = 10_000_000

_DEALS_AT_ONCE = 256
_AGENT_SEEDS = 1


@dataclasses.dataclass(frozen=True)
class AgentResult:
    name: str
    win_share: float
    ci95: Interval
    mean_score: float


@dataclasses.dataclass(frozen=True)
class MatchResult:
    game: str
    options: dict[str, Any]
    games: int
    seed: int
    agents: list[AgentResult]
    endings: dict[str, int]
    """How many games ended in each way."""

    def to_dict(self) -> dict[str, Any]:
        """What `cabriola evaluate --json` prints."""
        return as_json(self)

    def __str__(self) -> str:
        endings = ", ".join(f"{count:,} {ending}" for ending, count in self.endings.items())
        rows = [
            [str(agent.name), f"{agent.win_share:.1%}", percent_range(agent.ci95), f"{agent.mean_score:.2f}"]
            for agent in self.agents
        ]
        header = ["agent", "win share", "95% interval", "mean score"]
        return Table(f"{self.games:,} games of {self.game}: {endings}", header, rows).text()


def evaluate(
    game: Game | str,
    agents: Sequence[AgentSpec],
    games: int = 1000,
    seed: int = 0,
    *,
    record: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> MatchResult:
    """Play each deal once for every rotation of the seats. `games` is rounded up to whole deals.

    A game given by name gets as many players as there are agents. `record` is a file for every game's moves.
    """
    if isinstance(agents, str) or not isinstance(agents, Sequence):
        raise ValueError("agents must be a list with one agent a seat")
    game = as_game(game) if isinstance(game, Game) else as_game(game, players=len(agents))
    players = game.num_players()
    if len(agents) != players:
        raise ValueError(f"{game!r} needs {players} agents, one a seat, not {len(agents)}")
    seed = whole_number("seed", seed, 0, MAX_SEED)
    deals = spread_seed(seed, -(-whole_number("games", games, 1, MAX_MATCH_GAMES) // players))
    seeds = spread_seed(seed, players, _AGENT_SEEDS)
    loaded = [load_agent(spec, game, int(own_seed)) for spec, own_seed in zip(agents, seeds, strict=True)]

    shares, scores = np.zeros((2, len(deals), players))
    endings: Counter[str] = Counter()
    with (
        contextlib.nullcontext() if record is None else record_writer(record) as write,
        progress_bar(game.name, len(deals) * players, progress) as show,
    ):
        for first in range(0, len(deals), _DEALS_AT_ONCE):
            some = slice(first, first + _DEALS_AT_ONCE)
            seats = np.tile(rotations(players), (len(deals[some]), 1))
            finals = play_games(game, loaded, np.repeat(deals[some], players), seats)
            shares[some] = _mean_by_agent(win_shares(np.array([state.returns() for state in finals])), seats)
            scores[some] = _mean_by_agent(np.array([state.scores() for state in finals]), seats)
            endings.update(game.ending(state.record[0]) for state in finals)
            if write is not None:
                for state, seated in zip(finals, seats, strict=True):
                    write(GameRecord(state, [str(loaded[index].name) for index in seated]))
            show(endings.total())

    results = [
        AgentResult(
            agent.name,
            float(shares[:, i].mean()),
            win_share_interval(shares[:, i]),
            float(scores[:, i].mean()),
        )
        for i, agent in enumerate(loaded)
    ]
    return MatchResult(
        game.name, game.get_parameters(), endings.total(), seed, results, dict(sorted(endings.items()))
    )


def _mean_by_agent(by_seat: np.ndarray, seats: np.ndarray) -> np.ndarray:
    """From one row a game and one column a seat, to one row a deal and one column an agent."""
    players = seats.shape[1]
    return (
        np.take_along_axis(by_seat, seats.argsort(axis=1), axis=1).reshape(-1, players, players).mean(axis=1)
    )
