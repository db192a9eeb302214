import copy
import pickle
import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment
from reference.playing import positions, replayed
from reference.variants import SMALLEST

import cabriola.envs.openspiel  # noqa: F401 - registers the games
from cabriola.envs import load_game

SHORT = {"animouv": {"stall_limit": 6}, "goat_n_goat": {"mountains": "3/"}}


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 4])
def test_random_sim_test_passes_with_serialization(name, players):
    game = pyspiel.load_game(f"cabriola_{name}", {"players": players, **SHORT[name]})
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


def test_it_shows_what_the_engine_does(name):
    game = pyspiel.load_game(f"cabriola_{name}(players=3)")
    theirs = game.new_initial_state()
    for ours in positions(load_game(name, players=3), seed=0):
        for action in ours.history()[len(theirs.history()) :]:
            theirs.apply_action(action)
        assert (theirs.current_player(), theirs.legal_actions()) == (
            ours.current_player(),
            ours.legal_actions(),
        )
        assert np.array_equal(theirs.observation_tensor(1), ours.observation_tensor(1))
        for action in ours.legal_actions()[:1]:
            assert theirs.action_to_string(action) == ours.action_to_string(action)
    assert theirs.is_terminal() and theirs.returns() == ours.returns()
    assert theirs.information_state_string(1) == ours.information_state_string(1)


def test_copies_and_resampled_states_keep_their_game(name):
    game = pyspiel.load_game(f"cabriola_{name}", {"players": 3})
    *_, ours = positions(game.game, seed=0, limit=40)
    state = replayed(game, ours.history())
    assert pickle.loads(pickle.dumps(game)).game == game.game
    for twin in (state.clone(), copy.deepcopy(state), pickle.loads(pickle.dumps(state))):
        assert twin.history() == twin.game_state.history() == ours.history()
        twin.apply_action(twin.legal_actions()[0])
    assert state.game_state.history() == ours.history()
    guess = state.resample_from_infostate(0, random.Random(0).random)
    assert guess.information_state_string(0) == state.information_state_string(0)
    assert guess.history() == guess.game_state.history() != state.history()


@pytest.mark.parametrize(
    ("name", "key", "parameter", "option"),
    [
        ("animouv", "board", "/".join(SMALLEST), SMALLEST),
        ("goat_n_goat", "mountains", "3/4", [3, 4]),
        ("goat_n_goat", "mountains", "9/", [9]),
    ],
)
def test_a_list_is_one_string(name, key, parameter, option):
    game = pyspiel.load_game(f"cabriola_{name}", {key: parameter})
    assert game.game == pyspiel.load_game(str(game)).game == load_game(name, **{key: option})


@pytest.mark.parametrize(
    ("parameters", "cause"), [({"players": 9}, "players must be"), ({"mountains": "3,4"}, "must look like")]
)
def test_a_bad_parameter_is_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        pyspiel.load_game("cabriola_goat_n_goat", parameters)


def test_rl_environment_plays_a_whole_game(name):
    env, rng = rl_environment.Environment(f"cabriola_{name}"), random.Random(0)
    env.seed(0)
    step = env.reset()
    while not step.last():
        seat = step.observations["current_player"]
        assert len(step.observations["info_state"][seat]) == env.observation_spec()["info_state"][0]
        step = env.step([rng.choice(step.observations["legal_actions"][seat])])
    assert env.get_state.game_state.is_terminal() and step.rewards == env.get_state.game_state.returns()


def test_the_python_ismcts_bot_plays_our_agent(name, example):
    state = example("openspiel_ismcts")["play"](name, "random", simulations=3, **SHORT[name])
    assert state.is_terminal() and state.history() == state.game_state.history()
