"""One training run, from its folder to its final checkpoint."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cabriola.agents import load_agent
from cabriola.agents.checkpoint import save_checkpoint
from cabriola.agents.neural import NetworkAgent
from cabriola.training.config import TrainConfig
from cabriola.training.evaluation.match import evaluate
from cabriola.training.logs import open_logs
from cabriola.training.progress import progress_bar
from cabriola.training.resume import load_resume_state, save_resume_state
from cabriola.training.run_folder import BEST, CHECKPOINTS, FINAL, RESUME_STATE, claim_folder
from cabriola.training.selfplay import EVALUATION, SelfPlayPPO


def run_training(config: TrainConfig, folder: Path, resume: bool, callback: Any, progress: bool) -> Path:
    with _torch_threads(config.threads):
        run = _Run(config, folder)  # Whatever is wrong with the config shows before the folder is touched.
        with claim_folder(folder, config, resume):
            run.train(callback, progress)
    return folder / FINAL


class _Run:
    def __init__(self, config: TrainConfig, folder: Path) -> None:
        self.config, self.folder = config, folder
        self.model = SelfPlayPPO(config)
        self.yardsticks = [
            load_agent(spec, self.model.batch.game) for spec in config.evaluation.opponents or ()
        ]
        self.notes = {"seconds": 0.0, "best_win_share": -1.0}
        self.latest_results = ""

    def train(self, user_callback: Any, progress: bool) -> None:
        config, model = self.config, self.model
        callback = model.begin(user_callback)
        if (self.folder / RESUME_STATE).exists():
            self.notes = load_resume_state(self.folder / RESUME_STATE, model)
        logger, self.table = open_logs(self.folder, model.num_timesteps)
        model.set_logger(logger)
        with contextlib.closing(logger), progress_bar(config.game, config.total_steps, progress) as show:
            callback.on_training_start({"self": model, "total_timesteps": config.total_steps}, {})
            carry_on = True
            while carry_on and model.num_timesteps < config.total_steps:
                carry_on = self._iterate(callback)
                show(model.num_timesteps, self.latest_results)
            self._save_checkpoint(FINAL)
            callback.on_training_end()

    def _iterate(self, callback: Any) -> bool:
        config, model = self.config, self.model
        before, started = model.num_timesteps, time.perf_counter()
        carry_on = model.iterate(callback)
        if not all(weights.isfinite().all() for weights in model.network.parameters()):
            raise FloatingPointError(
                f"the loss is not finite at step {model.num_timesteps:,}; lower ppo.learning_rate"
            )
        seconds = time.perf_counter() - started
        self.notes["seconds"] += seconds
        model.logger.record("time/fps", round((model.num_timesteps - before) / seconds))
        model.logger.record("time/training_seconds", round(self.notes["seconds"], 2))

        def due(every: int) -> bool:
            return model.num_timesteps // every > before // every

        finished = model.num_timesteps >= config.total_steps
        if model.lineup.pool.agents and due(config.pool.every):
            model.lineup.pool.add_snapshot()
        if self.yardsticks and (finished or due(config.evaluation.every)):
            self._evaluate()
        model.logger.dump(model.num_timesteps)
        if due(config.checkpoint_every):
            self._save_checkpoint(f"{CHECKPOINTS}/step_{model.num_timesteps:012d}.safetensors")
        if finished or not carry_on or due(config.checkpoint_every):
            self.table.flush()  # First, so that the log is never behind the state that a resume starts from.
            save_resume_state(self.folder / RESUME_STATE, model, self.notes)
        return carry_on

    def _evaluate(self) -> None:
        """Every evaluation of a run plays the same deals, which makes them easier to compare."""
        model, game, seed = self.model, self.model.batch.game, self.model.seed_for(EVALUATION)
        shares = {}
        for opponent in self.yardsticks:
            opponent.reseed(seed)
            table = [NetworkAgent(game, model.network, seed + 1), *[opponent] * (game.num_players() - 1)]
            result = evaluate(game, table, self.config.evaluation.games, seed).agents[0]
            model.logger.record(f"eval/win_share/{opponent.name}", result.win_share)
            model.logger.record(f"eval/mean_score/{opponent.name}", result.mean_score)
            shares[opponent.name] = result.win_share
        self.latest_results = ", ".join(f"{share:.0%} v {Path(name).stem}" for name, share in shares.items())
        mean_share = float(np.mean(list(shares.values())))
        if mean_share >= self.notes["best_win_share"]:
            self.notes["best_win_share"] = mean_share
            self._save_checkpoint(BEST)

    def _save_checkpoint(self, name: str) -> None:
        save_checkpoint(
            self.folder / name, self.model.network, self.config.model_dump(), self.model.num_timesteps
        )


@contextlib.contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
