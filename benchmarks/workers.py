"""The section that trains with the defaults on one worker and on two."""

import os
import tempfile
import time
from pathlib import Path

from stable_baselines3.common.callbacks import BaseCallback
from tables import Tables
from timing import CASES, case, in_new_process

from cabriola.training import train

_SECONDS = 5.0


class Meter(BaseCallback):
    """Stops a run after a first update and then so many seconds. It notes the steps and the memory."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds, self.marks, self.memory = seconds, list[tuple[float, int]](), list[float]()

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps:
            if not self.marks:
                self.memory.append(_proportional_mb(os.getpid()))
            self.marks.append((time.perf_counter(), self.model.num_timesteps))

    def _on_step(self) -> bool:
        return len(self.marks) < 2 or self.marks[-1][0] - self.marks[0][0] < self.seconds

    def _on_training_end(self) -> None:
        self.memory.append(_proportional_mb(os.getpid()))

    def rate(self) -> float:
        (start, first), (end, last) = self.marks[0], self.marks[-1]
        return (last - first) / (end - start)


def workers(effort: float) -> Tables:
    """Each run goes on from the shipped weights, so it has the pace of most of a long run."""
    rows = []
    for name, players in CASES:
        one, two = (in_new_process(_measure, name, players, count, effort) for count in (1, 2))
        rows.append(
            case(name, players)
            | {"One worker, a second": one[0], "Two, a second": two[0], "Ratio": two[0] / one[0]}
            | {"Memory of two at first, MB": two[1], "At the end": two[2]}
        )
    return {"workers": rows}


def _measure(name: str, players: int, count: int, effort: float) -> tuple[float, ...]:
    meter = Meter(_SECONDS * effort)
    with tempfile.TemporaryDirectory() as folder:
        config = {"game": name, "players": players, "workers": count, "threads": 1, "init_from": "ppo"}
        train(config | {"evaluation": {"opponents": []}}, folder, callback=meter)
    return meter.rate(), *meter.memory


def _proportional_mb(process: int) -> float:
    """The PSS of a process and its descendants, which counts a shared page once. Only Linux tells it."""
    folder = Path("/proc", str(process))
    own = next(line for line in (folder / "smaps_rollup").read_text().splitlines() if line.startswith("Pss:"))
    children = [int(child) for task in folder.glob("task/*/children") for child in task.read_text().split()]
    return int(own.split()[1]) * 1024 / 1e6 + sum(map(_proportional_mb, children))
