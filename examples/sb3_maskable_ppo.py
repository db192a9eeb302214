"""Stock `MaskablePPO` with `MlpPolicy` learns to beat the random player.

python examples/sb3_maskable_ppo.py animouv
"""

import sys
import time

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecMonitor

from cabriola.agents.sb3 import LearnerVecEnv, SB3Agent
from cabriola.training import evaluate

# Checking every batch of logits takes longer than computing it, and fails on rounding with many actions.
torch.distributions.Distribution.set_default_validate_args(False)


def train(game: str, steps: int = 200_000, seed: int = 0, callback=None) -> MaskablePPO:
    model = MaskablePPO(
        "MlpPolicy",
        VecMonitor(LearnerVecEnv(game, 128, opponent="random", reward="shaped")),
        n_steps=16,
        batch_size=256,
        n_epochs=2,
        learning_rate=2e-3,
        gamma=0.8,  # The shaped reward pays for progress at once, so a short horizon learns fastest.
        gae_lambda=0.5,
        policy_kwargs={"net_arch": {"pi": [128], "vf": [32]}, "activation_fn": torch.nn.ReLU},
        seed=seed,
    )
    return model.learn(steps, callback)


if __name__ == "__main__":
    game, start = sys.argv[1], time.monotonic()
    model = train(game)
    print(f"Trained for {model.num_timesteps:,} steps in {time.monotonic() - start:.0f} s")
    print(evaluate(game, [SB3Agent(model, game), "random"], 1000))
