"""Self-play PPO in two halves: a collector plays the games, and a learner updates the network."""

import functools

from cabriola.envs.checks import require_extra
from cabriola.storage import legacy

require_extra("train", "torch", "sb3_contrib")

from cabriola.training.config.learners import register_learner  # noqa: E402
from cabriola.training.selfplay.learner import Learner  # noqa: E402

__all__ = ["Learner", "register_learner"]
__getattr__ = functools.partial(legacy.moved_class, __name__)
