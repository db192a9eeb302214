"""How Animouv trains best. Stored runs rely on these values, so others need a new config version."""

from typing import Any


def training_defaults(players: int, lock: bool) -> dict[str, Any]:
    """The keys of a config for so many players, with or without `lock_last_moved`."""
    ppo = {
        "num_envs": 512,
        "batch_size": 512,
        "learning_rate": 1e-2,
        "final_learning_rate": 2e-4,
        "vf_coef": 2,
        "hidden_cards_coef": 0.5,
        "move_cutoff": 2e-3,
    }
    common = {
        "total_steps": 5_000_000,
        "reward": "lead",
        # Without the lock a defender can take every attack back, so attacking is learned with it.
        "variants": [] if lock else [{"lock_last_moved": True}],
        "network": {"features": "v1", "hidden": [64, 32]},
        "checkpoint_every": 1_000_000,
        "evaluation": {"every": 1_000_000},
    }
    if players == 2:
        ppo |= {"n_steps": 32, "n_epochs": 2, "advantage_filter": 0.75, "gamma": 0.98, "gae_lambda": 0.65}
        return common | {
            # The scripted players keep the agent scoring, and show its belief other ways to play.
            "opponents": {"self": 0.6, "pool": 0.07, "greedy": 0.2, "expert": 0.08, "random": 0.05},
            "pool": {"every": 400_000},
            "ppo": ppo | {"ent_coef": 0.035, "final_ent_coef": 0.018},
        }
    ppo |= {"n_steps": 48, "n_epochs": 1, "advantage_filter": 0.5, "gamma": 0.97, "gae_lambda": 0.7}
    return common | {
        # In self-play, blocking is learned first, and then no attack pays. Tables of `greedy` teach racing.
        "opponents": {"self": 0.3, "greedy": 0.45, "expert": 0.25},
        "same_opponents": 0.8,
        "ppo": ppo | {"ent_coef": 0.025, "final_ent_coef": 0.01},
    }
