"""A random learner against scripted opponents, in one Gymnasium environment and in a vector of them.

python examples/gymnasium_loop.py Animouv      # or GoatNGoat
"""

import sys

import gymnasium
import numpy as np


def play_one(title: str) -> float:
    env = gymnasium.make(f"cabriola.agents:cabriola/{title}-v0", players=3, opponent=["greedy", "random"])
    _, info = env.reset(seed=0)
    env.action_space.seed(0)
    terminated, total = False, 0.0
    while not terminated:
        _, reward, terminated, _, info = env.step(env.action_space.sample(info["action_mask"]))
        total += reward
    return total


def play_many(title: str, steps: int = 300) -> list[float]:
    envs = gymnasium.make_vec(
        f"cabriola.agents:cabriola/{title}-v0", 32, encoding="choices", opponent="greedy"
    )
    _, info = envs.reset(seed=0)
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(steps):
        masks = info["action_mask"]
        _, _, terminated, _, info = envs.step(np.where(masks, rng.random(masks.shape), -1).argmax(axis=1))
        outcomes += info["outcome"][terminated].tolist()
    return outcomes


if __name__ == "__main__":
    print("One game's return:", play_one(sys.argv[1]))
    print("The mean over a vector:", np.mean(play_many(sys.argv[1])))
