import copy
import itertools
import pickle
import random

import cloudpickle
import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import NormalizeObservation, TransformObservation
from reference.playing import mid_game, positions
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.policies import BaseModel
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecMonitor, VecNormalize

from agents.gym.test_env import env_id
from cabriola.agents import FunctionAgent
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.sb3 import LearnerVecEnv, LegalMovePolicy, SB3Agent
from cabriola.agents.sb3.observations import look_changed
from cabriola.envs import BatchEnv, load_game
from cabriola.training import evaluate

SMALL = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 0, "device": "cpu"}


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


@pytest.mark.filterwarnings("ignore:The learner forfeits")
def test_sb3s_checker_passes(name):
    check_env(gymnasium.make(env_id(name)).unwrapped)


@pytest.mark.parametrize("limit", [None, 5])
def test_the_native_vec_env_matches_sb3s_own(name, limit):
    opponent = FunctionAgent(lambda _, mask: np.flatnonzero(mask)[-1])
    arguments = {"players": 3, "seat": 2, "reward": "score", "opponent": opponent, "max_episode_steps": limit}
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
        np.testing.assert_equal((infos, native.reset_infos), (expected_infos, stock.reset_infos))
        episodes += arrays[2]


@pytest.mark.slow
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


def test_the_vec_env_renders_every_table():
    texts, pictures = (LearnerVecEnv("animouv", 2, render_mode=mode) for mode in ("ansi", "rgb_array"))
    one = gymnasium.make(env_id("animouv"), render_mode="ansi", seat=0)
    for env in (texts, pictures):
        env.seat = 0
        env.seed(0), env.reset()
    one.reset(seed=1)
    assert texts.render().endswith("\n\n" + one.render())
    height, width, _ = pictures.get_images()[0].shape
    assert pictures.render().shape == (2 * height, width, 3)


def test_an_attribute_of_the_users_own_is_kept():
    env = LearnerVecEnv("animouv", 2)
    env.set_attr("stage", 3)
    assert env.get_attr("stage", [1]) == [3]
    with pytest.raises(ValueError, match="set it for all at once"):
        env.set_attr("stage", 4, indices=0)
    with pytest.raises(ValueError, match="a game's index must be"):
        env.set_attr("seat", 0, indices=[2])


