"""One training run, from its folder to its final checkpoint.

A save writes the logs, then the resume state, then the checkpoints that hold the same weights. Wherever a
kill falls, the logs can be cut back to the state, and no checkpoint is ahead of it.
"""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.logger import Logger

from cabriola.agents import load_agent
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.checkpoint import checkpoint_facts, save_checkpoint
from cabriola.agents.networks.locations import BEST, FINAL, RESUME_STATE, periodic_checkpoint
from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.training.config import TrainConfig
from cabriola.training.config.paths import with_paths
from cabriola.training.evaluation.match import evaluate
from cabriola.training.reports.progress import progress_bar
from cabriola.training.run.folder import RunFolder
from cabriola.training.run.interrupts import Interrupted, held_signals
from cabriola.training.run.logs import CsvLog, open_logger
from cabriola.training.run.preflight import check_before_training
from cabriola.training.run.resume import Notes, ResumeState, read_resume_state, save_resume_state
from cabriola.training.selfplay.learner import EVALUATION, SelfPlayPPO

_FRESH_START = "To go on from one of its checkpoints, give that as init_from to a run in a new folder"


def run_training(config: TrainConfig, folder: RunFolder, callback: Any, progress: bool) -> Path:
    if not _is_finished(config, folder):
        with torch_threads(config.threads):
            check_before_training(config)
            run = _Run(config, folder, callback)
            with held_signals() as signal_received, folder.hold():
                run.train(progress, signal_received)
    return folder.path / FINAL


def _is_finished(config: TrainConfig, folder: RunFolder) -> bool:
    """A run may end past its `total_steps`, so that number is held against the plan, not the steps done."""
    if config.total_steps < folder.planned_steps:
        return False
    try:
        return checkpoint_facts(folder.path / FINAL)["steps"] >= config.total_steps
    except (FileNotFoundError, ValueError):  # The resume state can write it again.
        return False


def _saved_state(config: TrainConfig, folder: RunFolder) -> ResumeState | None:
    path = folder.path / RESUME_STATE
    if not path.exists():
        if folder.has_checkpoints():
            raise ValueError(f"{path} is missing, so the run cannot carry on. {_FRESH_START}")
        return None
    try:
        state = read_resume_state(path, folder.run_id, config.load_game().encoding_version)
    except ValueError as error:
        raise ValueError(f"{error}. {_FRESH_START}") from None
    if config.total_steps < min(state.steps, folder.planned_steps):
        raise ValueError(
            f"total_steps is {config.total_steps:,}, "
            f"but the run in {folder.path} has done {state.steps:,} steps"
        )
    return state


