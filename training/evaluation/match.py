"""One agent a seat, over many deals."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cabriola.agents import load_agent
from cabriola.agents.loading import AgentSpec
from cabriola.envs import Game
from cabriola.envs.checks import whole_number
from cabriola.envs.registry import as_game
from cabriola.envs.rng import spread_seed
from cabriola.training.evaluation.games import play_games, rotations, win_shares
from cabriola.training.evaluation.intervals import win_share_interval
from cabriola.training.progress import progress_bar

MAX_MATCH_GAMES = 10_000_000

_DEALS_AT_ONCE = 256
_AGENT_SEEDS = 1


@dataclasses.dataclass(frozen=True)
class AgentResult:
    name: str
    win_share: float
    ci95: tuple[float, float]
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
        fields = dataclasses.asdict(self)
        return {
            "version": 1,
            **fields,
            "agents": [{**agent, "ci95": list(agent["ci95"])} for agent in fields["agents"]],
        }


def evaluate(
    game: Game | str, agents: Sequence[AgentSpec], games: int = 1000, seed: int = 0, *, progress: bool = False
) -> MatchResult:
    """Play each deal once for every rotation of the seats. `games` is rounded up to whole deals.

    A game given by name gets as many players as there are agents.
    """
    if isinstance(agents, str) or not isinstance(agents, Sequence):
        raise ValueError("agents must be a list with one agent a seat")
    game = as_game(game) if isinstance(game, Game) else as_game(game, players=len(agents))
    players = game.num_players()
    if len(agents) != players:
        raise ValueError(f"{game!r} needs {players} agents, one a seat, not {len(agents)}")
    deals = spread_seed(seed, -(-whole_number("games", games, 1, MAX_MATCH_GAMES) // players))
    seeds = spread_seed(seed, players, _AGENT_SEEDS)
    loaded = [load_agent(spec, game, int(own_seed)) for spec, own_seed in zip(agents, seeds, strict=True)]

    shares, scores = np.zeros((2, len(deals), players))
    endings: Counter[str] = Counter()
    with progress_bar(game.name, len(deals) * players, progress) as show:
        for first in range(0, len(deals), _DEALS_AT_ONCE):
            some = slice(first, first + _DEALS_AT_ONCE)
            seats = np.tile(rotations(players), (len(deals[some]), 1))
            finals = play_games(game, loaded, np.repeat(deals[some], players), seats)
            shares[some] = _mean_by_agent(win_shares(np.array([state.returns() for state in finals])), seats)
            scores[some] = _mean_by_agent(np.array([state.scores() for state in finals]), seats)
            endings.update(game.ending(state.record[0]) for state in finals)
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
