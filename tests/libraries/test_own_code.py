"""A user's own training loop, network and function."""

import numpy as np
import pytest
import torch
from reference.playing import mid_game

from cabriola.agents import FunctionAgent, load_agent, register_network
from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.envs import BatchEnv, load_game
from cabriola.training import evaluate, tournament, train

TINY = {"total_steps": 128, "threads": 1, "ppo.num_envs": 8, "ppo.n_steps": 16, "evaluation.games": 2}


def assert_exported_program_agrees(checkpoint, name, target, export):
    export(checkpoint, name, target)
    agent, step = load_agent(checkpoint, name), BatchEnv(name, 7, seed=1).reset()
    inputs = agent.network_inputs({"observation": step.observation, "action_mask": step.action_mask})
    torch.testing.assert_close(torch.export.load(target).module()(*inputs), agent.network(*inputs))


def test_an_own_network_trains_reloads_is_rated_and_exports(name, example, tmp_path):
    own = example("own_network")
    checkpoint = own["train_residual"](name, tmp_path / "run", **TINY, **{"network.width": 8})
    module = load_agent(checkpoint, name).network.module
    assert type(module) is own["Residual"] and module.entry.out_features == 8
    assert tournament(name, [checkpoint, "greedy"], games=4, workers=1).agents[0].win_share < 0.5
    assert_exported_program_agrees(checkpoint, name, tmp_path / "network.pt2", own["export"])

    del USER_NETWORKS["residual"]
    with pytest.raises(ValueError, match=r"unknown network 'residual'.*register_network"):
        load_agent(checkpoint, name)


def test_a_move_scorer_exports(name, example, tmp_path):
    checkpoint = train({"game": name}, tmp_path / "run", overrides=TINY)
    assert_exported_program_agrees(
        checkpoint, name, tmp_path / "network.pt2", example("own_network")["export"]
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("network", ["move_scorer", "residual"])
def test_training_on_cuda_gives_a_checkpoint_for_the_cpu(name, network, example, tmp_path):
    example("own_network")
    torch.cuda.reset_peak_memory_stats()
    idle = torch.cuda.max_memory_allocated()
    config = {"game": name, "device": "cuda", "network": network, "opponents": ["self", "pool"]}
    checkpoint = train(config, tmp_path / "run", overrides=TINY | {"total_steps": 512, "pool.every": 128})
    assert torch.cuda.max_memory_allocated() > idle
    assert all(weights.is_cpu for weights in load_agent(checkpoint, name).network.parameters())
    assert evaluate(name, [checkpoint, "random"], games=2).games == 2


@pytest.mark.parametrize(
    ("label", "factory"), [("mlp", torch.nn.Identity), ("", torch.nn.Identity), ("mine", 3)]
)
def test_a_bad_registration_is_refused(label, factory):
    with pytest.raises(ValueError, match="network"):
        register_network(label, factory)
    assert label not in USER_NETWORKS


def test_a_function_sees_the_movers_view(name):
    def last_legal(observation, mask):
        seen.append(observation)
        return np.flatnonzero(mask)[-1]

    seen, state, agent = [], mid_game(load_game(name)), FunctionAgent(last_legal)
    assert agent.act(state) == state.legal_actions()[-1]
    assert np.array_equal(seen, [state.observation_tensor()])
    assert evaluate(name, [agent, "greedy"], games=2).agents[0].name == "last_legal"
    with pytest.raises(ValueError, match="chose an illegal action"):
        FunctionAgent(lambda _, mask: mask.argmin()).act(state)
    with pytest.raises(ValueError, match="takes a function"):
        FunctionAgent("greedy")


def test_the_own_loop_credits_each_seat_until_its_next_decision(example):
    own = example("own_loop_ppo")
    player, value = torch.tensor([[0], [1], [0], [0]]), torch.tensor([[1.0], [2.0], [3.0], [4.0]])
    reward = torch.tensor([[[1.0, 0.0]], [[2.0, 8.0]], [[4.0, -1.0]], [[1.0, 0.0]]])
    done, last_values = torch.tensor([[False], [False], [True], [False]]), torch.tensor([[10.0, 20.0]])
    config = own["Config"]("any", gamma=0.5, gae_lambda=1)
    advantages = own["seat_advantages"](player, value, reward, done, last_values, config)
    assert (advantages + value).flatten().tolist() == [1 + 2 + 0.5 * 4, 8 - 1, 4, 1 + 0.5 * 10]


def test_the_own_loop_runs_on_animouv(example):
    own = example("own_loop_ppo")
    policy = own["train"](own["Config"]("animouv", updates=2, num_envs=8))
    assert all(weights.isfinite().all() and weights.grad.any() for weights in policy.parameters())


def test_the_own_loop_learns_goat_n_goat(example):
    own = example("own_loop_ppo")
    policy = own["train"](own["Config"]("goat_n_goat", updates=20, num_envs=64))
    assert own["win_share"]("goat_n_goat", policy, games=40) > 0.75
