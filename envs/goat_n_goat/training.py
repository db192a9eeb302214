"""How Goat 'n' Goat trains best. Stored runs rely on these values, so others need a new config version."""

from typing import Any


def training_defaults(players: int) -> dict[str, Any]:
    """The keys of a config for so many players."""
    return {
        "total_steps": 20_000_000,
        "network": {"features": "v1", "hidden": [48, 64, 32]},
        "checkpoint_every": 2_000_000,
        "evaluation": {"every": 2_000_000},
        "ppo": {
            # Each seat's last decision of a rollout is lost, so more seats need longer rollouts.
            "num_envs": 1024 if players == 2 else 512,
            "n_steps": 32 if players == 2 else 80,
            "batch_size": 1024,
            "n_epochs": 1,
            "advantage_filter": 0.5,
            "learning_rate": 1.5e-2,
            "final_learning_rate": 2e-5,
            "gamma": 0.999,
            "gae_lambda": 0.6,
            "vf_coef": 2,
            "ent_coef": 0.012,
            "final_ent_coef": 0.002,
            "move_cutoff": 2e-3,
        },
    }
