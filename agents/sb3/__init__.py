"""For Stable-Baselines3: a native `VecEnv`, our networks as a policy, and a trained model as an agent."""

from cabriola.envs.checks import require_extra

require_extra("train", "torch", "sb3_contrib")

from cabriola.agents.sb3.agent import SB3Agent  # noqa: E402
from cabriola.agents.sb3.env import LearnerVecEnv  # noqa: E402
from cabriola.agents.sb3.policy import LegalMovePolicy  # noqa: E402

__all__ = ["LearnerVecEnv", "LegalMovePolicy", "SB3Agent"]
