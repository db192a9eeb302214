"""Tianshou's DQN learns from a short list of choices, and comes back as an agent.

python examples/tianshou_dqn.py animouv
"""

import sys

import gymnasium
import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, CollectStats, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from cabriola.agents import FunctionAgent
from cabriola.training import evaluate

IDS = {
    "animouv": "cabriola.agents:cabriola/Animouv-v0",
    "goat_n_goat": "cabriola.agents:cabriola/GoatNGoat-v0",
}


class WithMask(gymnasium.ObservationWrapper):
    """Tianshou looks for the mask in the observation."""

    def observation(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        return {"obs": observation, "mask": self.unwrapped.action_masks().astype(bool)}


def train(game: str, steps: int = 60_000, encoding: str = "choices", seed: int = 0) -> FunctionAgent:
    def make_env() -> gymnasium.Env:
        return WithMask(gymnasium.make(IDS[game], encoding=encoding, opponent="greedy", reward="score"))

    np.random.seed(seed)
    torch.manual_seed(seed)
    env, envs = make_env(), DummyVectorEnv([make_env] * 16)
    envs.seed(seed)
    network = Net(
        state_shape=env.observation_space.shape, action_shape=env.action_space.n, hidden_sizes=[128]
    )
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.1)
    algorithm = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=0.9,
        n_step_return_horizon=3,
        target_update_freq=100,
    )
    buffer = VectorReplayBuffer(steps, len(envs))
    algorithm.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector[CollectStats](algorithm, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=160,
            update_step_num_gradient_steps_per_sample=0.05,
            batch_size=256,
            show_progress=False,
            verbose=False,
        )
    )

    @torch.no_grad()
    def dqn(observation: np.ndarray, mask: np.ndarray) -> int:
        values = network(observation[None])[0][0].numpy()
        return int(np.where(mask, values, -np.inf).argmax())

    return FunctionAgent(dqn, encoding=encoding)


if __name__ == "__main__":
    torch.set_num_threads(1)  # The network is too small to gain from more.
    game = sys.argv[1]
    print(evaluate(game, [train(game), "greedy"], games=200))
