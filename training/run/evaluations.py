"""A run's matches against its `evaluation.opponents`, and how they rank its checkpoints."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from stable_baselines3.common.logger import Logger

from cabriola.agents import Agent, load_agent
from cabriola.envs import Game
from cabriola.training.config import TrainConfig
from cabriola.training.config.paths import pinned, with_paths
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
    """Plays the same deals each time, those of `seed`. `generation` is what `ppo` means in the run."""

    def __init__(self, config: TrainConfig, game: Game, seed: int, generation: str) -> None:
        self._settings, self._game, self._seed, self._generation = config.evaluation, game, seed, generation
        short = with_paths(
            config, game, lambda key, spec, path: "/".join(Path(path).with_suffix("").parts[-2:])
        )
        self.names = _distinct(short.evaluation.opponents or [])
        """What the logs call the opponents."""
        self._opponents = [load_agent(spec, game) for spec in config.evaluation.opponents or []]
        self.summary = ""
        """The latest results that count for `best`, for the progress bar."""

    def measure(self, agent: Agent, logger: Logger) -> Standing:
        """Play `agent` against each opponent, and log the results."""
        game, players, standings = self._game, self._game.num_players(), {}
        for name, opponent in zip(self.names, self._opponents, strict=True):
            table = [agent, *[opponent] * (players - 1)]
            own, *others = play_match(game, table, self._settings.games, self._seed).agents
            for metric in ("win_share", "mean_score", "mean_return"):
                logger.record(f"eval/{metric}/{name}", getattr(own, metric))
            margin = own.mean_score - float(np.mean([other.mean_score for other in others]))
            standings[name] = Standing(own.mean_return if game.pays_own_returns else own.win_share, margin)

        if self._settings.best_by == "mean":
            self.summary = ", ".join(self._describe(name, each.result) for name, each in standings.items())
            return Standing(float(np.mean([each.result for each in standings.values()])))
        name, (result, margin) = standings.popitem()
        self.summary = self._describe(name, result)
        if game.pays_own_returns:
            return Standing(result)
        self.summary += f", {margin:+.1f} points"
        return Standing(max(result, _TELLING_SHARE / players), margin)

    def _describe(self, name: str, result: float) -> str:
        style = "+.2f" if self._game.pays_own_returns else ".0%"
        return f"{result:{style}} v {pinned(name, self._generation)}"


def _distinct(names: list[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name}#{i + 1}" for i, name in enumerate(names)]
