"""A checkpoint brings its own observation, so agents that were trained on different ones share a table."""

import json

import pytest

from cabriola.envs import load_game
from cabriola.training import evaluate, train

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_a_checkpoint_of_the_basic_observation_meets_the_shipped_one_without_a_flag(cabriola, tiny):
    train(tiny, "basic", overrides={"options.observation": "basic", "total_steps": 256})
    status, output, _ = cabriola("evaluate", "goat_n_goat", "basic", "ppo", "--games", 4, "--json")
    assert status == 0
    assert [agent["name"] for agent in json.loads(output)["agents"]] == ["basic", "ppo"]
    games = (load_game("goat_n_goat", observation=kind) for kind in ("basic", "full"))
    at_home, away = (evaluate(game, ["basic", "random"], 20).agents for game in games)
    assert at_home == away