def test_copies_of_agents_play_on_alike_and_apart():
    game = load_game("goat_n_goat")
    model = MaskablePPO("MlpPolicy", LearnerVecEnv(game, 2), policy_kwargs={"net_arch": [4]}, **SMALL).learn(
        1
    )
    state = max(
        map(copy.copy, positions(game, 0)), key=lambda s: len(s.legal_actions()) * (not s.is_chance_node())
    )
    for agent in (SB3Agent(model, game), FunctionAgent(first_legal_action)):
        twins = [copy.copy(agent), copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
        expected = [agent.act(state) for _ in range(20)]
        assert len(set(expected)) > 1 or isinstance(agent, FunctionAgent)
        torch.nn.init.normal_(model.policy.action_net.bias, std=50)
        assert all([twin.act(state) for _ in range(20)] == expected for twin in twins)


def first_legal_action(_, mask):
    return mask.argmax()


# Wrappers that change observations


def halved(name):
    env = gymnasium.make(env_id(name))
    return TransformObservation(env, lambda observation: observation / 2, env.observation_space)


WRAPPERS = {
    "VecNormalize": lambda name: VecNormalize(LearnerVecEnv(name, 2)),
    "VecNormalize of one game": lambda name: VecNormalize(LearnerVecEnv(name, 1)),
    "NormalizeObservation": lambda name: NormalizeObservation(gymnasium.make(env_id(name))),
    "scaled within the space": halved,
}
ONE_UPDATE = SMALL | {"batch_size": 16}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_move_scorer_names_changed_observations_at_the_first_step(name, wrapper):
    model = MaskablePPO(LegalMovePolicy, WRAPPERS[wrapper](name), policy_kwargs={"game": name}, **ONE_UPDATE)
    with pytest.raises(ValueError, match=r"no wrapper may normalize .* VecNormalize\(env, norm_obs=False\)"):
        model.learn(1)
    assert model.num_timesteps == 0


def test_the_policy_takes_what_its_error_advises():
    for keywords, network in [({"norm_obs": False}, None), ({}, {"name": "mlp", "hidden": [4]})]:
        env = VecNormalize(LearnerVecEnv("goat_n_goat", 2), **keywords)
        model = MaskablePPO(
            LegalMovePolicy, env, policy_kwargs={"game": "goat_n_goat", "network": network}, **SMALL
        )
        before = weights(model)
        assert not torch.equal(weights(model.learn(1)), before)


def test_the_policy_refuses_another_shape():
    env = VecFrameStack(LearnerVecEnv("animouv", 2), 2)
    with pytest.raises(ValueError, match="and the same encoding, and use no wrapper that reshapes"):
        MaskablePPO(LegalMovePolicy, env, policy_kwargs={"game": "animouv"})


@pytest.mark.parametrize("options", [{}, {"players": 4}, {"observation": "basic"}])
def test_no_true_observation_looks_changed(name, options):
    batch = BatchEnv(name, 8, seed=9, **options)
    batch.reset()
    for _ in range(150):
        assert not any(look_changed(batch.game, row[None]) for row in batch.step(batch.random_actions())[0])


def trained_and_reloaded(env, tmp_path, /, **keywords):
    model = MaskablePPO("MlpPolicy", env, policy_kwargs={"net_arch": [4]}, **ONE_UPDATE).learn(1)
    model.save(tmp_path / "model")
    return model, MaskablePPO.load(tmp_path / "model", **keywords)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_model_that_plays_without_its_wrapper_is_refused(wrapper, tmp_path):
    live, loaded = trained_and_reloaded(WRAPPERS[wrapper]("goat_n_goat"), tmp_path)
    for model in [loaded] if wrapper.startswith("Vec") else [live, loaded]:
        with pytest.raises(ValueError, match=r"it was trained .*(VecNormalize, and|a wrapper)"):
            SB3Agent(model, "goat_n_goat")


def test_a_model_that_is_loaded_with_an_env_needs_its_own_statistics(tmp_path):
    plain, normalized = LearnerVecEnv("goat_n_goat", 2), WRAPPERS["VecNormalize"]("goat_n_goat")
    for env, cause in [(plain, "has none now"), (VecNormalize(plain), "is a new one")]:
        with pytest.raises(ValueError, match=cause):
            SB3Agent(trained_and_reloaded(normalized, tmp_path, env=env)[1], "goat_n_goat")

    normalized.save(tmp_path / "statistics")
    models = [
        *trained_and_reloaded(normalized, tmp_path, env=VecNormalize.load(tmp_path / "statistics", plain)),
        *trained_and_reloaded(VecNormalize(plain, norm_obs=False), tmp_path),
        *trained_and_reloaded(plain, tmp_path),
    ]
    assert all(SB3Agent(model, "goat_n_goat").name == "MaskablePPO" for model in models)


def test_a_move_scorer_needs_no_normalizer_of_rewards(tmp_path):
    env = LearnerVecEnv("goat_n_goat", 2)
    model = MaskablePPO(LegalMovePolicy, VecNormalize(env, norm_obs=False), **ONE_UPDATE).learn(1)
    model.save(tmp_path / "model")
    assert SB3Agent(MaskablePPO.load(tmp_path / "model", env), "goat_n_goat").game == env.game


# The game's options

OTHER_DECK = {"cards": [list(card) for card in itertools.combinations(range(12), 3)][::9][:24]}


@pytest.mark.parametrize("told", [{}, {"game": "animouv"}, {"game": "animouv", **OTHER_DECK}])
def test_the_policy_takes_its_options_from_the_environment(told, tmp_path):
    game = load_game("animouv", stall_limit=50, **OTHER_DECK)
    for env in (VecMonitor(LearnerVecEnv(game, 2)), gymnasium.make(env_id("animouv"), game=game)):
        model = MaskablePPO(LegalMovePolicy, env, policy_kwargs=told)
        model.save(tmp_path / "model")
        assert model.policy.network.game == MaskablePPO.load(tmp_path / "model").policy.network.game == game


@pytest.mark.parametrize(
    "told", [{"game": load_game("animouv")}, {"stall_limit": 50}, {"game": "goat_n_goat"}]
)
def test_the_policy_refuses_other_options_than_the_environments(told):
    with pytest.raises(ValueError, match="but the environment has animouv with cards="):
        MaskablePPO(LegalMovePolicy, LearnerVecEnv("animouv", 2, **OTHER_DECK), policy_kwargs=told)


def test_the_policy_asks_for_the_game_where_a_wrapper_hides_it():
    def wrapped():
        env = gymnasium.make(env_id("goat_n_goat"))
        return TransformObservation(env, np.copy, gymnasium.spaces.Box(0, 1, env.observation_space.shape))

    with pytest.raises(ValueError, match="does not name its game"):
        MaskablePPO(LegalMovePolicy, wrapped())
    model = MaskablePPO(LegalMovePolicy, wrapped(), policy_kwargs={"game": "goat_n_goat"})
    assert model.policy.network.game == load_game("goat_n_goat")


def test_a_move_scorer_moves_to_other_options_only_as_weights(tmp_path):
    same, other = LearnerVecEnv("animouv", 2), LearnerVecEnv("animouv", 2, **OTHER_DECK)
    model, path = MaskablePPO(LegalMovePolicy, LearnerVecEnv("animouv", 2)), tmp_path / "model"
    model.save(path)
    for move in (model.set_env, lambda env: MaskablePPO.load(path, env)):
        move(same)
        with pytest.raises(ValueError, match="of animouv with its defaults"):
            move(other)
    moved = MaskablePPO(LegalMovePolicy, other)
    moved.set_parameters(path)
    assert moved.policy.network.game == other.game and torch.equal(weights(moved), weights(model))


def test_a_stock_model_changes_its_options_and_its_space_needs_only_gymnasium():
    model = MaskablePPO("MlpPolicy", LearnerVecEnv("animouv", 2), policy_kwargs={"net_arch": [4]})
    assert b"cabriola." not in cloudpickle.dumps(model.observation_space)
    model.set_env(LearnerVecEnv("animouv", 2, stall_limit=50))
    assert SB3Agent(model, "animouv").game == load_game("animouv", stall_limit=50)


@pytest.mark.parametrize("policy", ["MlpPolicy", LegalMovePolicy])
def test_an_agent_takes_the_models_options_unless_others_are_stated(policy, tmp_path):
    MaskablePPO(policy, LearnerVecEnv("animouv", 2, stall_limit=50)).save(tmp_path / "model")
    model, plain = MaskablePPO.load(tmp_path / "model"), load_game("animouv")
    assert SB3Agent(model, "animouv").game == load_game("animouv", stall_limit=50)
    assert SB3Agent(model, "animouv", stall_limit=60).game == load_game("animouv", stall_limit=60)
    assert SB3Agent(model, plain).game == plain


def test_an_agent_works_out_features_under_its_tables_options():
    model, table = (
        MaskablePPO(LegalMovePolicy, LearnerVecEnv("animouv", 2)),
        load_game("animouv", **OTHER_DECK),
    )
    agent, native = SB3Agent(model, table), MaskablePPO(LegalMovePolicy, LearnerVecEnv(table, 2))
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    native.set_parameters(model.get_parameters())
    expected = SB3Agent(native, table).action_probabilities(state := mid_game(table))
    for twin in (agent, copy.copy(agent), pickle.loads(pickle.dumps(agent))):
        assert twin.action_probabilities(state) == pytest.approx(expected)
    assert model.policy.network.game == load_game("animouv")
    with pytest.raises(ValueError, match="the model is for cards="):
        SB3Agent(MaskablePPO("MlpPolicy", LearnerVecEnv("animouv", 2)), table)


# Memory


@pytest.mark.filterwarnings("ignore:The learner forfeits")
def test_a_recurrent_model_plays_as_its_own_predict_does():
    game = load_game("goat_n_goat", players=3)
    sizes = {"net_arch": [8], "lstm_hidden_size": 8, "n_lstm_layers": 2}
    env = VecNormalize(LearnerVecEnv(game, 2))
    model = RecurrentPPO("MlpLstmPolicy", env, policy_kwargs=sizes, **SMALL).learn(1)
    torch.nn.init.normal_(model.policy.action_net.weight, std=5)

    def predicted(state, memory):
        _, memory = model.predict(env.normalize_obs(state.observation_tensor()), memory)
        odds = model.policy.action_dist.distribution.logits[0, state.legal_actions()]
        return odds.softmax(0).tolist(), memory

    decisions, memories = [], [None] * 3
    for state in positions(game, seed=0, limit=70):
        if (seat := state.current_player()) >= 0:
            policy, memories[seat] = predicted(state, memories[seat])
            decisions.append((state.clone(), policy))
    assert any(policy != pytest.approx(predicted(state, None)[0], abs=0.01) for state, policy in decisions)

    agent = SB3Agent(model, game)
    for state, policy in decisions + random.Random(0).sample(decisions, 12):
        assert list(agent.action_probabilities(state).values()) == pytest.approx(policy, abs=1e-5)

    batch, best = BatchEnv(game, 3), copy.deepcopy(SB3Agent(model, game, deterministic=True))
    batch.reset()
    for _ in range(12):
        policies = [agent.action_probabilities(batch.state(row)) for row in range(3)]
        assert best.act_batch(batch).tolist() == [max(policy, key=policy.get) for policy in policies]
        batch.step(batch.random_actions())

    state = decisions[-1][0]
    before = agent.action_probabilities(state)
    model.learn(1)
    assert before != agent.action_probabilities(state) == SB3Agent(model, game).action_probabilities(state)


def test_our_network_with_memory_plays_but_is_not_trained_by_the_stock_algorithm():
    game, keywords = load_game("goat_n_goat"), {"game": "goat_n_goat", "network": {"name": "recurrent"}}
    model = MaskablePPO(LegalMovePolicy, LearnerVecEnv(game, 2), policy_kwargs=keywords, **SMALL)
    state = mid_game(game)
    for call in (lambda: model.learn(1), lambda: model.predict(state.observation_tensor())):
        with pytest.raises(ValueError, match="has memory, which MaskablePPO cannot carry"):
            call()

    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    agent, expected = SB3Agent(model, game, seed=3), NetworkAgent(game, model.policy.network, seed=3)
    batch = BatchEnv(game, 8)
    batch.reset()
    for _ in range(10):
        actions = copy.copy(agent).act_batch(batch).tolist()
        assert actions == agent.act_batch(batch).tolist() == expected.act_batch(batch).tolist()
        batch.step(actions)
    policy = expected.action_probabilities(state)
    assert agent.action_probabilities(state) == policy
    assert (
        SB3Agent(model, game, deterministic=True).action_probabilities(state)[max(policy, key=policy.get)]
        == 1
    )


# The private parts of Stable-Baselines3


def test_the_policy_is_saved_alone_and_built_again(tmp_path, monkeypatch):
    keywords = {"game": "goat_n_goat", "players": 3, "network": {"name": "move_scorer", "hidden": [4]}}
    model = MaskablePPO(LegalMovePolicy, LearnerVecEnv("goat_n_goat", 2, players=3), policy_kwargs=keywords)
    model.policy.save(tmp_path / "policy")
    loaded = LegalMovePolicy.load(tmp_path / "policy", device="cpu")
    assert loaded.network.game == load_game("goat_n_goat", players=3)
    assert torch.equal(torch.nn.utils.parameters_to_vector(loaded.parameters()), weights(model).cpu())

    monkeypatch.delattr(BaseModel, "_get_constructor_parameters")
    with pytest.raises(RuntimeError, match="relies on _get_constructor_parameters"):
        model.policy.save(tmp_path / "policy")
    del model._last_original_obs
    with pytest.raises(RuntimeError, match="relies on _last_original_obs"):
        SB3Agent(model, loaded.network.game)


def test_the_example_trains(name, example):
    train = example("sb3_maskable_ppo")["train"]
    untrained, trained = (weights(train(name, steps)) for steps in (0, 1))
    assert trained.isfinite().all() and not torch.equal(trained, untrained)
