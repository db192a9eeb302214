import copy
import hashlib
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from own_games.pokers import KuhnPoker
from reference.playing import mid_game, model_of, positions
from reference.variants import VARIANTS, label

from cabriola.envs import aec_env, load_game, parallel_env
from cabriola.envs.animouv import Animouv
from cabriola.envs.kernels import Choices
from cabriola.envs.moves import move_features

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # About its own example games.
    from pettingzoo.test import api_test, parallel_api_test, seed_test


def at(state, **arguments):
    env = aec_env(state.game, encoding="choices", **arguments)
    env.reset(seed=0, options={"state": state})
    return env


def every_way(env):
    """The move that each way through the pages ends in, with the slot's features, found by playing them."""
    length, found = len(env.game_state.history()), []
    while env is not None:
        seen, turned = env.last()[0], None
        slots = env.observation_layout.split(seen["observation"])["slots"]
        assert seen in env.observation_space(env.agent_selection)
        assert (slots[:, 0] == seen["action_mask"][:-1]).all() and not slots[slots[:, 0] == 0].any()
        for action in np.flatnonzero(seen["action_mask"]):
            after = copy.deepcopy(env)
            after.step(action)
            if len(after.game_state.history()) > length:
                found.append((after.game_state.history()[length], slots[action, 1:]))
            else:
                assert turned is None and after.agent_selection == env.agent_selection
                assert not any(after.rewards.values())
                turned = after
        env = turned
    return found


def crowded(name):
    """A position with more moves than a page holds."""
    game = load_game(name)
    return next(
        state.clone()
        for state in positions(game, 0)
        if state.is_player_node() and len(state.legal_actions()) > game.choices.slots
    )


@pytest.mark.parametrize("game", VARIANTS, ids=label)
def test_every_legal_move_is_reached_in_one_way(game):
    env = aec_env(game, encoding="choices", illegal="raise")

    @settings(max_examples=12)
    @given(st.integers(0, 2**32), st.floats(0, 1, exclude_max=True))
    def check(seed, share):
        states = [state.clone() for state in positions(game, seed, limit=150) if state.is_player_node()]
        state, reached = states[int(share * len(states))], []
        env.reset(options={"state": state})
        pages, turn = [env.last()[0]["action_mask"]], game.choices.slots
        while pages[-1][turn]:
            env.step(turn)
            pages.append(env.last()[0]["action_mask"])
        for number, mask in enumerate(pages):
            for slot in np.flatnonzero(mask[:turn]):
                env.reset(options={"state": state})
                for action in [turn] * number + [slot]:
                    env.step(action)
                reached.append(state.action_to_string(env.game_state.history()[state.move_number()]))
        assert sorted(reached) == sorted(model_of(state).moves())

    check()


def test_the_slots_show_their_moves_features_by_name_and_in_order(name):
    state = crowded(name)
    game, env, legal = state.game, at(state), state.legal_actions()
    described = move_features(game, state.observation_tensor()[None], state.legal_actions_mask()[None])
    position = dict(zip(game.move_features.position_names, described.position[0], strict=True))
    moves = {
        action: dict(zip(game.move_features.move_names, row, strict=True))
        for action, row in zip(legal, described.features, strict=True)
    }
    layout, found = env.observation_layout, every_way(env)
    for action, shown in found:
        assert shown.tolist() == [moves[action][column] for column in layout.columns["slots"][1:]]
    parts = layout.split(env.last()[0]["observation"])
    assert parts["position"].tolist() == [position[column] for column in layout.columns["position"]]
    assert dict(zip(layout.columns["page"], parts["page"], strict=True)) == {"number": 0, "has_next": 1}

    def rank(action):
        return [
            moves[action][key[1:]] if key[0] == "-" else -moves[action][key] for key in game.choices.order
        ]

    assert [action for action, _ in found] == sorted(legal, key=rank)


