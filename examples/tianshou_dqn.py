"""Masked multi-agent DQN in Tianshou, with one learner a seat.

python examples/tianshou_dqn.py goat_n_goat
"""

import sys

from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, CollectStats, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from cabriola.envs import aec_env


def make_env(game: str) -> PettingZooEnv:
    return PettingZooEnv(aec_env(game, reward="shaped", illegal="raise"))


def make_learner(env: PettingZooEnv) -> DQN:
    size, actions = env.observation_space["observation"].shape, int(env.action_space.n)
    network = Net(state_shape=size, action_shape=actions, hidden_sizes=[128])
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.2)
    # Tianshou bootstraps from the next mover's observation, whoever that is, so look at own rewards alone.
    return DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=0.0)


def train(game: str, steps: int = 20_000) -> tuple[MultiAgentOffPolicyAlgorithm, VectorReplayBuffer]:
    env = make_env(game)
    algorithm = MultiAgentOffPolicyAlgorithm(algorithms=[make_learner(env) for _ in env.agents], env=env)
    envs, buffer = DummyVectorEnv([lambda: make_env(game)] * 4), VectorReplayBuffer(steps, 4)
    algorithm.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector[CollectStats](algorithm, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=40,
            update_step_num_gradient_steps_per_sample=0.1,
            batch_size=64,
        )
    )
    return algorithm, buffer


if __name__ == "__main__":
    rewards = train(sys.argv[1])[1].rew
    print("Mean shaped reward a step, by seat:", rewards.mean(axis=0))
