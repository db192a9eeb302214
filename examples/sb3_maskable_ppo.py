"""Stock `MaskablePPO` with `MlpPolicy` learns to beat `greedy`, from a short list of choices.

python examples/sb3_maskable_ppo.py animouv
"""

import sys

import torch
from sb3_contrib import MaskablePPO

from cabriola.agents.sb3 import LearnerVecEnv, SB3Agent
from cabriola.training import evaluate


def train(game: str, steps: int = 1_500_000, seed: int = 0) -> MaskablePPO:
    env = LearnerVecEnv(game, 64, encoding="choices", opponent="greedy", reward="score")
    return MaskablePPO("MlpPolicy", env, n_steps=64, batch_size=512, n_epochs=4, seed=seed).learn(steps)


if __name__ == "__main__":
    torch.set_num_threads(1)  # The network is too small to gain from more.
    game = sys.argv[1]
    print(evaluate(game, [SB3Agent(train(game), game), "greedy"]))
