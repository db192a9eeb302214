"""Values that change over a run, as Stable-Baselines3 schedules."""

import dataclasses
import math

_POWER_LAW_SPAN = 100
"""A power law is that of a clock that runs from 1 to this."""


@dataclasses.dataclass(frozen=True)
class Schedule:
    """Goes from `start` to `end` in one of the shapes that a config names."""

    start: float
    end: float
    shape: str

    def __call__(self, progress_remaining: float) -> float:
        done = min(1 - progress_remaining, 1)
        if self.shape == "linear":
            return self.start + done * (self.end - self.start)
        if self.shape == "cosine":
            return self.end + (self.start - self.end) * (1 + math.cos(math.pi * done)) / 2
        if self.shape == "power":
            done = math.log(1 + (_POWER_LAW_SPAN - 1) * done, _POWER_LAW_SPAN)
        return self.start * (self.end / self.start) ** done