@pytest.mark.parametrize("reward", ["outcome", "score", "shaped"])
def test_a_game_is_the_same_as_in_whole_moves(name, reward):
    plain, listed = (
        aec_env(name, players=3, reward=reward, encoding=each) for each in ("actions", "choices")
    )
    rng, turned = np.random.default_rng(0), 0
    for env in (plain, listed):
        env.reset(seed=5)
    while not plain.last()[2]:
        assert (plain.agent_selection, plain.last()[1]) == (listed.agent_selection, listed.last()[1])
        move = rng.choice(plain.game_state.legal_actions())
        plain.step(*plain.steps_for(move))
        for action in listed.steps_for(move):
            listed.step(action)
            turned += action == listed.game.choices.slots
        assert plain.rewards == listed.rewards
    assert turned and listed.last()[2] and plain.game_state.history() == listed.game_state.history()
    assert not any(listed.observe(agent)["action_mask"].any() for agent in listed.agents)


def test_a_waiting_seat_sees_no_slot_and_no_page(name):
    env = at(crowded(name))
    (waiting,) = set(env.agents) - {env.agent_selection}
    before = env.observe(waiting)
    env.step(env.game.choices.slots)
    assert before["observation"].tobytes() == env.observe(waiting)["observation"].tobytes()
    assert not before["action_mask"].any()
    assert not env.observation_layout.split(before["observation"])["slots"].any()


@pytest.mark.parametrize("copier", [copy.copy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_page(name, copier):
    env = at(crowded(name))
    first = env.last()[0]["observation"]
    env.step(env.game.choices.slots)
    twin, second = copier(env), env.last()[0]["observation"]
    env.reset(options={"state": crowded(name)})
    assert (twin.last()[0]["observation"] == second).all() and (second != first).any()
    assert (env.last()[0]["observation"] == first).all()


def test_a_move_on_a_turned_page_is_out_of_reach(name):
    env = at(crowded(name))
    first = every_way(env)[0][0]
    env.step(env.game.choices.slots)
    with pytest.raises(ValueError, match="page that the mover has turned"):
        env.steps_for(first)


def test_an_empty_slot_is_an_illegal_move():
    state = next(s.clone() for s in positions(load_game("goat_n_goat"), 0) if s.is_player_node())
    env = at(state, illegal="raise")
    dead = env.last()[0]["action_mask"].argmin()
    with pytest.raises(ValueError, match=r"the live choices are \[0"):
        env.step(dead)
    with pytest.raises(ValueError, match="whole number from 0 to"):
        env.step(env.game.choices.slots + 1)
    assert env.game_state.history() == state.history()
    env = at(state)
    with pytest.warns(UserWarning, match="player_0 forfeits"):
        env.step(dead)
    assert env.rewards == {"player_0": -1, "player_1": 1} and all(env.terminations.values())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_pettingzoo_s_checks_pass(name):
    api_test(aec_env(name, players=3, encoding="choices"), num_cycles=100)
    seed_test(lambda: aec_env(name, encoding="choices"), num_cycles=50)
    parallel_api_test(parallel_env(name, encoding="choices"), num_cycles=100)


def test_a_game_with_plain_move_features_gets_them_all():
    ours = Animouv.move_features

    class Plain(Animouv):
        move_features, choices = ours._replace(position_names=(), move_names=()), Choices()

    state = mid_game(Plain())
    env = at(state)
    assert [action for action, _ in every_way(env)] == state.legal_actions()
    assert env.observation_layout.shapes["slots"] == (8, 1 + ours.move_size)
    assert env.observation_layout.columns["position"][0] == "feature_0"


def test_what_has_no_choices_is_refused():
    class Slip(Animouv):
        choices = Choices(order=("-win",))

    with pytest.raises(ValueError, match="Did you mean 'wins'"):
        aec_env(Slip(), encoding="choices")
    with pytest.raises(ValueError, match="no move features"):
        aec_env(KuhnPoker(), encoding="choices")
    with pytest.raises(ValueError, match="encoding must be one of"):
        parallel_env("animouv", encoding="choice")


@pytest.mark.parametrize(("name", "digest"), [("animouv", "4953ffe9"), ("goat_n_goat", "094af59b")])
def test_the_pages_that_users_models_read_never_change(name, digest):
    game = load_game(name, players=3)
    seen = [at(mid_game(game, seed)).last()[0]["observation"] for seed in range(4)]
    assert hashlib.sha256(np.round(seen, 2).tobytes()).hexdigest()[:8] == digest
