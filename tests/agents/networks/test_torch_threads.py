"""Agents keep to one torch thread where more would only wait for each other."""

import pytest
import torch
from sb3_contrib import MaskablePPO

from cabriola.agents import load_agent
from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.agents.sb3 import LearnerVecEnv, SB3Agent
from cabriola.envs import BatchEnv, load_game

GAME = load_game("goat_n_goat")


def threads_used(agent, module, games):
    seen, batch = set(), BatchEnv(GAME, games, seed=0)
    batch.reset()
    module.register_forward_hook(lambda *_: seen.add(torch.get_num_threads()))
    with torch_threads(3):
        agent.act_batch(batch)
        assert torch.get_num_threads() == 3
    return seen


@pytest.mark.parametrize(
    ("name", "games", "threads"), [("ppo", 1, 1), ("search:simulations=4", 1, 1), ("ppo", 256, 3)]
)
def test_a_checkpoint_takes_several_threads_only_for_many_positions(name, games, threads):
    agent = load_agent(name, GAME)
    assert threads_used(agent, agent.network, games) == {threads}


@pytest.mark.parametrize(("games", "threads"), [(1, 1), (256, 3)])
def test_an_sb3_model_takes_several_threads_only_for_many_positions(games, threads):
    model = MaskablePPO("MlpPolicy", LearnerVecEnv(GAME, 1), n_steps=64)
    assert threads_used(SB3Agent(model, GAME), model.policy.action_net, games) == {threads}
