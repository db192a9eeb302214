import pickle

import cloudpickle
import gymnasium
import numpy as np
import pytest
import torch
from reference.playing import mid_game
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

from cabriola.agents import FunctionAgent
from cabriola.agents.sb3 import LearnerVecEnv, LegalMovePolicy, SB3Agent
from cabriola.envs import BatchEnv, load_game
from cabriola.training import evaluate
from libraries.test_gymnasium import env_id

SMALL = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 0, "device": "cpu"}


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


@pytest.mark.filterwarnings("ignore:The learner forfeits")
def test_sb3s_checker_passes(name):
    check_env(gymnasium.make(env_id(name)).unwrapped)


def test_the_native_vec_env_matches_sb3s_own(name):
    opponent = FunctionAgent(lambda _, mask: np.flatnonzero(mask)[-1])
    arguments = {"players": 3, "seat": 2, "reward": "score", "opponent": opponent}
    native = LearnerVecEnv(name, 3, **arguments)
    stock = DummyVecEnv([lambda: gymnasium.make(env_id(name), **arguments)] * 3)
    assert is_masking_supported(native) and not native.has_attr("no_such_thing")
    native.seed(4), stock.seed(4)
    np.testing.assert_equal(native.reset(), stock.reset())
    episodes = np.zeros(3)
    while episodes.min() < 2:
        masks = get_action_masks(native)
        np.testing.assert_equal(masks, get_action_masks(stock))
        (*arrays, infos), (*expected, expected_infos) = (
            env.step(masks.argmax(axis=1)) for env in (native, stock)
        )
        np.testing.assert_equal(arrays, expected)
        for row in np.flatnonzero(arrays[2]):
            for key in ("terminal_observation", "TimeLimit.truncated", "seat", "outcome"):
                np.testing.assert_equal(infos[row][key], expected_infos[row][key])
        episodes += arrays[2]


@pytest.mark.parametrize("policy", ["MlpPolicy", LegalMovePolicy])
def test_maskable_ppo_trains_evaluates_and_reloads(name, policy, tmp_path):
    game = load_game(name)
    train_env, eval_env = (VecMonitor(LearnerVecEnv(game, 4, reward="shaped", illegal="raise")) for _ in "te")
    options = {"game": game} if policy is LegalMovePolicy else {"net_arch": [16]}
    model = MaskablePPO(policy, train_env, policy_kwargs=options, **SMALL)
    before = weights(model)
    callback = MaskableEvalCallback(eval_env, n_eval_episodes=4, eval_freq=32, log_path=str(tmp_path))
    model.learn(128, callback)
    assert weights(model).isfinite().all() and not torch.equal(weights(model), before)
    with np.load(tmp_path / "evaluations.npz") as log:
        assert log["results"].shape == log["successes"].shape == (1, 4)

    model.save(tmp_path / "model")
    state, loaded = mid_game(game), MaskablePPO.load(tmp_path / "model", device="cpu")
    assert SB3Agent(loaded, game).action_probabilities(state) == SB3Agent(model, game).action_probabilities(
        state
    )


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO])
def test_a_model_plays_legal_moves_as_an_agent(name, algorithm):
    game = load_game(name)
    model = algorithm("MlpPolicy", LearnerVecEnv(game, 2), policy_kwargs={"net_arch": [16]}, **SMALL)
    state, agent = mid_game(game), SB3Agent(model, game)
    policy = agent.action_probabilities(state)
    assert list(policy) == state.legal_actions() and sum(policy.values()) == pytest.approx(1)
    assert SB3Agent(model, game, deterministic=True).act(state) == max(policy, key=policy.get)
    result = evaluate(game, [agent, "greedy"], games=8)
    assert result.agents[0].name == algorithm.__name__ and result.agents[0].win_share < 0.5


def test_a_batch_of_moves_follows_the_models_probabilities():
    game = load_game("goat_n_goat")
    model = MaskablePPO("MlpPolicy", LearnerVecEnv(game, 2), **SMALL)
    torch.nn.init.normal_(model.policy.action_net.bias)
    batch, agent = BatchEnv(game, 2000), SB3Agent(model, game)
    batch.reset(seed=[1] * 2000)
    shares = np.bincount(agent.act_batch(batch), minlength=game.num_distinct_actions()) / 2000
    policy = agent.action_probabilities(batch.state(0))
    assert len(policy) > 2 and shares[list(policy)] == pytest.approx(list(policy.values()), abs=0.04)


def test_an_agent_normalises_observations_as_its_model_did():
    game = load_game("goat_n_goat")
    env = VecNormalize(LearnerVecEnv(game, 4))
    model, state = MaskablePPO("MlpPolicy", env, **SMALL).learn(1), mid_game(game)
    seen = torch.tensor(env.normalize_obs(state.observation_tensor()))[None]
    expected = model.policy.get_distribution(seen, state.legal_actions_mask()).distribution.probs[0]
    agent = SB3Agent(model, game)
    for twin in (agent, pickle.loads(cloudpickle.dumps(agent))):  # As it travels to a tournament's workers.
        policy = twin.action_probabilities(state)
        assert len(policy) > 1 and list(policy.values()) == pytest.approx(expected[list(policy)].tolist())


def test_a_model_that_does_not_fit_is_refused():
    env = LearnerVecEnv("goat_n_goat", 2)
    with pytest.raises(ValueError, match="the model has the spaces"):
        SB3Agent(MaskablePPO("MlpPolicy", env, **SMALL), "animouv")
    with pytest.raises(ValueError, match="not a DQN; FunctionAgent takes any"):
        SB3Agent(DQN("MlpPolicy", env, buffer_size=10), "goat_n_goat")


def test_the_example_trains(name, example):
    model = example("sb3_maskable_ppo")["train"](name, steps=1)
    assert model.num_timesteps > 0 and weights(model).isfinite().all()
