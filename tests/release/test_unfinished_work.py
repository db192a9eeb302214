"""Folders that a release left half done carry on, and lose nothing of what they hold."""

import contextlib
import filecmp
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
from cabriola.envs import BatchEnv, load_game
from cabriola.training import sweep, train
from release.probes import (
    FIXTURES,
    FIXTURES_0_2,
    TINY_TRAINING,
    next_update,
    progress,
    run_exploit,
    run_exploit_0_2,
    run_sweep,
    run_sweep_0_2,
    run_tournament,
    run_tournament_0_2,
    stored,
)

STEPS = "time/total_timesteps"
RUNS_0_2 = ["soap", "variants", pytest.param("workers", marks=pytest.mark.slow), "short"]


def copied(release, name):
    return shutil.copytree(release / name, Path(name))


def tensors(run, prefix=""):
    saved = load_file(run / "resume.safetensors")
    return {name.removeprefix(prefix): value for name, value in saved.items() if name.startswith(prefix)}


def assert_logs_kept(release, run):
    old, new = progress(release / run), progress(run)
    assert all(before.items() <= after.items() for before, after in zip(old, new[: len(old)], strict=True))
    points = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("train/loss")
    assert [point.step for point in points] == [int(row[STEPS]) for row in new]


def assert_holds(new, old):
    """A later release may add keys, at any depth."""
    for key, value in old.items():
        if isinstance(value, dict):
            assert_holds(new[key], value)
        else:
            assert new[key] == value, key


def assert_same_config(release, run):
    new, old = (json.loads((folder / "run.json").read_text())["config"] for folder in (run, release / run))
    assert_holds(new, old)


def assert_same_update(found, name):
    """Another CPU rounds otherwise. In the short config's large rollout, that may change a move or two."""
    expected = stored("next-updates", FIXTURES_0_2)[name]
    tolerance = {"rel": 0.05, "abs": 5e-3} if name == "short" else {"rel": 1e-3, "abs": 1e-4}
    assert {key: found[key] for key in expected} == pytest.approx(expected, **tolerance)
    for key in (STEPS, "train/n_updates", "train/learning_rate"):
        assert found[key] == pytest.approx(expected[key]), key


def assert_carried_on(release, run):
    """`run` is the copy of a fixture, at the same relative path."""
    old, new = progress(release / run), progress(run)
    assert 0 < len(old) < len(new)
    assert_logs_kept(release, run)
    assert_same_config(release, run)
    assert [int(row["train/n_updates"]) for row in new] == list(range(1, len(new) + 1))
    assert tensors(run, "optimizer/")["0.step"] == len(new)  # These runs take one step an update.
    saved, final = tensors(release / run, "network/"), load_file(run / "final.safetensors")
    assert 0 < max(abs(final[name] - saved[name]).max() for name in saved) < 0.05


def assert_untouched(release, run):
    for name in ("final.safetensors", "resume.safetensors", "progress.csv"):
        assert (run / name).read_bytes() == (release / run / name).read_bytes()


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
    run, game, first = copied(FIXTURES, f"run-{name}"), load_game(name, **options), FirstStep()
    load_agent(train(run / "config.yaml", resume=True, callback=first), game)
    assert_carried_on(FIXTURES, run)

    games = BatchEnv(game, 2)
    games.restore(tensors(FIXTURES / run, "batch/"))
    assert np.array_equal(games.step(first.actions).observation, first.observations)

    old, new = (tensors(folder, "pool/") for folder in (FIXTURES / run, run))
    assert 2 <= len(old.pop("win_rates")) < len(new["win_rates"])
    assert all(np.array_equal(new[key], weights) for key, weights in old.items())


@pytest.mark.parametrize("name", RUNS_0_2)
def test_a_stopped_run_is_read_back_to_the_last_bit(name):
    """With no steps left to do, a run saves all that it has read: weights, optimiser, seats and games."""
    run = copied(FIXTURES_0_2, f"run-{name}")
    old, done = tensors(run), int(progress(run)[-1][STEPS])
    final = load_file(train(run / "config.yaml", resume=True, overrides={"total_steps": done}))
    new = tensors(run)
    assert not filecmp.cmp(
        run / "resume.safetensors", FIXTURES_0_2 / run / "resume.safetensors", shallow=False
    )
    for key, saved in old.items():
        if not key.endswith("batch/header"):  # It lists the options, and a game may gain one.
            np.testing.assert_array_equal(new[key], saved, err_msg=key)
    np.testing.assert_equal(final, tensors(run, "average/") or tensors(run, "network/"))
    assert_logs_kept(FIXTURES_0_2, run)


