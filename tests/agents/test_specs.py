"""Registered names, who wins a name, and a checkpoint's temperature."""

import json
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import pytest
from reference.playing import mid_game

from cabriola.agents import Agent, load_agent, register_agent
from cabriola.agents.networks.checkpoint import write_checkpoint
from cabriola.agents.networks.modules import build_network
from cabriola.agents.refs import agent_names
from cabriola.agents.registry import USER_AGENTS
from cabriola.agents.scripted import ScriptedAgent
from cabriola.envs import load_game
from cabriola.training import evaluate, tournament, train
from cabriola.training.config.loading import load_config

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


def test_a_registration_wins_over_a_name_that_we_add(monkeypatch):
    monkeypatch.setitem(type(GAME).scripted, "newcomer", GAME.scripted["greedy"])
    assert isinstance(load_agent("newcomer", GAME), ScriptedAgent)
    register_agent("newcomer", Lowest)
    assert isinstance(load_agent("newcomer", GAME), Lowest)


@pytest.mark.parametrize("name", ["greedy", "ppo-v0", "search", "mine"])
def test_a_name_that_is_also_a_folder_of_checkpoints_says_how_to_write_each(name):
    register_agent("mine", Lowest)
    Path(name).mkdir()
    meant = type(load_agent(name, GAME))  # A folder of other things means nothing.
    folder = untrained_checkpoint(f"{name}/final.safetensors").parent
    for use in (
        lambda: load_agent(name, GAME),
        lambda: evaluate(GAME, [name, "random"]),
        lambda: tournament(GAME, [name, "random"]),
        lambda: opponents_in("config.json", name),
    ):
        with pytest.raises(ValueError, match=f"Write {name}: for the agent.* or ./{name} for the folder"):
            use()
    agent = load_agent(f"{name}:", GAME)
    assert (type(agent), agent.name) == (meant, name)
    assert load_agent(f"./{name}", GAME).model.spec["name"] == "mlp"
    assert opponents_in("config.json", f"{name}:", f"./{name}") == [name, str(folder)]
    Path("elsewhere").mkdir()
    assert opponents_in("elsewhere/config.json", name) == [name]


def test_a_default_or_a_parsed_name_is_never_taken_for_a_folder():
    untrained_checkpoint("greedy/final.safetensors")
    config = {"game": GAME.name, "total_steps": 1, "opponents": "greedy:", "evaluation": {"games": 2}}
    train(config, "run", overrides={"ppo.num_envs": 2, "threads": 1})
    stored = json.loads(Path("run/run.json").read_text())["config"]
    assert "greedy" in stored["opponents"] and "greedy" in stored["evaluation"]["opponents"]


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
    stored = next(iter(load_config("sub/config.json")[0].stored()["opponents"]))
    assert stored.startswith("final.safetensors#") and stored.endswith(":temperature=0")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        *((f"ppo:temperature={text}", "from 0 to 1,000") for text in ("", "-1", "nan", "inf", "hot")),
        ("greedy:temperature=0", "'greedy' takes no settings"),
        ("ppo:temprature=0", "unknown ppo setting 'temprature'"),
        ("runs/a:topk=3", "unknown runs/a setting 'topk'"),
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
