"""What every kind of agent promises."""

import numpy as np
import pytest
import torch
from reference.playing import mid_game

from cabriola.agents import Agent, load_agent, register_network
from cabriola.agents.networks.checkpoint import write_checkpoint
from cabriola.agents.networks.modules import build_network
from cabriola.envs import BatchEnv, aec_env, load_game

NETWORKS = ["mlp", "move_scorer"]
every_kind = pytest.mark.parametrize("spec", ["random", "greedy", "expert", *NETWORKS], indirect=True)


@pytest.fixture(params=["animouv", "goat_n_goat"])
def game(request):
    return load_game(request.param, players=3)


@pytest.fixture
def spec(request, game, tmp_path):
    if request.param not in NETWORKS:
        return request.param
    network = build_network(game, {"name": request.param, "hidden": [4]})
    write_checkpoint(tmp_path / "agent.safetensors", network, {"seed": 0}, 0)
    return tmp_path / "agent.safetensors"


@every_kind
def test_one_move_and_a_batch_of_moves_follow_the_probabilities(game, spec):
    agent, batch = load_agent(spec, game), BatchEnv(game, 4)
    batch.reset()
    for _ in range(12):
        batch.step(agent.act_batch(batch))
    state = batch.state(2)
    policy = agent.action_probabilities(state)
    assert policy.keys() <= set(state.legal_actions())
    assert sum(policy.values()) == pytest.approx(1)
    assert agent.act(state) in policy
    drawn = agent.act_batch(batch, np.full(1000, 2))
    assert {action: np.mean(drawn == action) for action in policy} == pytest.approx(policy, abs=0.06)
    assert set(drawn) <= policy.keys()


@pytest.mark.parametrize("spec", ["random", "mlp"], indirect=True)
def test_the_seed_fixes_the_choices(game, spec):
    def choices(seed):
        agent = load_agent(spec, game, seed)
        return [agent.act(state) for _ in range(20)]

    state = mid_game(game)
    assert choices(1) == choices(1) != choices(2)


@every_kind
def test_an_agent_refuses_a_chance_node_and_another_game(game, spec):
    agent = load_agent(spec, game)
    with pytest.raises(ValueError, match="chance node"):
        agent.act(game.new_initial_state())
    with pytest.raises(ValueError, match="was loaded for"):
        agent.act(mid_game(load_game(game.name, players=2)))


@pytest.mark.parametrize("spec", NETWORKS, indirect=True)
def test_a_checkpoint_plays_from_the_aec_observation_alone(game, spec):
    agent, env = load_agent(spec, game), aec_env(game.name, players=3, illegal="raise")
    env.reset(seed=0)
    for _ in range(10):
        observation, policy = env.last()[0], agent.action_probabilities(env.unwrapped.game_state)
        assert policy[agent.predict(observation, deterministic=True)] == max(policy.values())
        env.step(agent.predict(observation))
    with pytest.raises(ValueError, match="'observation' and 'action_mask'"):
        agent.predict(observation["observation"])


def test_a_users_agent_needs_only_one_method(game):
    class Last(Agent):
        def action_probabilities(self, state):
            return {state.legal_actions()[-1]: 1.0}

    agent, batch = Last(), BatchEnv(game, 3)
    batch.reset()
    assert load_agent(agent, game) is agent
    assert agent.act_batch(batch).tolist() == [batch.state(i).legal_actions()[-1] for i in range(3)]
    with pytest.raises(NotImplementedError, match="must override"):
        Agent().act(batch.state(0))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gredy", "Did you mean 'greedy'"),
        ("", "unknown agent"),
        ("a/b", "no checkpoint at"),
        (3, "a name, a path"),
    ],
)
def test_a_bad_spec_is_refused(spec, message):
    with pytest.raises(ValueError, match=message):
        load_agent(spec, "animouv")


def test_a_built_in_network_cannot_be_replaced():
    with pytest.raises(ValueError, match="built-in"):
        register_network("mlp", dict)


@pytest.mark.parametrize("policy", [{}, {1: 0.0}, {1: -1.0, 2: 2.0}, {1: np.nan}, {2.7: 1.0}, {-1: 1.0}])
def test_a_users_bad_probabilities_are_refused(policy):
    class Careless(Agent):
        def action_probabilities(self, state):
            return policy

    with pytest.raises(ValueError, match="the agent Careless"):
        Careless().act(mid_game(load_game("animouv")))


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["mlp"], indirect=True)
@pytest.mark.parametrize("name", ["{}", "search:checkpoint={}"])
def test_a_network_that_gives_nan_is_refused(game, spec, name):
    agent, batch = load_agent(name.format(spec), game), BatchEnv(game, 2)
    batch.reset()
    with torch.no_grad():
        next(agent.network.parameters()).fill_(torch.nan)
    with pytest.raises(ValueError, match="gave NaN"):
        agent.act_batch(batch)


def test_an_agent_cannot_corrupt_the_games_it_is_shown(game):
    batch, env = BatchEnv(game, 1), aec_env(game)
    batch.reset()
    with pytest.raises(ValueError, match="read-only"):
        batch.records["player"] = 9
    env.reset(seed=0)
    while env.game_state.current_player() == 0:
        env.game_state.apply_action(env.game_state.legal_actions()[0])
    with pytest.raises(ValueError, match="look ahead on a clone"):
        env.step(0)
