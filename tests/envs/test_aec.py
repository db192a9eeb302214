"""`GameSuite` runs the api, seed and parallel checkers on each game's variants. This is the rest."""

import random
import warnings

import numpy as np
import pettingzoo
import pytest
from reference.playing import random_legal

from cabriola.envs import aec_env, parallel_env

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # About its own example games.
    from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test, state_test

pytestmark = pytest.mark.filterwarnings("ignore:.*forfeits the game")


@pytest.mark.filterwarnings("ignore::UserWarning")  # Old checkers dislike masks in others' games too.
def test_the_stock_checkers_pass(name):
    api_test(aec_env(name, players=3), num_cycles=30)
    seed_test(lambda: aec_env(name), num_cycles=30)
    parallel_api_test(parallel_env(name, players=3), num_cycles=30)
    parallel_seed_test(lambda: parallel_env(name), num_cycles=30)
    state_test(aec_env(name), parallel_env(name), num_cycles=10)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="PettingZoo has a registry from 1.27")
@pytest.mark.parametrize(("api", "kind"), [("aec", pettingzoo.AECEnv), ("parallel", pettingzoo.ParallelEnv)])
def test_the_registry_passes_options_on(name, api, kind):
    env = pettingzoo.make(api, f"cabriola/{name}-v0", players=4, observation="basic")
    assert isinstance(env, kind) and len(env.possible_agents) == 4
    game = env.unwrapped.game
    assert (game.name, game.get_parameters()["observation"]) == (name, "basic")


def test_the_parallel_view_plays_the_same_game(name):
    arguments = {"players": 3, "reward": "shaped", "illegal": "raise", "render_mode": "ansi"}
    turns, parallel, rng = aec_env(name, **arguments), parallel_env(name, **arguments), random.Random(0)
    assert (parallel.render_mode, parallel.metadata) == ("ansi", turns.metadata)
    turns.reset(seed=5)
    seen, _ = parallel.reset(seed=5)
    while parallel.agents:
        assert [agent for agent in seen if seen[agent]["action_mask"].any()] == [turns.agent_selection]
        action = random_legal(turns, rng)
        actions = dict.fromkeys(parallel.agents, "ignored") | {turns.agent_selection: action}
        seen, rewards, terminated, truncated, _ = parallel.step(actions)
        turns.step(action)
        assert (rewards, terminated, truncated) == (turns.rewards, turns.terminations, turns.truncations)
        views = [seen[agent]["observation"] for agent in parallel.possible_agents]
        assert (
            np.array_equal(parallel.state(), np.concatenate(views))
            and parallel.state() in parallel.state_space
        )
        assert np.array_equal(parallel.state(), turns.state())
    assert parallel.game_state.is_terminal() and parallel.render() == turns.render() == str(turns.game_state)


def test_the_parallel_view_needs_a_game_and_the_movers_action(name):
    env = parallel_env(name)
    with pytest.raises(ValueError, match="call reset"):
        env.step({"player_0": 0})
    env.reset(seed=0)
    for actions in ({"player_1": 0}, [0, 0], None):
        with pytest.raises(ValueError, match="an action for the mover, player_0"):
            env.step(actions)


def test_the_example(name, example):
    loops = example("pettingzoo_loop")
    in_turns, in_parallel = loops["play_in_turns"](name), loops["play_in_parallel"](name)
    assert len(in_turns) == 3 and sum(in_turns.values()) == pytest.approx(0) and any(in_turns.values())
    assert (
        len(in_parallel) == 3 and sum(in_parallel.values()) == pytest.approx(0) and any(in_parallel.values())
    )
