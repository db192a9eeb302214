"""A run's matches against its `evaluation.opponents`, and how they rank its checkpoints."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from stable_baselines3.common.logger import Logger

from cabriola.agents import Agent
from cabriola.agents.fairness import seeing_hidden_cards
from cabriola.envs import Game
from cabriola.training.config import TrainConfig
from cabriola.training.evaluation.match import play_match

_TELLING_SHARE = 0.2
"""Below this part of a fair win share, the few wins are mostly luck."""


class Standing(NamedTuple):
    """How good a checkpoint is. Of two, the greater is the better."""

    result: float
    """A win share, or a mean return in a game that pays its own."""
    margin: float = 0.0
    """Its mean score less the opponent's, which ranks checkpoints that hardly ever win."""


class Evaluations:
    """Plays the same deals each time, those of `seed`."""

    def __init__(self, config: TrainConfig, game: Game, seed: int) -> None:
        self._settings, self._game, self._seed = config.evaluation, game, seed
        refs = [config.agents[spec] for spec in config.evaluation.opponents or []]
        self.names = _distinct([ref.spelt(_short_path) for ref in refs])
        """What the logs call the opponents."""
        self._opponents = [ref.load(game) for ref in refs]
        titles = [ref.spelt(_short_path, pinned=True) for ref in refs]
        seeing = seeing_hidden_cards(game, titles, self._opponents)
        self._titles = [f"{title} (sees hidden cards)" if title in seeing else title for title in titles]
        self.summary = ""
        """The latest results that count for `best`, for the progress bar."""

    def measure(self, agent: Agent, logger: Logger) -> Standing:
        """Play `agent` against each opponent, and log the results."""
        game, players, standings = self._game, self._game.num_players(), []
        for name, opponent in zip(self.names, self._opponents, strict=True):
            table = [agent, *[opponent] * (players - 1)]
            own, *others = play_match(game, table, self._settings.games, self._seed).agents
            for metric in ("win_share", "mean_score", "mean_return"):
                logger.record(f"eval/{metric}/{name}", getattr(own, metric))
            margin = own.mean_score - float(np.mean([other.mean_score for other in others]))
            standings.append(Standing(own.mean_return if game.pays_own_returns else own.win_share, margin))

        if self._settings.best_by == "mean":
            self.summary = ", ".join(map(self._describe, self._titles, standings))
            return Standing(float(np.mean([each.result for each in standings])))
        result, margin = standings[-1]
        self.summary = self._describe(self._titles[-1], standings[-1])
        if game.pays_own_returns:
            return Standing(result)
        self.summary += f", {margin:+.1f} points"
        return Standing(max(result, _TELLING_SHARE / players), margin)

    def _describe(self, title: str, standing: Standing) -> str:
        style = "+.2f" if self._game.pays_own_returns else ".0%"
        return f"{standing.result:{style}} v {title}"


def _short_path(path: Path) -> str:
    return "/".join(path.with_suffix("").parts[-2:])


def _distinct(names: list[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name}#{i + 1}" for i, name in enumerate(names)]
