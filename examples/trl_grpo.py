"""A few steps of TRL's GRPO on single decisions. It needs `pip install trl`.

python examples/trl_grpo.py HuggingFaceTB/SmolLM2-135M-Instruct runs/grpo --steps 4
"""

import argparse
import functools

import gymnasium
import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from cabriola.agents import load_agent
from cabriola.envs.text import ReplyError

UNREADABLE = -10.0
"""The reward for a reply that names no legal move. It must be below that of a poor move."""


@functools.cache
def environment() -> gymnasium.Env:
    return gymnasium.make(
        "cabriola.agents:cabriola/GoatNGoat-v0",
        encoding="text",
        opponent="greedy",
        reward="shaped",
        illegal="raise",
    )


def decisions(games: int) -> Dataset:
    """The prompts that `expert` meets, each with its position. The model sees only the prompt."""
    env, rows = environment(), []
    expert = load_agent("expert", env.game)
    for seed in range(games):
        prompt, over = env.reset(seed=seed)[0], False
        while not over:
            state = env.game_state
            rows.append({"prompt": [{"role": "user", "content": prompt}], "state": state.serialize()})
            prompt, _, over, _, _ = env.step(state.action_to_string(expert.act(state)))
    return Dataset.from_list(rows)


def game_reward(completions: list[list[dict[str, str]]], state: list[str], **_: object) -> list[float]:
    """What one step pays for each reply. One seed gives all replies to a position the same cards to come."""
    env, rewards = environment(), []
    for (message,), saved in zip(completions, state, strict=True):
        env.reset(seed=0, options={"state": env.game.deserialize_state(saved)})
        try:
            rewards.append(env.step(message["content"])[1])
        except ReplyError:
            rewards.append(UNREADABLE)
    return rewards


def train(model: str, out: str, steps: int, generations: int = 8) -> GRPOTrainer:
    on_gpu = torch.cuda.is_available()
    settings = GRPOConfig(
        output_dir=out,
        max_steps=steps,
        num_generations=generations,
        per_device_train_batch_size=generations,
        max_completion_length=24,
        learning_rate=1e-5,
        logging_steps=1,
        report_to="none",
        use_cpu=not on_gpu,
        bf16=on_gpu,
    )
    trainer = GRPOTrainer(model, game_reward, settings, train_dataset=decisions(games=20))
    trainer.train()
    return trainer


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="A name on the Hugging Face Hub, or a folder.")
    parser.add_argument("out", help="The folder for the trained model.")
    parser.add_argument("--steps", type=int, default=4)
    given = parser.parse_args()
    train(given.model, given.out, given.steps).save_model()
