"""The section that runs the quick recipes. One run gives the rate, the time to `greedy` and the memory."""

import bisect
import math
import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import stock
from stable_baselines3.common.callbacks import BaseCallback
from tables import Row, Tables
from timing import CASES, TITLES, case, comparison, in_new_process, scaled

from cabriola.agents.networks.checkpoint import write_checkpoint
from cabriola.agents.refs import AgentSpec
from cabriola.envs import Game
from cabriola.training import evaluate, train
from cabriola.training.config.loading import load_config
from cabriola.training.selfplay import Learner

_CUT_OFF_SECONDS = 30
_MATCH_GAMES = 400


class Moment(NamedTuple):
    seconds: float
    steps: int
    peak_mb: float
    checkpoint: Path


class Stopwatch(BaseCallback):
    """Keeps the weights after every update. Its clock stands still while it saves them."""

    model: Learner

    def __init__(self, folder: Path, limit: float) -> None:
        super().__init__()
        self.folder, self.limit = folder, limit
        self.moments: list[Moment] = []

    def _on_training_start(self) -> None:
        self._zero = time.perf_counter()

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps:
            self._note()

    def _on_step(self) -> bool:
        return time.perf_counter() - self._zero < self.limit

    def _on_training_end(self) -> None:
        self._note()

    def _note(self) -> None:
        now, steps = time.perf_counter(), self.model.num_timesteps
        path = self.folder / f"{steps}.safetensors"
        self.moments.append(Moment(now - self._zero, steps, _peak_mb(), path))
        write_checkpoint(path, self.model.network, {"seed": 0}, steps)
        self._zero += time.perf_counter() - now


def learning(effort: float) -> Tables:
    """The quick recipes against stock `MaskablePPO`."""
    in_new_process(_compile)
    results = [in_new_process(_measure, name, players, effort) for name, players in CASES]
    return {table: [rows[table] for rows in results] for table in results[0]}


def _compile() -> None:
    for name in TITLES:
        with tempfile.TemporaryDirectory() as folder:
            train(f"{name}-quick", folder, overrides={"total_steps": 1, "evaluation.games": 2})


def _measure(name: str, players: int, effort: float) -> dict[str, Row]:
    recipe = f"{name}-quick"
    config = load_config(recipe, {"players": players})[0]
    game, games = config.load_game(), scaled(_MATCH_GAMES, effort)
    # The recipes are made for two players, and only those runs go to their end.
    limit = math.inf if players == 2 and effort >= 1 else _CUT_OFF_SECONDS * effort
    with tempfile.TemporaryDirectory() as folder:
        watch = Stopwatch(Path(folder), limit)
        train(recipe, Path(folder, "run"), overrides={"players": players}, callback=watch)
        peer_rate, peer_threads = stock.connect_four_rate(config.ppo.n_epochs, effort)
        level = _first_level(watch.moments, game, games)
        end = watch.moments[-1]
        compared = level or end
        our_share = _win_share(compared.checkpoint, game, games, seed=1)
    peer = stock.trained_for(min(compared.seconds, limit), game, peer_threads, effort)

    first_tenth = [moment for moment in watch.moments if 10 * moment.steps <= end.steps]
    early = first_tenth[-1] if first_tenth else watch.moments[0]
    rows: dict[str, Row] = {
        "train": {"Epochs": config.ppo.n_epochs}
        | comparison(end.steps / end.seconds, "`MaskablePPO`, `connect_four`", peer_rate),
        "level": {
            "Seconds": level.seconds if level else f"over {end.seconds:.0f}",
            "Steps": compared.steps,
            "Our win share, %": 100 * our_share,
            "Stock's win share, %": 100 * _win_share(peer, game, games, seed=1),
        },
        "memory": {
            "Early steps": early.steps,
            "Early peak, MB": early.peak_mb,
            "All steps": end.steps,
            "Final peak, MB": end.peak_mb,
        },
    }
    return {table: case(name, players) | row for table, row in rows.items()}


def _first_level(moments: list[Moment], game: Game, games: int) -> Moment | None:
    """Bisection takes it that the agent only improves, and saves most of the matches."""

    def is_level(moment: Moment) -> bool:
        return _win_share(moment.checkpoint, game, games, seed=0) >= 1 / game.num_players()

    index = bisect.bisect_left(moments, True, key=is_level)
    return moments[index] if index < len(moments) else None


def _win_share(agent: AgentSpec, game: Game, games: int, seed: int) -> float:
    return evaluate(game, [agent, *["greedy"] * (game.num_players() - 1)], games, seed).agents[0].win_share


def _peak_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
