"""Stock `MaskablePPO`, the learner's peer."""

import os
import time
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from timing import Work, race, scaled

from cabriola.agents.sb3 import LearnerVecEnv, SB3Agent
from cabriola.envs import Game

_ENVS = 64
_ROLLOUT_STEPS = 64


class ConnectFour(gymnasium.Env):
    """One learner moves for both seats, as in PettingZoo's tutorial. It has none of the usual wrappers."""

    observation_space = gymnasium.spaces.Box(0, 1, (6, 7, 2), np.int8)
    action_space = gymnasium.spaces.Discrete(7)

    def __init__(self) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        from pettingzoo.classic.connect_four import connect_four

        self.table = connect_four.raw_env()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.table.reset(seed)
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        table, mover = self.table, self.table.agent_selection
        table.step(int(action))
        return self._observe(), table.rewards[mover], table.terminations[mover], False, {}

    def action_masks(self) -> Any:
        return self._seen["action_mask"]

    def _observe(self) -> Any:
        self._seen = self.table.observe(self.table.agent_selection)
        return self._seen["observation"]


def connect_four_rate(epochs: int, effort: float) -> tuple[float, int]:
    """Its steps a second on whichever of one and two threads is faster, and that number."""
    model = _model(DummyVecEnv([ConnectFour] * _ENVS), effort, n_epochs=epochs)

    def on_threads(count: int) -> Work:
        def update() -> int:
            torch.set_num_threads(count)
            return _update(model)

        return update

    rates = race({count: on_threads(count) for count in (1, 2)}, effort, turns=3)
    return max((rate, count) for count, rate in rates.items())


def trained_for(seconds: float, game: Game, threads: int, effort: float) -> SB3Agent:
    """It trains against `greedy` itself, on the reward made for stock learners, and ends its last update."""
    torch.set_num_threads(threads)
    model = _model(LearnerVecEnv(game, _ENVS, opponent="greedy", reward="shaped"), effort)
    _update(model)  # A free one, which loads the kernels.
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        _update(model)
    return SB3Agent(model, game)


def _model(env: VecEnv, effort: float, **settings: Any) -> MaskablePPO:
    model = MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=16 * scaled(_ROLLOUT_STEPS // 16, effort),
        batch_size=1024,
        policy_kwargs={"net_arch": [256, 256]},
        seed=0,
        device="cpu",
        **settings,
    )
    model.set_logger(Logger(None, []))
    return model


def _update(model: MaskablePPO) -> int:
    steps = model.n_steps * model.n_envs
    model.learn(steps, reset_num_timesteps=False)
    return steps
