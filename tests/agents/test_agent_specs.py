"""Registered names, who wins a name, and a checkpoint's temperature."""

import json
import shutil
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import pytest
from reference.playing import mid_game

from cabriola.agents import Agent, load_agent, register_agent
from cabriola.agents.loading import agent_names
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.checkpoint import write_checkpoint
from cabriola.agents.networks.modules import build_network
from cabriola.agents.registry import USER_AGENTS
from cabriola.agents.scripted import ScriptedAgent
from cabriola.envs import load_game
from cabriola.training.config.loading import load_config
from cabriola.training.config.paths import portable

GAME = load_game("goat_n_goat")


class Lowest(Agent):
    def act(self, state):
        return state.legal_actions()[0]


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(USER_AGENTS):
        yield


def untrained_checkpoint(name):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Wide enough that some unit is active, or else all moves would tie.
    write_checkpoint(path, build_network(GAME, {"name": "mlp", "hidden": [32]}), {"seed": 0}, 0)
    return path.resolve()


def opponents_in(path, *specs):
    Path(path).write_text(json.dumps({"game": GAME.name, "opponents": specs}))
    return list(load_config(path)[0].opponents)


def test_a_registered_name_goes_where_greedy_does():
    calls = []
    register_agent("lowest", lambda game, seed: calls.append((game, seed)) or Lowest(game, seed))
    agent = load_agent("lowest", GAME.name, 7)
    assert (type(agent), agent.name, calls) == (Lowest, "lowest", [(GAME, 7)])
    assert "lowest" in agent_names(GAME)
    assert opponents_in("config.json", "lowest") == ["lowest"]
    gymnasium.make("cabriola/GoatNGoat-v0", opponent="lowest")
    assert len(calls) == 2


@pytest.mark.parametrize("name", ["greedy", "ppo", "self", "human", "", "a/b", "a:b", "a.b", None])
def test_a_bad_name_is_refused(name):
    with pytest.raises(ValueError, match="name"):
        register_agent(name, Lowest)
    assert name not in USER_AGENTS


def test_a_bad_factory_is_refused():
    with pytest.raises(ValueError, match="a class or function"):
        register_agent("lowest", Lowest())
    register_agent("nothing", lambda game, seed: None)
    with pytest.raises(ValueError, match="gave None, not an Agent"):
        load_agent("nothing", GAME)
    register_agent("stray", lambda game, seed: Lowest(load_game("animouv")))
    with pytest.raises(ValueError, match="was loaded for animouv"):
        load_agent("stray", GAME)


def test_a_folder_or_a_registration_wins_over_a_name_that_we_add(monkeypatch):
    monkeypatch.setitem(type(GAME).scripted, "newcomer", GAME.scripted["greedy"])
    assert isinstance(load_agent("newcomer", GAME), ScriptedAgent)
    assert opponents_in("config.json", "newcomer") == ["newcomer"]

    beside = untrained_checkpoint("elsewhere/newcomer/final.safetensors").parent
    assert opponents_in("elsewhere/config.json", "newcomer") == [str(beside)]
    shutil.copytree(beside, "newcomer")
    assert isinstance(load_agent("newcomer", GAME), NetworkAgent)

    register_agent("newcomer", Lowest)
    assert isinstance(load_agent("newcomer", GAME), Lowest)
    assert isinstance(load_agent("./newcomer", GAME), NetworkAgent)


def test_the_first_releases_names_and_those_of_a_users_game_win_over_a_folder():
    class Variant(type(GAME)):
        scripted = {**GAME.scripted, "mine": GAME.scripted["greedy"]}  # noqa: RUF012

    for name in ("greedy", "mine"):
        untrained_checkpoint(f"{name}/final.safetensors")
        assert isinstance(load_agent(name, Variant()), ScriptedAgent)


@pytest.mark.parametrize("spec", ["ppo", "ppo-v0", "run", "a,b=c/C:d.safetensors"])
def test_a_temperature_sharpens_a_checkpoints_policy(spec):
    untrained_checkpoint("run/final.safetensors")
    untrained_checkpoint("a,b=c/C:d.safetensors")
    state = mid_game(GAME)

    def policy(suffix):
        agent = load_agent(spec + suffix, GAME)
        assert agent.name == spec + suffix
        return np.array(list(agent.action_probabilities(state).values()))

    plain = policy("")
    assert len(plain) > 1 and plain.max() < 1
    assert policy(":temperature=0.5") == pytest.approx(plain**2 / (plain**2).sum(), abs=1e-5)
    assert policy(":temperature=0")[plain.argmax()] == policy(":temperature=1e-300")[plain.argmax()] == 1


def test_a_config_finds_the_file_before_a_temperature():
    run = untrained_checkpoint("sub/run/final.safetensors").parent
    odd = untrained_checkpoint("sub/run:temperature=2")
    specs = opponents_in("sub/config.json", "run:temperature=0", "ppo:temperature=0.5", odd.name)
    assert specs == [f"{run}:temperature=0", "ppo:temperature=0.5", str(odd)]
    assert [load_agent(spec, GAME).temperature for spec in specs] == [0, 0.5, 1]
    stored = next(iter(portable(load_config("sub/config.json")[0])["opponents"]))
    assert stored.startswith("final.safetensors#") and stored.endswith(":temperature=0")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        *((f"ppo:temperature={text}", "from 0 to 1,000") for text in ("", "-1", "nan", "inf", "hot")),
        ("greedy:temperature=0", "only a checkpoint"),
        ("ppo:temperature=1:temperature=2", "a temperature already"),
        ("runs/lost:temperature=0", "no checkpoint at runs/lost$"),
        ("search:temperature=0", "unknown search setting"),
        ("search:checkpoint=ppo:temperature=0", "takes no temperature"),
        ("lowest", "unknown agent 'lowest'.*--import"),
    ],
)
def test_a_bad_spec_is_refused(spec, cause):
    with pytest.raises(ValueError, match=cause):
        load_agent(spec, GAME)
