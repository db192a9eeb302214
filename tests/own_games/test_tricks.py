from unittest import mock

import gymnasium
import numpy as np
import pyspiel
import pytest
from reference.suite import GameSuite

from cabriola.envs import load_game, openspiel, registry
from cabriola.training import evaluate, train

with mock.patch.dict(registry._GAMES):  # Other tests expect the shipped games alone.
    from own_games.tricks import HAND, Tricks


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(registry._GAMES, Tricks.name, Tricks)
    openspiel._register(Tricks)  # Another test may have imported the game before the bridge.


class TestTricks(GameSuite):
    @pytest.fixture(params=[2, 3])
    def game(self, request, registered):
        return load_game("tricks", players=request.param)

    def check_conservation(self, game, observations):
        seen = game.observation_layout.split(observations)
        tricks, in_this_trick = np.divmod(seen["played"].sum(axis=1), game.num_players())
        assert np.allclose(HAND * seen["scores"].sum(axis=1), tricks)
        assert np.array_equal(seen["to_beat"].any(axis=1), in_this_trick > 0)
        assert np.isin(HAND - tricks - seen["hand"].sum(axis=1), [0, 1]).all()
        assert not (seen["hand"] * seen["played"]).any()


@pytest.mark.slow
def test_it_trains_and_beats_random(tmp_path):
    config = {
        "game": "tricks",
        "total_steps": 80_000,
        "threads": 1,
        "network": {"name": "mlp", "hidden": [64]},
    }
    checkpoint = train(
        config,
        tmp_path / "run",
        overrides={"ppo.n_steps": 10, "ppo.batch_size": 512, "ppo.learning_rate": 1e-2},
    )
    assert evaluate("tricks", [checkpoint, "random"], games=2000).agents[0].ci95[0] > 0.53


def test_other_libraries_find_it():
    env = gymnasium.make("cabriola/Tricks-v0", players=3, opponent="greedy")
    assert env.reset(seed=0)[1]["action_mask"].sum() == HAND and env.metadata["render_modes"] == ["ansi"]
    game = pyspiel.load_game("cabriola_tricks")
    assert game.get_type().max_num_players == 3
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)
