"""The checks that keep a run from saving weights that are broken or untrained."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from torch.nn.utils import parameters_to_vector

from cabriola.training.run.resume import RunStats
from cabriola.training.selfplay.learner import Learner
from cabriola.training.selfplay.trainer import Trainer


def check_finite(trainer: Trainer, folder: Path) -> None:
    """Finite weights can be large enough to overflow, so this tries them on a few positions too."""
    learner, seen = trainer.learner, trainer.collectors[0].batch.current
    outputs = learner.network.infer(learner.network.list_moves(seen.observation[:16], seen.action_mask[:16]))
    if not (
        math.isfinite(learner.logger.name_to_value.get("train/loss", 0))
        and learner.is_finite()
        and all(np.isfinite(output).all() for output in outputs)
    ):
        raise FloatingPointError(
            f"the loss is not finite at step {learner.num_timesteps:,}, so the run stopped without saving. "
            f"What {folder} held before is intact; try a lower ppo.learning_rate"
        )


@contextlib.contextmanager
def noting_any_update(learner: Learner, stats: RunStats) -> Iterator[None]:
    """Set `stats.has_learned` if the block makes an update, even by an optimiser of a user's own."""
    before = None if stats.has_learned else parameters_to_vector(learner.network.parameters())
    yield
    if before is not None:
        unchanged = before.equal(parameters_to_vector(learner.network.parameters()))
        stats.has_learned = bool(learner.optimiser_steps) or not unchanged


def check_has_learned(stats: RunStats, steps: int) -> None:
    """Refuse to end a run that has made no update."""
    if not stats.has_learned:
        raise ValueError(
            f"the run made no update in its {steps:,} steps, so it has no final "
            "checkpoint. An update needs two decisions whose outcome is known, and a learner that "
            "changes the weights; try a higher ppo.n_steps or ppo.num_envs"
        )
