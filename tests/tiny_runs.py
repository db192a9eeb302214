"""Runs that take a fraction of a second, and ways to look at their folders."""

import csv
import json

from stable_baselines3.common.callbacks import BaseCallback
from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event

from cabriola.training import train

# Eight or so rollouts, over which games end, the pool overflows and every kind of file is written.
TINY = {
    "game": "goat_n_goat",
    "total_steps": 1200,
    "threads": 1,
    "checkpoint_every": 400,
    "opponents": ["self", "pool", "random"],
    "network": {"name": "mlp", "hidden": [4]},
    "ppo": {"num_envs": 6, "n_steps": 36, "batch_size": 128, "n_epochs": 1},
    "pool": {"size": 2, "every": 250},
    "evaluation": {"opponents": ["random"], "games": 2, "every": 700},
}
# Every one of the field's methods, as keys of `ppo`.
METHODS = {
    "final_ent_coef": 0.001,
    "ent_coef_schedule": "power",
    "learning_rate_schedule": "cosine",
    "kl_coef": 0.1,
    "average_steps": 500,
    "privileged_critic": True,
    "hidden_cards_coef": 0.5,
}
CLOCKS = ("time/fps", "time/training_seconds")


def train_tiny(out, overrides=None, **arguments):
    return train(TINY, out, overrides=overrides, **arguments)


def tiny_file(folder):
    path = folder / "tiny.json"
    path.write_text(json.dumps(TINY))
    return path


class AtRollout(BaseCallback):
    """Calls `action(model)` at the start of one rollout, counted from 0."""

    def __init__(self, number, action):
        super().__init__()
        self.number, self.action = number, action

    def _on_rollout_start(self):
        if self.model.iteration == self.number:
            self.action(self.model)

    def _on_step(self):
        return True


def rows(folder):
    with (folder / "progress.csv").open(newline="") as file:
        return [{key: row[key] for key in row if key not in CLOCKS} for row in csv.DictReader(file)]


def points(folder):
    paths = sorted((folder / "tensorboard").iterdir())
    events = [Event.FromString(record) for path in paths for record in RawEventFileLoader(str(path)).Load()]
    values = [(event.step, value) for event in events for value in event.summary.value]
    return [(step, value.tag, value.simple_value) for step, value in values if value.tag not in CLOCKS]


def files(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def outcome(folder):
    """All that a run must repeat exactly. Its resume state and logs also hold the time that it took."""
    exact = {
        name: content
        for name, content in files(folder).items()
        if not name.startswith(("resume.", "progress.", "tensorboard/", ".lock"))
    }
    return exact, rows(folder), points(folder)
