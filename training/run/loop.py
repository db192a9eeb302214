"""The loop of a training run: iterate, evaluate, log and save, until it is finished or asked to stop."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.locations import BEST, FINAL, periodic_checkpoint
from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.agents.shipped import GENERATIONS
from cabriola.envs.jit.cache import seconds_compiling
from cabriola.storage.signals import Interrupted, held_signals
from cabriola.training.config.model import MAX_STEPS
from cabriola.training.distributed.launcher import Launcher
from cabriola.training.reports.progress import progress_bar
from cabriola.training.run.evaluations import Evaluations, Standing
from cabriola.training.run.folder import RunFolder
from cabriola.training.run.health import check_finite, check_has_learned, noting_any_update
from cabriola.training.run.logs import CsvLog, check_outputs, open_logger
from cabriola.training.run.preflight import check_before_training
from cabriola.training.run.saving import Saver
from cabriola.training.selfplay.generators import borrowed_generators
from cabriola.training.selfplay.trainer import EVALUATION, Trainer


def run_training(
    folder: RunFolder, launcher: Launcher, callback: Any, log_outputs: Sequence[Any], progress: bool
) -> None:
    """Train the run in a folder that has been checked. The last three arguments are those of `train`."""
    config = folder.config
    check_outputs(log_outputs)
    with borrowed_generators(config), torch_threads(config.threads):
        if folder.is_finished():
            launcher.stop()
            return
        check_before_training(config)
        loop = Loop(folder, launcher.trainer(config, folder.generation))
        with held_signals() as own_signal, folder.hold():
            number = loop.run(
                callback, log_outputs, progress, lambda: own_signal() or launcher.relayed_signal
            )
            launcher.stop()
    if number:
        raise Interrupted(
            f"stopped and saved at step {loop.learner.num_timesteps:,} in {folder.path}; "
            "to carry on, run the same command with --resume",
            number,
        )


def _clock() -> float:
    """It stands still while kernels compile, so that a first run's minutes buy as much as any other's."""
    return time.perf_counter() - seconds_compiling()


class Loop:
    """Drives a trainer to the end of the config's budget, from the folder's latest save if it has one."""

    def __init__(self, folder: RunFolder, trainer: Trainer) -> None:
        self.config, self.folder, self.trainer, self.learner = folder.config, folder, trainer, trainer.learner
        self.evaluations = Evaluations(self.config, trainer.agent_network.game, trainer.seed_for(EVALUATION))
        self.saver = Saver(folder, trainer)
        self._names_ppo = self.saver.stored_config != self.config.stored()

    def run(
        self, callback: Any, log_outputs: Sequence[Any], progress: bool, stop_signal: Callable[[], int | None]
    ) -> int | None:
        """Train until the end, or until `stop_signal()` gives a signal's number, which is returned."""
        config, learner, saver, path = self.config, self.learner, self.saver, self.folder.path
        callback = learner.attach(callback)
        saver.restore()
        self.evaluations.names = saver.stats.opponents = saver.stats.opponents or self.evaluations.names
        table = CsvLog(path, learner.num_timesteps)

        saver.prepare_folder()  # The first write: nothing is refused from here on.
        logger = open_logger(
            path, learner.num_timesteps, table, log_outputs, current_step=lambda: learner.num_timesteps
        )
        learner.set_logger(logger)
        title = config.game if config.minutes is None else f"{config.game}, seconds"
        with (
            contextlib.closing(logger),
            progress_bar(title, math.ceil(config.budget.amount), progress) as show,
        ):
            steps = config.total_steps or MAX_STEPS
            callback.on_training_start({"self": learner, "total_timesteps": steps}, {})
            if self.trainer.is_finished:  # The budget came down to what was spent.
                saver.save(table, [FINAL])
            carry_on = True
            while carry_on and not self.trainer.is_finished:
                show(math.ceil(self.trainer.spent), self.evaluations.summary)
                before = learner.num_timesteps
                carry_on = self._iterate(callback)
                checkpoints = self._checkpoints_due(before, is_last=not carry_on or self.trainer.is_finished)
                logger.dump(learner.num_timesteps)
                carry_on = carry_on and not stop_signal()
                if checkpoints or not carry_on:
                    saver.save(table, checkpoints)
            show(math.ceil(self.trainer.spent), self.evaluations.summary)
            callback.on_training_end()
        return stop_signal()

    def _iterate(self, callback: BaseCallback) -> bool:
        """One iteration, checked and timed. Return whether the callbacks want more."""
        learner, stats = self.learner, self.saver.stats
        before, started = learner.num_timesteps, _clock()
        with noting_any_update(learner, stats):
            carry_on = self.trainer.iterate(callback)
        check_finite(self.trainer, self.folder.path)
        seconds = _clock() - started
        stats.seconds = self.trainer.seconds = stats.seconds + seconds
        learner.logger.record("time/fps", round((learner.num_timesteps - before) / seconds))
        learner.logger.record("time/training_seconds", round(stats.seconds, 2))
        if self._names_ppo:
            learner.logger.record("run/ppo_generation", GENERATIONS.index(self.folder.generation))
        return carry_on

    def _checkpoints_due(self, before: int, is_last: bool) -> list[str]:
        """Those that have come due since step `before`. An evaluation, if one is due, decides on the best."""
        steps, stats, checkpoints = self.learner.num_timesteps, self.saver.stats, []

        def due(every: int) -> bool:
            return steps // every > before // every

        if is_last:
            check_has_learned(stats, steps)
            checkpoints.append(FINAL)
        if due(self.config.checkpoint_every):
            checkpoints.append(periodic_checkpoint(steps))
        if self.evaluations.names and (is_last or due(self.config.evaluation.every)):
            standing = self._evaluate()
            if stats.best_win_share is None or standing >= (stats.best_win_share, stats.best_margin):
                stats.best_win_share, stats.best_margin = standing
                checkpoints.append(BEST)
        return checkpoints

    def _evaluate(self) -> Standing:
        network = self.trainer.agent_network
        return self.evaluations.measure(NetworkAgent(network.game, network.for_play()), self.learner.logger)
