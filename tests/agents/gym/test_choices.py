import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from reference.playing import mid_game, positions
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3.common.vec_env import VecNormalize

from agents.gym.test_env import env_id
from cabriola.agents import FunctionAgent
from cabriola.agents.sb3 import LearnerVecEnv, LegalMovePolicy, SB3Agent
from cabriola.envs import BatchEnv, aec_env, load_game
from cabriola.training import evaluate, tournament

SHORT = {"animouv": {"stall_limit": 8}, "goat_n_goat": {}}


def last_choice(observation, mask):
    """It turns every page."""
    return np.flatnonzero(mask)[-1]


def trained(env):
    return MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=16, n_epochs=1, seed=0).learn(16)


@pytest.mark.filterwarnings("error", "ignore:The learner forfeits", "ignore::DeprecationWarning")
def test_check_env_passes_without_warnings(name):
    check_env(gymnasium.make(env_id(name), encoding="choices").unwrapped, skip_render_check=True)


def test_opponents_rewards_seeds_and_limits_go_by_whole_moves(name):
    arguments = {"opponent": "greedy", "reward": "score", "max_episode_steps": 5}
    plain, listed = (LearnerVecEnv(name, 1, encoding=each, **arguments) for each in ("actions", "choices"))
    turns, agent, turned = (
        aec_env(name, encoding="choices"),
        FunctionAgent(last_choice, encoding="choices"),
        0,
    )
    for env in (plain, listed):
        env.seed(3)
        seen = env.reset()
    for number in range(1, 21):
        state = plain._games.state(0)
        turns.reset(options={"state": state})
        assert (turns.last()[0]["observation"] == seen).all()
        assert (turns.last()[0]["action_mask"] == listed.action_masks()).all()
        *pages, slot = turns.steps_for(move := agent.act(state))
        for action in pages:
            assert listed.step([action])[1:3] == (0, False)
        seen, reward, done, (info,) = listed.step([slot])
        assert (reward, done) == plain.step([move])[1:3] and done == (number % 5 == 0)
        assert not done or info["terminal_observation"] in listed.observation_space
        turned += len(pages)
    assert turned


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_vector_and_its_copies_play_on_alike(name, mode):
    envs = gymnasium.make_vec(
        env_id(name), 8, encoding="choices", autoreset_mode=mode, illegal="raise", **SHORT[name]
    )
    info, rng, ended = envs.reset(seed=0)[1], np.random.default_rng(0), 0
    for step in range(120):
        if step % 40 == 3 or not step:
            twins = copy.copy(envs), pickle.loads(pickle.dumps(envs))
        actions = (info["action_mask"] * rng.uniform(1, 2, info["action_mask"].shape)).argmax(axis=1)
        seen, _, terminated, _, info = envs.step(actions)
        assert seen in envs.observation_space and all((twin.step(actions)[0] == seen).all() for twin in twins)
        ended += terminated.sum()
    assert ended and envs.observation_layout.size == seen.shape[1]
    with pytest.raises(ValueError, match="encoding is fixed"):
        envs.set_attr("encoding", "actions")


def test_an_empty_slot_forfeits_or_raises():
    env = gymnasium.make(env_id("goat_n_goat"), encoding="choices", seat=0, illegal="raise")
    dead = env.reset(seed=0)[1]["action_mask"].argmin()
    with pytest.raises(ValueError, match="the live choices are"):
        env.step(dead)
    env.illegal = "forfeit"
    with pytest.warns(UserWarning, match="forfeits"):
        _, reward, terminated, _, info = env.step(dead)
    assert (reward, terminated, info["forfeit"], info["action_mask"].any()) == (-1, True, True, False)
    with pytest.raises(ValueError, match="the agent <lambda> chose an illegal action"):
        FunctionAgent(lambda _, mask: mask.argmin(), encoding="choices").act(env.game_state)


def test_a_model_comes_back_as_an_agent(name, tmp_path):
    game = load_game(name, **SHORT[name])
    trained(LearnerVecEnv(game, 2, encoding="choices")).save(tmp_path / "model.zip")
    model = MaskablePPO.load(tmp_path / "model.zip")
    agent, sure = SB3Agent(model, name), SB3Agent(model, game, deterministic=True, encoding="choices")
    by_hand = FunctionAgent(
        lambda seen, mask: model.predict(seen, action_masks=mask, deterministic=True)[0], encoding="choices"
    )
    batch = BatchEnv(game, 16)
    batch.reset()
    assert (sure.act_batch(batch) == by_hand.act_batch(batch)).all()
    for state in (state for state in positions(game, 0, limit=50) if state.is_player_node()):
        policy = copy.copy(agent).action_probabilities(state)
        assert list(policy) == state.legal_actions() and min(policy.values()) > 0
        assert sum(policy.values()) == pytest.approx(1) and sure.act(state) == by_hand.act(state)
    assert evaluate(game, [agent, by_hand], 4).games == 4
    assert tournament(game, [agent, by_hand, "random"], 2, workers=1).games == 6
    assert evaluate(name, [SB3Agent(model, name, players=3), "random", "random"], 3).games == 3


def test_a_model_that_does_not_fit_is_refused(tmp_path):
    env = LearnerVecEnv("goat_n_goat", 2, encoding="choices")
    with pytest.raises(ValueError, match="the same encoding"):
        SB3Agent(trained(env), "goat_n_goat", encoding="actions")
    with pytest.raises(ValueError, match="the same encoding"):
        MaskablePPO(LegalMovePolicy, env)
    with pytest.raises(ValueError, match="recurrent"):
        SB3Agent(RecurrentPPO("MlpLstmPolicy", env), "goat_n_goat")
    normalized = trained(VecNormalize(env))
    assert evaluate("goat_n_goat", [SB3Agent(normalized, "goat_n_goat"), "random"], 2).games == 2
    normalized.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="VecNormalize"):
        SB3Agent(MaskablePPO.load(tmp_path / "model.zip"), "goat_n_goat")


@pytest.mark.parametrize("encoding", ["actions", "choices"])
def test_every_learner_s_view_starts_from_a_state(name, encoding):
    state, turns = mid_game(load_game(name, players=3)), aec_env(name, players=3, encoding=encoding)
    turns.reset(options={"state": state})
    expected, arguments = turns.last()[0]["observation"], {"players": 3, "encoding": encoding}

    env = gymnasium.make(env_id(name), **arguments)
    for seed in range(5):
        seen, info = env.reset(seed=seed, options={"state": state})
        assert (seen == expected).all() and info["seat"] == state.current_player()
    env.seat = (state.current_player() + 1) % 3
    assert env.reset(options={"state": state})[1]["seat"] == env.game_state.current_player() == env.seat
    assert env.game_state.history()[: state.move_number()] == state.history()

    envs, vec_env = gymnasium.make_vec(env_id(name), 2, **arguments), LearnerVecEnv(name, 2, **arguments)
    for given, rows in [(state, [True, True]), ([None, state], [False, True])]:
        assert (envs.reset(seed=0, options={"state": given})[0] == expected).all(axis=1).tolist() == rows
    for options, rows in [({"state": state}, [True, True]), ([{}, {"state": state}], [False, True])]:
        vec_env.set_options(options)
        assert (vec_env.reset() == expected).all(axis=1).tolist() == rows
    assert not (vec_env.reset() == expected).all(axis=1).any()
    with pytest.raises(ValueError, match="players=2"):
        vec_env.set_options({"state": mid_game(load_game(name))})
