"""The engine against the plain models, node by node."""

import functools

import numpy as np
import pytest
from reference.playing import new_model
from reference.variants import ANIMOUV, GOAT_N_GOAT, VARIANTS, label

from cabriola.agents import load_agent
from cabriola.envs import aec_env

MAX_MOVES = 400
RARE_IN_ANIMOUV = {
    "aligned when drawn",
    "all cards won",
    "empty pile",
    "locked by a winning move",
    "moved without a card",
    "only the locked token could finish",
    "several winners",
    "stalled",
    "won off turn",
    "won on the last allowed move",
}
RARE_IN_GOAT_N_GOAT = {
    "all mountains claimed",
    "discard",
    "empty row",
    "nothing to reshuffle",
    "reshuffle",
    "short row",
}


def compare(state, model, viewer):
    assert state.current_player() == model.player
    assert state.scores() == model.scores()
    assert state.returns() == pytest.approx(model.returns())
    if state.is_chance_node():
        assert dict(state.chance_outcomes()) == pytest.approx(model.chances())
    elif not state.is_terminal():
        assert sorted(map(state.action_to_string, state.legal_actions())) == sorted(model.moves())
    parts = state.game.observation_layout.split(state.observation_tensor(viewer))
    expected = model.observation(viewer)
    assert parts.keys() == expected.keys()
    for name, part in parts.items():
        wanted = np.asarray(expected[name])
        assert part.shape == wanted.shape and np.abs(part - wanted).max() < 1e-6, f"{name} of seat {viewer}"


@functools.cache
def play_in_lockstep(game, agent_name, seed):
    """Return the rare branches that the game took."""
    envs = {reward: aec_env(game, reward=reward) for reward in ("outcome", "score", "shaped")}
    state, model, players = game.new_initial_state(), new_model(game), game.num_players()
    agent, viewers = load_agent(agent_name, game, seed=seed), np.random.default_rng(seed)

    def catch_up():
        for action in envs["outcome"].game_state.history()[len(state.history()) :]:
            compare(state, model, int(viewers.integers(players)))
            model.apply(action if state.is_chance_node() else state.action_to_string(action))
            state.apply_action(action)

    for env in envs.values():
        env.reset(seed=seed)
    catch_up()
    for _ in range(MAX_MOVES):
        if state.is_terminal():
            break
        action, before = agent.act(state), model.scores()
        bonus = np.eye(players)[model.player] * model.shaping(state.action_to_string(action))
        for env in envs.values():
            env.step(action)
        catch_up()
        gains = np.subtract(model.scores(), before)
        score = gains - (gains.sum() - gains) / (players - 1)
        for reward, expected in {"outcome": model.returns(), "score": score, "shaped": score + bonus}.items():
            assert list(envs[reward].rewards.values()) == pytest.approx(list(expected), abs=1e-6), reward
    for seat in range(players):
        compare(state, model, seat)
    return model.reached


def seeds(game):
    """More games where they are short."""
    return range(12 if game.max_game_length() < 100 else 1 if game.name == "animouv" else 2)


@pytest.mark.parametrize("agent", ["random", "greedy"])
@pytest.mark.parametrize("game", VARIANTS, ids=label)
def test_the_engine_follows_the_model(game, agent):
    for seed in seeds(game):
        play_in_lockstep(game, agent, seed)


@pytest.mark.parametrize(("games", "rare"), [(ANIMOUV, RARE_IN_ANIMOUV), (GOAT_N_GOAT, RARE_IN_GOAT_N_GOAT)])
def test_those_games_reach_the_rare_branches(games, rare):
    played = [(game, agent, seed) for game in games for agent in ("random", "greedy") for seed in seeds(game)]
    assert rare <= set().union(*(play_in_lockstep(*one) for one in played))
