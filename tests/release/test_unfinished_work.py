"""Folders that the release left half done carry on, and lose nothing of what they hold."""

import contextlib
import csv
import json
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from stable_baselines3.common.callbacks import BaseCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cabriola.agents import load_agent
from cabriola.agents.shipped import ppo_meaning
from cabriola.envs import BatchEnv, load_game
from cabriola.training import train
from cabriola.training.evaluation.entrants import fingerprint
from cabriola.training.selfplay.lineup import Lineup
from release.probes import FIXTURES, run_exploit, run_sweep, run_tournament

STEPS = "time/total_timesteps"


def copied(name):
    return shutil.copytree(FIXTURES / name, Path(name))


def rows(run):
    with (run / "progress.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def tensors(run, prefix):
    saved = load_file(run / "resume.safetensors")
    return {name.removeprefix(prefix): value for name, value in saved.items() if name.startswith(prefix)}


def assert_carried_on(run):
    """`run` is the copy of a fixture, at the same relative path."""
    old, new = rows(FIXTURES / run), rows(run)
    assert 0 < len(old) < len(new)
    assert all(before.items() <= after.items() for before, after in zip(old, new, strict=False))
    assert [int(row["train/n_updates"]) for row in new] == list(range(1, len(new) + 1))
    assert tensors(run, "optimizer/")["0.step"] == len(new)  # These runs take one step an update.
    saved, final = tensors(FIXTURES / run, "network/"), load_file(run / "final.safetensors")
    assert 0 < max(abs(final[name] - saved[name]).max() for name in saved) < 0.05


def assert_untouched(run):
    for name in ("final.safetensors", "resume.safetensors", "progress.csv"):
        assert (run / name).read_bytes() == (FIXTURES / run / name).read_bytes()


def mark_jobs(folder, change):
    """Alter each stored result, so that one that is worked out again can be told from one that is kept."""
    with contextlib.closing(sqlite3.connect(folder / "jobs.sqlite")) as jobs, jobs:
        found = {key: json.loads(text) for key, text in jobs.execute("SELECT * FROM jobs ORDER BY rowid")}
        for key, result in found.items():
            jobs.execute(
                "UPDATE jobs SET result = ? WHERE key = ?", (json.dumps(result | change(result)), key)
            )
    return list(found.values())


class FirstStep(BaseCallback):
    def _on_step(self):
        if self.n_calls == 1:
            self.actions, self.observations = self.locals["actions"].copy(), self.locals["new_obs"].copy()
        return True


@pytest.mark.parametrize(
    ("name", "options"), [("animouv", {"stall_limit": 20}), ("goat_n_goat", {"players": 3})]
)
def test_a_stopped_run_resumes_with_its_weights_games_pool_and_logs(name, options):
    run, game, first = copied(f"run-{name}"), load_game(name, **options), FirstStep()
    load_agent(train(run / "config.yaml", resume=True, callback=first), game)
    assert_carried_on(run)

    games = BatchEnv(game, 2)
    games.restore(tensors(FIXTURES / run, "batch/"))
    assert np.array_equal(games.step(first.actions).observation, first.observations)

    old, new = (tensors(folder, "pool/") for folder in (FIXTURES / run, run))
    assert 2 <= len(old.pop("win_rates")) < len(new["win_rates"])
    assert all(np.array_equal(new[key], weights) for key, weights in old.items())

    points = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("train/loss")
    assert [point.step for point in points] == [int(row[STEPS]) for row in rows(run)]


def test_a_run_goes_on_against_the_ppo_that_it_began_with(monkeypatch):
    met, start_rollout = set(), Lineup.start_rollout

    def noting(lineup, rng):
        met.update(agent.shipped_as for agent in lineup.agents if agent.name == "ppo")
        start_rollout(lineup, rng)

    monkeypatch.setattr(Lineup, "start_rollout", noting)
    run = copied("run-animouv")
    for folder, generation in (run, "ppo-v0"), (Path("new"), "ppo-v1"):
        met.clear()
        train(run / "config.yaml", folder, resume=True)
        assert met == {generation} == {json.loads((folder / "run.json").read_text())["ppo"]}


@pytest.mark.parametrize("spec", ["ppo", "search:simulations=4"])
def test_an_unchanged_ppo_object_stands_for_the_generation_of_resumed_work(spec):
    given, pinned = load_agent(spec, "animouv"), load_agent("ppo-v1", "animouv")
    with ppo_meaning("ppo-v0"):
        assert fingerprint(load_agent(given, "animouv")) == fingerprint(load_agent(spec, "animouv"))
        assert load_agent(pinned, "animouv") is pinned
        assert given.shipped_as == "ppo-v1" and given.network is not None  # It may be changed from here on.
        assert load_agent(given, "animouv") is given


@pytest.mark.slow
def test_a_half_played_tournament_keeps_its_games():
    shutil.copy(FIXTURES / "animouv.safetensors", ".")
    kept = mark_jobs(
        copied("tournament"), lambda block: {"scores": (np.array(block["scores"]) + 1000).tolist()}
    )
    result = run_tournament(resume=True)
    pairings = result.pairings
    assert result.shipped == {"ppo": "ppo-v0", "search:simulations=4": "ppo-v0"}
    assert (len(kept), len(pairings)) == (5, 21)
    for pairing, block in zip(pairings, kept, strict=False):
        assert pairing.agents[0] == "ppo"
        assert np.mean(pairing.mean_scores) == 1000 + np.mean(block["scores"])
    assert all(max(pairing.mean_scores) < 1000 for pairing in pairings[5:])


def test_an_exploit_search_keeps_its_first_response_and_finishes_the_second():
    folder = copied("exploit")
    assert len(mark_jobs(folder, lambda measured: {"mean_score": 1000})) == 1
    result = run_exploit(resume=True)
    scratch, second = result.responses
    assert result.shipped == {"ppo": "ppo-v0"}
    assert scratch.mean_score == 1000 > second.mean_score
    assert_untouched(folder / "scratch")
    assert_carried_on(folder / "checkpoint")


@pytest.mark.slow
def test_a_sweep_keeps_its_first_run_and_finishes_the_second():
    copied("sweep")
    first, second = (Path(variant.runs[0].folder) for variant in run_sweep(resume=True).variants)
    assert_untouched(first)
    assert json.loads(Path("sweep/settings.json").read_text())["ppo"] == "ppo-v0"
    assert_carried_on(second)