class _Run:
    def __init__(self, config: TrainConfig, folder: RunFolder, callback: Any) -> None:
        self.config, self.folder = config, folder
        self.model = SelfPlayPPO(config)
        self.model.set_logger(Logger(None, []))  # Otherwise SB3 makes a log folder of its own.
        self.user_callback = callback
        specs, game = config.evaluation.opponents or [], self.model.batch.game
        short = with_paths(
            config, game, lambda key, spec, path: "/".join(Path(path).with_suffix("").parts[-2:])
        )
        names = _distinct(short.evaluation.opponents or [])
        self.yardsticks = {name: load_agent(spec, game) for name, spec in zip(names, specs, strict=True)}
        self.notes = Notes()
        self.latest_results = ""

    def train(self, progress: bool, signal_received: Callable[[], int | None]) -> None:
        config, model, folder = self.config, self.model, self.folder
        callback = model.begin(self.user_callback)
        if state := _saved_state(config, folder):
            self.notes = state.restore(model)
        self.table = CsvLog(folder.path, model.num_timesteps)

        folder.describe()  # The first write: nothing is refused from here on.
        self._write_checkpoints()
        model.set_logger(open_logger(folder.path, model.num_timesteps, self.table))
        with (
            contextlib.closing(model.logger),
            progress_bar(config.game, config.total_steps, progress) as show,
        ):
            callback.on_training_start({"self": model, "total_timesteps": config.total_steps}, {})
            if self._finished():  # total_steps came down to the steps done.
                self._save([FINAL])
            carry_on = True
            while carry_on and not self._finished():
                show(model.num_timesteps, self.latest_results)
                carry_on, checkpoints = self._iterate(callback)
                if not carry_on or self._finished():
                    checkpoints.append(FINAL)
                carry_on = carry_on and not signal_received()
                if checkpoints or not carry_on:
                    self._save(checkpoints)
            show(model.num_timesteps, self.latest_results)
            callback.on_training_end()
        if number := signal_received():
            raise Interrupted(
                f"stopped and saved at step {model.num_timesteps:,} in {folder.path}; "
                "to carry on, run the same command with --resume",
                number,
            )

    def _finished(self) -> bool:
        return self.model.num_timesteps >= self.config.total_steps

    def _iterate(self, callback: Any) -> tuple[bool, list[str]]:
        """Return whether the callbacks want more, and the checkpoints that have come due."""
        config, model = self.config, self.model
        before, started = model.num_timesteps, time.perf_counter()
        carry_on = model.iterate(callback)
        self._check_finite()
        seconds = time.perf_counter() - started
        self.notes.seconds += seconds
        model.logger.record("time/fps", round((model.num_timesteps - before) / seconds))
        model.logger.record("time/training_seconds", round(self.notes.seconds, 2))

        def due(every: int) -> bool:
            return model.num_timesteps // every > before // every

        checkpoints = []
        if model.lineup.pool.agents and due(config.pool.every):
            model.lineup.pool.add_snapshot()
        if self.yardsticks and (self._finished() or due(config.evaluation.every)):
            win_share = self._evaluate()
            if win_share >= self.notes.best_win_share:
                self.notes.best_win_share = win_share
                checkpoints.append(BEST)
        if due(config.checkpoint_every):
            checkpoints.append(periodic_checkpoint(model.num_timesteps))
        model.logger.dump(model.num_timesteps)
        return carry_on, checkpoints

    def _check_finite(self) -> None:
        """Finite weights can be large enough to overflow, so try them on a few positions too."""
        model, seen = self.model, self.model.batch.current
        moments = [moment for state in model.policy.optimizer.state.values() for moment in state.values()]
        outputs = model.network.judge(model.network.list_moves(seen.observation[:16], seen.action_mask[:16]))
        if not (
            math.isfinite(model.logger.name_to_value.get("train/loss", 0))
            and all(tensor.isfinite().all() for tensor in (*model.network.parameters(), *moments))
            and all(np.isfinite(output).all() for output in outputs)
        ):
            raise FloatingPointError(
                f"the loss is not finite at step {model.num_timesteps:,}, so the run stopped without saving. "
                f"What {self.folder.path} held before is intact; try a lower ppo.learning_rate"
            )

    def _evaluate(self) -> float:
        """The mean win share. Every evaluation of a run plays the same deals, to make them comparable."""
        model, game, seed = self.model, self.model.batch.game, self.model.seed_for(EVALUATION)
        shares = {}
        for name, opponent in self.yardsticks.items():
            opponent.reseed(seed)
            table = [NetworkAgent(game, model.network, seed + 1), *[opponent] * (game.num_players() - 1)]
            result = evaluate(game, table, self.config.evaluation.games, seed).agents[0]
            model.logger.record(f"eval/win_share/{name}", result.win_share)
            model.logger.record(f"eval/mean_score/{name}", result.mean_score)
            shares[name] = result.win_share
        self.latest_results = ", ".join(f"{share:.0%} v {name}" for name, share in shares.items())
        return float(np.mean(list(shares.values())))

    def _save(self, checkpoints: list[str]) -> None:
        self.table.flush()
        self.notes.checkpoints = checkpoints
        save_resume_state(self.folder.path / RESUME_STATE, self.model, self.notes, self.folder.run_id)
        self._write_checkpoints()

    def _write_checkpoints(self) -> None:
        """The final one goes last, because it marks the run as finished."""
        model, folder = self.model, self.folder
        for name in (periodic_checkpoint(model.num_timesteps), BEST, FINAL):
            if name in self.notes.checkpoints:
                save_checkpoint(
                    folder.path / name, model.network, folder.portable_config, model.num_timesteps
                )


def _distinct(names: Sequence[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name}#{i + 1}" for i, name in enumerate(names)]
