"""Folders that were begun earlier: before their game gained an option, or by another version."""

import contextlib
import json
import sqlite3
from pathlib import Path
from typing import ClassVar
from unittest import mock

import pytest

from cabriola.agents import load_agent
from cabriola.envs import load_game, registry
from cabriola.training import evaluate, exploit, sweep, tournament, train
from cabriola.training.records import read_records, record

pytestmark = pytest.mark.usefixtures("in_empty_folder")

with mock.patch.dict(registry._GAMES):  # Other tests expect the shipped games alone.
    from own_games.tricks import Tricks


class TricksWithTrumps(Tricks):
    defaults: ClassVar = {**Tricks.defaults, "trumps": (3, 7)}

    def check_options(self, options):
        return {**super().check_options(options), "trumps": list(options["trumps"])}


@pytest.fixture
def gain_an_option(monkeypatch):
    monkeypatch.setitem(registry._GAMES, "tricks", Tricks)
    monkeypatch.setattr(record, "_shared_game", record._shared_game.__wrapped__)  # It keeps games by name.
    return lambda: monkeypatch.setitem(registry._GAMES, "tricks", TricksWithTrumps)


@pytest.fixture
def config(tiny):
    return tiny | {"game": "tricks", "total_steps": 256}


def test_a_run_resumes_as_if_it_had_always_had_the_option(config, gain_an_option):
    train(config, "run")
    gain_an_option()
    with pytest.raises(ValueError, match=r"options.trumps was \[3, 7\] and is now \[1\]"):
        train(config, "run", overrides={"options.trumps": [1]}, resume=True)
    train(config, "run", overrides={"total_steps": 512}, resume=True)
    assert json.loads(Path("run/run.json").read_text())["config"]["options"]["trumps"] == [3, 7]
    assert len(list(Path("run/checkpoints").iterdir())) == 2


@pytest.mark.slow
def test_a_tournament_keeps_its_games(gain_an_option, monkeypatch):
    arguments = {"agents": ["greedy", "random"], "games": 8, "out": "t", "workers": 1, "resume": True}
    before = tournament("tricks", **arguments)
    gain_an_option()
    with pytest.raises(ValueError, match="differ in: options"):
        tournament(load_game("tricks", trumps=[1]), **arguments)
    monkeypatch.setattr("cabriola.envs.BatchEnv.step", None)  # No game is played again.
    assert tournament("tricks", **arguments).agents == before.agents


def test_an_exploit_search_resumes(config, gain_an_option):
    target = train(config, "target")
    exploit(target, config=config, games=4, out="x")
    Path("x/checkpoint/final.safetensors").unlink()  # As a kill during the last save leaves it.
    gain_an_option()
    result = exploit(target, config=config, games=4, out="x", resume=True)
    assert result.options["trumps"] == [3, 7]
    assert [response.steps for response in result.responses] == [256, 256]


@pytest.mark.slow
def test_a_sweep_grows(config, gain_an_option):
    (first,) = sweep(config, seeds=1, out="s", workers=1).variants[0].runs
    gain_an_option()
    assert sweep(config, seeds=2, out="s", workers=1, resume=True).variants[0].runs[0] == first


def test_a_checkpoint_a_record_and_a_saved_state_open(config, gain_an_option):
    checkpoint = train(config, "run")
    evaluate("tricks", ["greedy", "random"], 2, record="games.jsonl")
    ended = next(iter(read_records("games.jsonl"))).state
    state = load_game("tricks").new_initial_state()
    for action in ended.history()[:12]:
        state.apply_action(action)
    text, policy = state.serialize(), load_agent(checkpoint, "tricks").action_probabilities(state)
    gain_an_option()
    game = load_game("tricks")
    assert load_agent(checkpoint, game).action_probabilities(game.deserialize_state(text)) == policy
    reopened = next(iter(read_records("games.jsonl"))).state
    assert (reopened.game, reopened.history()) == (game, ended.history())


@pytest.mark.parametrize(("version", "cause"), [(2, "newer Cabriola"), (0, "damaged"), (True, "damaged")])
@pytest.mark.parametrize("name", ["run.json", "settings.json"])
def test_other_versions_are_refused(tiny, name, version, cause):
    kind = "run" if name == "run.json" else "exploit"
    Path("old").mkdir()
    Path("old", name).write_text(json.dumps({"format": f"cabriola-{kind}", "version": version}))
    with pytest.raises(ValueError, match=f"{name} .*{cause}"):
        if kind == "run":
            train(tiny, "old", resume=True)
        else:
            exploit("random", config=tiny, out="old", resume=True)


def test_a_newer_job_store_is_refused_and_left_alone():
    arguments = {"agents": ["greedy", "random"], "games": 2, "out": "t", "workers": 1, "resume": True}
    tournament("goat_n_goat", **arguments)
    with contextlib.closing(sqlite3.connect("t/jobs.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    stored = Path("t/jobs.sqlite").read_bytes()
    with pytest.raises(ValueError, match=r"jobs\.sqlite has format version 2, from a newer"):
        tournament("goat_n_goat", **arguments)
    assert Path("t/jobs.sqlite").read_bytes() == stored
