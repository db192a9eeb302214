"""Training by the clock of a run's own CPU time, which other programs on the machine do not advance."""

import time

from stable_baselines3.common.callbacks import BaseCallback

from cabriola.training.selfplay import Learner


class Clock(BaseCallback):
    """Notes the time after each update. With a budget, it also ends the run, and the schedules follow it."""

    model: Learner

    def __init__(self, budget: float | None) -> None:
        super().__init__()
        self.budget, self.seconds = budget, dict[int, float]()

    def _on_training_start(self) -> None:
        self._zero = time.process_time()

    def _on_rollout_start(self) -> None:
        self.seconds[self.model.num_timesteps] = self._spent = time.process_time() - self._zero
        if self.budget:
            self.model.progress_remaining = max(0, 1 - self._spent / self.budget)

    _on_training_end = _on_rollout_start

    def _on_step(self) -> bool:
        return not self.budget or self._spent < self.budget
