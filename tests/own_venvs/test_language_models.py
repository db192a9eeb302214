import math

import torch
from reference.playing import positions
from transformers import AutoModelForCausalLM, AutoTokenizer

from cabriola.agents import load_agent
from cabriola.envs import BatchEnv, load_game
from cabriola.envs.text import prompt

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_prompt_takes_at_most_about_1500_tokens(name):
    tokenizer, lengths = AutoTokenizer.from_pretrained(MODEL), []
    for players in (2, 4 if name == "animouv" else 5):
        game = load_game(name, players=players)
        for agent in (None, load_agent("expert", game)):
            texts = [prompt(state) for state in positions(game, 0, agent, 600) if state.is_player_node()]
            lengths += map(len, tokenizer(texts)["input_ids"])
    assert max(lengths) <= 1650


def test_the_model_plays_a_batch(example):
    agent, batch = example("language_model")["load"](MODEL, 12, retries=0), BatchEnv("goat_n_goat", 2)
    batch.reset()
    batch.step(agent.act_batch(batch))
    assert (agent.counts.moves, agent.counts.replies) == (2, 2)
    (reply,) = agent.reply_batch(["What is the capital of France?"])
    assert "Paris" in reply and "What" not in reply


def test_grpo_rewards_replies_by_the_game(example):
    grpo = example("trl_grpo")
    saved = grpo["decisions"](games=1)[0]["state"]
    state = load_game("goat_n_goat").deserialize_state(saved)
    replies = [f"Move: {state.action_to_string(state.legal_actions()[0])}", "Hmm."]
    legal, unreadable = grpo["game_reward"]([[{"content": reply}] for reply in replies], [saved] * 2)
    assert legal > unreadable == grpo["UNREADABLE"]


def test_grpo_takes_steps(example, tmp_path):
    trainer = example("trl_grpo")["train"](MODEL, str(tmp_path), steps=2, generations=4)
    logged = [entry for entry in trainer.state.log_history if "reward" in entry]
    assert len(logged) == 2 and all(math.isfinite(entry["grad_norm"]) for entry in logged)
    before = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).lm_head.weight
    # Replies that all earn the same give no gradient.
    assert any(entry["reward_std"] for entry in logged) != torch.equal(before, trainer.model.lm_head.weight)
