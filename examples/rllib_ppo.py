"""Masked multi-agent PPO in RLlib, with one shared policy and remote env runners on a local Ray.

python examples/rllib_ppo.py goat_n_goat
"""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

# Ray reads these as it is imported. The second keeps it on the loopback address, on Linux too.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")

import numpy as np
import ray
from gymnasium import spaces
from pettingzoo.utils import BaseWrapper
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env

from cabriola.envs import aec_env


class ForRLlib(BaseWrapper):
    """RLlib's masking module wants the key `observations`, and its adapter gives `render` an argument."""

    def __init__(self, env):
        super().__init__(env)
        ours = env.observation_space(env.possible_agents[0])
        mask = spaces.Box(0, 1, ours["action_mask"].shape, np.float32)
        self._space = spaces.Dict(observations=ours["observation"], action_mask=mask)

    def observation_space(self, agent):
        return self._space

    def observe(self, agent):
        seen = self.env.observe(agent)
        return {"observations": seen["observation"], "action_mask": seen["action_mask"].astype(np.float32)}

    def render(self, mode=None):
        return self.env.render()


def make_env(arguments: dict) -> PettingZooEnv:
    return PettingZooEnv(ForRLlib(aec_env(**arguments, encoding="choices", reward="shaped", illegal="raise")))


@contextlib.contextmanager
def local_ray() -> Iterator[None]:
    """Even with usage stats off, Ray asks the cloud metadata addresses, unless it finds a cluster config.

    Use this once a process: Ray remembers the token that it writes into the temporary home.
    """
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home):
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
        try:
            yield
        finally:
            ray.shutdown()


def train(game: str, iterations: int = 10, steps_each: int = 2000) -> list[dict]:
    register_env("cabriola", make_env)
    algorithm = (
        PPOConfig()
        .environment("cabriola", env_config={"game": game}, disable_env_checking=True)  # It ignores masks.
        .env_runners(num_env_runners=2, sample_timeout_s=None)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule))
        .training(train_batch_size_per_learner=steps_each, num_epochs=2, lr=1e-3, gamma=0.9, lambda_=0.8)
        .build_algo()
    )
    results = [algorithm.train() for _ in range(iterations)]
    algorithm.stop()
    return results


if __name__ == "__main__":
    with local_ray():
        for result in train(sys.argv[1]):
            print("Mean shaped return of both seats:", result["env_runners"].get("episode_return_mean"))