@pytest.mark.parametrize("name", RUNS_0_2)
def test_a_stopped_run_makes_the_update_that_its_release_would_have_made(name):
    run = copied(FIXTURES_0_2, f"run-{name}")
    assert_same_update(next_update(run / "config.yaml", run), name)
    assert len(progress(run)) == len(progress(FIXTURES_0_2 / run)) + 1
    assert_logs_kept(FIXTURES_0_2, run)
    assert json.loads((run / "run.json").read_text())["ppo"] == "ppo-v1"


def test_a_run_from_a_short_config_resumes_with_the_defaults_that_it_began_with():
    run = copied(FIXTURES_0_2, "run-short")
    assert_same_update(next_update(shutil.copy(FIXTURES_0_2 / "short.yaml", "."), run), "short")
    assert_same_config(FIXTURES_0_2, run)
    assert_logs_kept(FIXTURES_0_2, run)


def test_a_seed_that_joins_an_old_sweep_gets_its_defaults():
    copied(FIXTURES_0_2, "sweep")
    config = {**TINY_TRAINING, "game": "goat_n_goat", "total_steps": 150, "opponents": ["self", "ppo"]}
    (variant,) = sweep(config, {"ppo.kl_coef": [0]}, 2, out="sweep", workers=1, resume=True).variants
    old, new = (json.loads((run.folder / "run.json").read_text())["config"] for run in variant.runs)
    assert_holds(new, old | {"seed": old["seed"] + 1})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "run", "entrants", "shipped"),
    [
        (FIXTURES, run_tournament, 7, {"ppo": "ppo-v0", "search:simulations=4": "ppo-v0"}),
        (
            FIXTURES_0_2,
            run_tournament_0_2,
            8,
            {"shipped": "ppo-v1", "older": "ppo-v0", "searching": "ppo-v1"},
        ),
    ],
)
def test_a_half_played_tournament_keeps_its_games(release, run, entrants, shipped):
    """The first entrant has met every other but the last. A function's games are played again."""
    for checkpoint in release.glob("animouv*.safetensors"):
        shutil.copy(checkpoint, ".")
    kept = mark_jobs(
        copied(release, "tournament"), lambda block: {"scores": (np.array(block["scores"]) + 1000).tolist()}
    )
    result = run(resume=True)
    pairings = result.pairings
    assert result.shipped == shipped
    assert (len(kept), len(pairings)) == (entrants - 2, entrants * (entrants - 1) // 2)
    kept.pop()
    for pairing, block in zip(pairings, kept, strict=False):
        assert pairing.agents[0] == next(iter(shipped))
        assert np.mean(pairing.mean_scores) == 1000 + np.mean(block["scores"])
    assert all(max(pairing.mean_scores) < 1000 for pairing in pairings[len(kept) :])


@pytest.mark.parametrize(
    ("release", "run", "ppo"), [(FIXTURES, run_exploit, "ppo-v0"), (FIXTURES_0_2, run_exploit_0_2, "ppo-v1")]
)
def test_an_exploit_search_keeps_its_first_response_and_finishes_the_second(release, run, ppo):
    for checkpoint in release.glob("*-mlp.safetensors"):
        shutil.copy(checkpoint, ".")
    folder = copied(release, "exploit")
    assert len(mark_jobs(folder, lambda measured: {"mean_score": 1000})) == 1
    result = run(resume=True)
    scratch, second = result.responses
    assert result.shipped == {"ppo": ppo}
    assert scratch.mean_score == 1000 > second.mean_score
    assert_untouched(release, folder / "scratch")
    assert_carried_on(release, folder / "checkpoint")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "run", "ppo"), [(FIXTURES, run_sweep, "ppo-v0"), (FIXTURES_0_2, run_sweep_0_2, "ppo-v1")]
)
def test_a_sweep_keeps_its_first_run_and_finishes_the_second(release, run, ppo):
    copied(release, "sweep")
    first, second = (Path(variant.runs[0].folder) for variant in run(resume=True).variants)
    assert_untouched(release, first)
    assert json.loads(Path("sweep/settings.json").read_text())["ppo"] == ppo
    assert_carried_on(release, second)
