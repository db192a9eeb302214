"""One training run, from its folder to its final checkpoint.

A save writes the logs, then the resume state, then the checkpoints that hold the same weights. Wherever a
kill falls, the logs can be cut back to the state, and no checkpoint is ahead of it.
"""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch.nn.utils import parameters_to_vector

from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.checkpoint import checkpoint_header, write_checkpoint
from cabriola.agents.networks.locations import BEST, FINAL, RESUME_STATE, periodic_checkpoint
from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.agents.shipped import GENERATIONS
from cabriola.training.config import TrainConfig
from cabriola.training.reports.progress import progress_bar
from cabriola.training.run.evaluations import Evaluations, Standing
from cabriola.training.run.folder import RunFolder
from cabriola.training.run.interrupts import Interrupted, LostWorkerError, held_signals
from cabriola.training.run.launch import LocalWorkers, is_launched_from_outside
from cabriola.training.run.logs import CsvLog, check_outputs, open_logger
from cabriola.training.run.preflight import check_before_training
from cabriola.training.run.resume import Notes, ResumeState, read_resume_state, save_resume_state
from cabriola.training.run.team import Order, follow, give, joined
from cabriola.training.selfplay.generators import borrowed_generators
from cabriola.training.selfplay.trainer import EVALUATION, Trainer
from cabriola.training.selfplay.workers import Workers

_FRESH_START = "To go on from one of its checkpoints, give that as init_from to a run in a new folder"
_SECONDS_TO_DIE = 5


class Watchers(NamedTuple):
    """The arguments of `train` that look on at a run."""

    callback: Any
    log_outputs: Sequence[Any]
    progress: bool


def run_training(
    config: TrainConfig, folder: RunFolder, watchers: Watchers, local: LocalWorkers | None
) -> None:
    """Do this process's part of the run. `local` holds the workers that it has started, if any."""
    check_outputs(watchers.log_outputs)
    with borrowed_generators(config), contextlib.ExitStack() as stack:
        workers = Workers()
        if is_launched_from_outside(config):  # Join first, so that the others hear of a refusal.
            workers = stack.enter_context(joined(config))
            if workers.rank == 0:
                folder.check()
                config = _as_worker_0_has_it(folder, workers)
        try:
            if workers.rank:
                return follow(_as_worker_0_has_it(folder, workers), workers)
            if not _is_finished(config, folder):
                stack.enter_context(torch_threads(config.threads))
                check_before_training(config)
                if local is not None:
                    local.wait_until_ready()
                    workers = stack.enter_context(joined(config, local.folder))
                run = _Run(config, folder, workers)
                with held_signals() as signal_received, folder.hold():
                    run.train(watchers, signal_received)
            give(Order.STOP, workers)
        except LostWorkerError as error:
            cause = (local and local.failure(_SECONDS_TO_DIE)) or error
            raise ChildProcessError(
                f"{cause}, so the run stopped; --resume carries on from its latest save"
            ) from error
    return None


def _as_worker_0_has_it(folder: RunFolder, workers: Workers) -> TrainConfig:
    """That worker alone has read the folder, whose run may have begun with another default and `ppo`."""
    own = f"{folder.config.reward} {folder.generation}"
    reward, generation = workers.gather_bytes(own.encode())[0].decode().split()
    return folder.config.model_copy(update={"reward": reward}).under(generation)


def _is_finished(config: TrainConfig, folder: RunFolder) -> bool:
    """A run may end past its `total_steps`, so that number is held against the plan, not the steps done."""
    if config.total_steps < folder.planned_steps:
        return False
    return _steps_in(folder.path / FINAL) >= config.total_steps


