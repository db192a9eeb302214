"""What makes the learner a Stable-Baselines3 algorithm. All that we use of SB3's private names is here."""

import time
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnv

from cabriola.agents.sb3.policy import LegalMovePolicy
from cabriola.training.config import TrainConfig
from cabriola.training.config.model import MAX_STEPS
from cabriola.training.selfplay.generators import seed_generators
from cabriola.training.selfplay.schedules import Schedule

# Users' callbacks read these, so we keep them up to date.
_PRIVATE_COUNTERS = ("_current_progress_remaining", "_n_updates", "_total_timesteps")
_RECENT_EPISODES = 100
_SETTINGS = ("n_epochs", "gamma", "gae_lambda", "ent_coef", "vf_coef", "max_grad_norm", "target_kl")


class Algorithm(MaskablePPO):
    """A `MaskablePPO` with its policy, schedules, callbacks and logger, but without its buffer and loop."""

    policy: LegalMovePolicy
    ep_info_buffer: deque[dict[str, float]]
    has_callbacks = False

    def __init__(
        self, config: TrainConfig, env: VecEnv, policy_kwargs: Mapping[str, Any], device: str, seed: int
    ) -> None:
        ppo = config.ppo
        schedule = Schedule(ppo.learning_rate, ppo.final_learning_rate, ppo.learning_rate_schedule)
        super().__init__(
            LegalMovePolicy,
            env,
            learning_rate=schedule,
            policy_kwargs=dict(policy_kwargs),
            device=device,
            seed=seed,
            _init_setup_model=False,  # It would allocate a dense rollout buffer.
            **ppo.model_dump(include={*_SETTINGS, "n_steps", "batch_size", "clip_range"}),
        )
        if missing := [name for name in _PRIVATE_COUNTERS if name not in vars(self)]:
            raise ImportError(
                f"this Stable-Baselines3 has no {missing[0]}; install the one in constraints.txt"
            )
        self._total_timesteps, self.start_time = config.total_steps or MAX_STEPS, time.time_ns()
        self.ep_info_buffer, self.ep_success_buffer = deque(maxlen=_RECENT_EPISODES), deque()
        self.lr_schedule, self.clip_range = FloatSchedule(schedule), FloatSchedule(ppo.clip_range)
        seed_generators(config, seed, self.device)
        self.action_space.seed(seed)
        if self.device.type == "cuda":  # As SB3's own seeding does.
            torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark = True, False
        self.policy = LegalMovePolicy(self.observation_space, self.action_space, schedule, **policy_kwargs)
        self.policy.to(self.device).set_training_mode(False)
        self.set_logger(Logger(None, []))
        self._stock_attributes = frozenset(vars(self))

    @property
    def progress_remaining(self) -> float:
        """What the schedules are read at: 1 at the start of the run, and 0 at its end."""
        return self._current_progress_remaining

    @progress_remaining.setter
    def progress_remaining(self, share: float) -> None:
        self._current_progress_remaining = share

    @property
    def n_updates(self) -> int:
        """The epochs so far."""
        return self._n_updates

    @n_updates.setter
    def n_updates(self, count: int) -> None:
        self._n_updates = count

    def settings(self) -> list[float]:
        """The numbers that callbacks often change, as they stand now."""
        now = self.progress_remaining
        scheduled = self.lr_schedule(now), self.clip_range(now)  # type: ignore[operator]
        return [now, *scheduled, *(getattr(self, name) or 0 for name in _SETTINGS)]

    def take_settings(self, settings: list[float]) -> None:
        """Copy another worker's `settings()`."""
        self.progress_remaining, learning_rate, clip_range, *others = settings
        self.lr_schedule, self.clip_range = FloatSchedule(learning_rate), FloatSchedule(clip_range)
        vars(self).update(zip(_SETTINGS, others, strict=True))
        self.n_epochs, self.target_kl = int(self.n_epochs), self.target_kl or None

    def attach(self, callback: Any) -> BaseCallback:
        """One callback for this model, from whatever SB3's `learn` takes as its `callback`."""
        self.has_callbacks = callback is not None and callback != []
        if isinstance(callback, list):
            callback = CallbackList(callback)
        if not isinstance(callback, BaseCallback):
            callback = ConvertCallback(callback)
        callback.init_callback(self)
        return callback

    def save(
        self, path: Any, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None
    ) -> None:
        """Write a plain `MaskablePPO` zip, which plays, and learns on in a `LearnerVecEnv`."""
        super().save(path, [*(exclude or ()), *(vars(self).keys() - self._stock_attributes)], include)

    def learn(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError("a run's own model learns through train(); to go on, use resume=True or init_from")


def usable_device(device: str, local_rank: int) -> str:
    """The device for one of a machine's workers. SB3 would fall back to the CPU without a word."""
    kind, _, index = device.partition(":")
    present = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}.get(kind, 1)
    if int(index or 0) >= present:
        raise ValueError(f"device: {device} is not available here; use cpu, or auto to take what there is")
    if device in ("cuda", "auto") and local_rank and torch.cuda.is_available():
        return f"cuda:{local_rank % torch.cuda.device_count()}"
    return device
