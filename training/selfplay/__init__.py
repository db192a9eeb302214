"""Self-play PPO in two halves: a collector plays the games, and a learner updates the network."""

from cabriola.envs.checks import require_extra

require_extra("train", "torch", "sb3_contrib")

from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer  # noqa: E402

from cabriola.training.config.learners import register_learner  # noqa: E402
from cabriola.training.selfplay.learner import Learner  # noqa: E402

__all__ = ["Learner", "register_learner"]

_NoBuffer = MaskableRolloutBuffer
"""The buffer's class in zips that a callback saved under the first release. With this one, they learn on."""