def _steps_in(checkpoint: Path) -> int:
    try:
        return checkpoint_header(checkpoint)["steps"]
    except (FileNotFoundError, ValueError):  # The resume state can write it again.
        return -1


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
    def __init__(self, config: TrainConfig, folder: RunFolder, workers: Workers) -> None:
        self.config, self.folder, self.workers = config, folder, workers
        self.trainer = Trainer(config, workers)
        self.learner, self.game = self.trainer.learner, self.trainer.agent_network.game
        self.evaluations = Evaluations(config, self.game, self.trainer.seed_for(EVALUATION))
        self.stored_config = config.stored(pinned=True)
        self._names_ppo = self.stored_config != config.stored()
        self.notes = Notes(has_learned=False, opponents=self.evaluations.names)
        self.relayed_signal: int | None = None

    def train(self, watchers: Watchers, own_signal: Callable[[], int | None]) -> None:
        config, learner, folder = self.config, self.learner, self.folder
        callback = learner.attach(watchers.callback)
        if state := _saved_state(config, folder):
            self._order(Order.RESTORE)
            self.notes = state.restore(self.trainer)
            self.evaluations.names = self.notes.opponents or self.evaluations.names
        self.table = CsvLog(folder.path, learner.num_timesteps)

        self._prepare_folder()  # The first write: nothing is refused from here on.
        logger = open_logger(
            folder.path,
            learner.num_timesteps,
            self.table,
            watchers.log_outputs,
            current_step=lambda: learner.num_timesteps,
        )
        learner.set_logger(logger)
        with (
            contextlib.closing(logger),
            progress_bar(config.game, config.total_steps, watchers.progress) as show,
        ):
            callback.on_training_start({"self": learner, "total_timesteps": config.total_steps}, {})
            if self._finished():  # total_steps came down to the steps done.
                self._save([FINAL])
            carry_on = True
            while carry_on and not self._finished():
                show(learner.num_timesteps, self.evaluations.summary)
                carry_on, checkpoints = self._iterate(callback)
                carry_on = carry_on and not (own_signal() or self.relayed_signal)
                if checkpoints or not carry_on:
                    self._save(checkpoints)
            show(learner.num_timesteps, self.evaluations.summary)
            callback.on_training_end()
        if number := own_signal() or self.relayed_signal:
            give(Order.STOP, self.workers)
            raise Interrupted(
                f"stopped and saved at step {learner.num_timesteps:,} in {folder.path}; "
                "to carry on, run the same command with --resume",
                number,
            )

    def _prepare_folder(self) -> None:
        """Describe the run, and write the checkpoints of its latest save that a kill has kept back."""
        folder, steps, names = self.folder, self.learner.num_timesteps, set(self.notes.checkpoints)
        if not self._finished():
            folder.retire_final()
            if FINAL in names:
                names.add(periodic_checkpoint(steps))
        folder.describe()
        self._write_checkpoints([name for name in names - {FINAL} if _steps_in(folder.path / name) != steps])

    def _order(self, order: Order) -> None:
        self.relayed_signal = give(order, self.workers)[1]

    def _finished(self) -> bool:
        return self.learner.num_timesteps >= self.config.total_steps

    def _iterate(self, callback: Any) -> tuple[bool, list[str]]:
        """Return whether the callbacks want more, and the checkpoints that have come due."""
        config, learner = self.config, self.learner
        self._order(Order.ITERATE)
        before, started = learner.num_timesteps, time.perf_counter()
        weights = None if self.notes.has_learned else parameters_to_vector(learner.network.parameters())
        carry_on = self.trainer.iterate(callback)
        self._check_finite()
        is_last = not carry_on or self._finished()
        if weights is not None:  # A user's learner may have an optimiser of its own.
            unchanged = weights.equal(parameters_to_vector(learner.network.parameters()))
            self.notes.has_learned = bool(learner.optimiser_steps) or not unchanged
        if is_last and not self.notes.has_learned:
            raise ValueError(
                f"the run made no update in its {learner.num_timesteps:,} steps, so it has no final "
                "checkpoint. An update needs two decisions whose outcome is known, and a learner that "
                "changes the weights; try a higher ppo.n_steps or ppo.num_envs"
            )
        seconds = time.perf_counter() - started
        self.notes.seconds += seconds
        learner.logger.record("time/fps", round((learner.num_timesteps - before) / seconds))
        learner.logger.record("time/training_seconds", round(self.notes.seconds, 2))
        if self._names_ppo:
            learner.logger.record("run/ppo_generation", GENERATIONS.index(self.folder.generation))

        def due(every: int) -> bool:
            return learner.num_timesteps // every > before // every

        checkpoints = []
        if self.evaluations.names and (is_last or due(config.evaluation.every)):
            standing, notes = self._evaluate(), self.notes
            if notes.best_win_share is None or standing >= (notes.best_win_share, notes.best_margin):
                notes.best_win_share, notes.best_margin = standing
                checkpoints.append(BEST)
        if due(config.checkpoint_every):
            checkpoints.append(periodic_checkpoint(learner.num_timesteps))
        if is_last:
            checkpoints.append(FINAL)
        learner.logger.dump(learner.num_timesteps)
        return carry_on, checkpoints

    def _check_finite(self) -> None:
        """Finite weights can be large enough to overflow, so try them on a few positions too."""
        learner, seen = self.learner, self.trainer.collectors[0].batch.current
        outputs = learner.network.infer(
            learner.network.list_moves(seen.observation[:16], seen.action_mask[:16])
        )
        if not (
            math.isfinite(learner.logger.name_to_value.get("train/loss", 0))
            and learner.is_finite()
            and all(np.isfinite(output).all() for output in outputs)
        ):
            raise FloatingPointError(
                f"the loss is not finite at step {learner.num_timesteps:,}, "
                "so the run stopped without saving. "
                f"What {self.folder.path} held before is intact; try a lower ppo.learning_rate"
            )

    def _evaluate(self) -> Standing:
        agent = NetworkAgent(self.game, self.trainer.agent_network.for_play())
        return self.evaluations.measure(agent, self.learner.logger)

    def _save(self, checkpoints: list[str]) -> None:
        self.table.flush()
        self.notes.checkpoints = checkpoints
        self._order(Order.SAVE)
        save_resume_state(self.folder.path / RESUME_STATE, self.trainer, self.notes, self.folder.run_id)
        self._write_checkpoints(checkpoints)

    def _write_checkpoints(self, names: list[str]) -> None:
        """The final one goes last, because it marks the run as finished."""
        folder, steps = self.folder, self.learner.num_timesteps
        for name in (periodic_checkpoint(steps), BEST, FINAL):
            if name in names:
                write_checkpoint(folder.path / name, self.trainer.agent_network, self.stored_config, steps)
