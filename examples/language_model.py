"""Rank a local Hugging Face chat model against the ladder. It needs `pip install transformers torch`.

python examples/language_model.py HuggingFaceTB/SmolLM2-135M-Instruct goat_n_goat --games 2 --retries 0

Even that small model needs a few seconds for each move on a CPU.
"""

import argparse

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from cabriola.agents import TextAgent
from cabriola.training import tournament

LADDER = ["random", "greedy", "expert", "ppo"]
PROMPTS_AT_ONCE = 8


def load(name: str, max_new_tokens: int = 32, retries: int = 2) -> TextAgent:
    """`name` is a model on the Hub, or a folder."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(name).to(device)

    def reply_batch(prompts: list[str]) -> list[str]:
        replies = []
        for first in range(0, len(prompts), PROMPTS_AT_ONCE):
            chats = [[{"role": "user", "content": text}] for text in prompts[first : first + PROMPTS_AT_ONCE]]
            inputs = tokenizer.apply_chat_template(
                chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
            ).to(device)
            tokens = model.generate(**inputs, max_new_tokens=max_new_tokens, do_sample=False)
            replies += tokenizer.batch_decode(
                tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
            )
        return replies

    return TextAgent(reply_batch=reply_batch, retries=retries)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="A name on the Hugging Face Hub, or a folder.")
    parser.add_argument("game")
    parser.add_argument("--games", type=int, default=20, help="Against each opponent.")
    parser.add_argument("--against", nargs="+", default=LADDER)
    parser.add_argument("--retries", type=int, default=2)
    parser.add_argument("--max-new-tokens", type=int, default=32, help="A model that thinks needs far more.")
    given = parser.parse_args()
    agents = {"model": load(given.model, given.max_new_tokens, given.retries)} | {n: n for n in given.against}
    print(tournament(given.game, agents, given.games, workers=1, progress=True))
