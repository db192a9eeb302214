"""Stock `MaskablePPO` with `MlpPolicy` learns to beat the random player.

python examples/sb3_maskable_ppo.py animouv
"""

import sys
import time

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

from cabriola.agents.sb3 import LearnerVecEnv, SB3Agent
from cabriola.training import evaluate

# Otherwise torch checks every batch of logits several times over.
torch.distributions.Distribution.set_default_validate_args(False)


def train(game: str, steps: int = 450_000, seed: int = 0) -> MaskablePPO:
    env = VecMonitor(LearnerVecEnv(game, 128, opponent="random", reward="shaped"))
    # Centring the observations is what gets Animouv going. The large epsilon keeps rare inputs small.
    env = VecNormalize(env, norm_reward=False, epsilon=0.1)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=8,
        batch_size=1024,
        n_epochs=1,
        learning_rate=3e-3,
        ent_coef=0.03,
        gamma=0.9,
        gae_lambda=0.5,  # The shaped reward pays for progress at once, so short traces are enough.
        policy_kwargs={"net_arch": {"pi": [128], "vf": [64]}},
        seed=seed,
    )
    return model.learn(steps)


if __name__ == "__main__":
    game, start = sys.argv[1], time.monotonic()
    model = train(game)
    print(f"Trained for {model.num_timesteps:,} steps in {time.monotonic() - start:.0f} s")
    print(evaluate(game, [SB3Agent(model, game), "random"], 1000))
