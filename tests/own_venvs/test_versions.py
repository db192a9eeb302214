"""What the `oldest` and `newest` environments add: a short use of each dependency that training has."""

import csv
import json
import math

import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cabriola.agents import load_agent
from cabriola.training import evaluate, sweep, tournament, train

SHORT = {
    "game": "goat_n_goat",
    "total_steps": 1200,
    "threads": 1,
    "checkpoint_every": 400,
    "opponents": ["self", "pool", "greedy"],
    "ppo": {"num_envs": 6, "n_steps": 36, "batch_size": 128, "n_epochs": 1},
    "pool": {"size": 2, "every": 250},
    "evaluation": {"opponents": ["random"], "games": 2, "every": 700},
}


class Crash(BaseCallback):
    def _on_step(self):
        if self.num_timesteps > 700:
            raise ConnectionError
        return True


def weights(checkpoint, game):
    return torch.nn.utils.parameters_to_vector(load_agent(checkpoint, game).network.parameters())


def test_every_precision_trains(name, tmp_path):
    def trained(precision, steps=1200):
        overrides = {"game": name, "precision": precision, "total_steps": steps}
        return weights(train(SHORT, tmp_path / f"{precision}-{steps}", overrides=overrides), name)

    full, half, auto = map(trained, ("float32", "bfloat16", "auto"))
    assert full.isfinite().all() and half.isfinite().all()
    assert not full.equal(trained("float32", steps=1)) and not full.equal(half)
    assert auto.equal(full) or auto.equal(half)


def test_a_resumed_run_ends_as_an_unbroken_one_and_its_logs_open(tmp_path):
    with pytest.raises(ConnectionError):
        train(SHORT, tmp_path / "broken", callback=Crash())
    resumed = train(SHORT, tmp_path / "broken", resume=True)
    assert resumed.read_bytes() == train(SHORT, tmp_path / "whole").read_bytes()

    with (tmp_path / "broken" / "progress.csv").open(newline="") as file:
        losses = {int(row["time/total_timesteps"]): float(row["train/loss"]) for row in csv.DictReader(file)}
    points = EventAccumulator(str(tmp_path / "broken" / "tensorboard")).Reload().Scalars("train/loss")
    assert len(losses) > 3 and all(map(math.isfinite, losses.values()))
    assert [point.step for point in points] == list(losses)


def test_the_shipped_checkpoint_and_the_search_beat_random_play(name):
    for agent in ("ppo", "search:simulations=4"):
        assert evaluate(name, [agent, "random"], games=4).agents[0].win_share > 0.8


def test_a_tournament_on_two_workers_and_a_sweep_write_their_reports(tmp_path):
    tournament("goat_n_goat", ["random", "greedy", "expert"], games=20, workers=2, out=tmp_path / "league")
    sweep(SHORT, {"network.name": ["mlp"]}, seeds=2, workers=1, out=tmp_path / "sweep")
    for folder in ("league", "sweep"):
        assert "data:image/svg+xml" in (tmp_path / folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        ("utf-8-sig", "Cabriolé"),
        ("utf-16", "Cabriolé"),
        ("utf-32", "Cabriolé"),
        ("cp1252", "Cabriolé, 5 €"),
        ("shift_jis", "ヤギの設定"),
        ("cp1251", "Настройки"),
    ],
)
def test_the_commands_train_and_evaluate_from_a_config_in_any_encoding(cabriola, encoding, comment, tmp_path):
    config, run = tmp_path / "config.yaml", tmp_path / "run"
    lines = [f"# {comment}", *(f"{key}: {json.dumps(value)}" for key, value in SHORT.items())]
    config.write_bytes("\n".join(lines).encode(encoding))
    status, _, errors = cabriola("train", config, "--out", run, "--set", "total_steps=1")
    assert status == 0, errors
    status, printed, errors = cabriola("evaluate", "goat_n_goat", run, "random", "--games", 2, "--json")
    assert status == 0 and json.loads(printed)["games"] == 2, errors


@pytest.mark.parametrize("command", ["train", "evaluate", "tournament", "exploit", "sweep", "play", "replay"])
def test_help_and_a_wrong_flag(cabriola, command):
    status, printed, _ = cabriola(command, "--help")
    assert status == 0 and "Usage" in printed
    status, _, errors = cabriola(command, "--no-such-flag")
    assert status == 2 and "no-such-flag" in errors and "Traceback" not in errors
