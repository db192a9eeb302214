"""How tests/fixtures/release-0.1 was made. It runs under the first release (commit 60e9f6b) only.

With that release installed, from tests/: python -m release.make_fixtures_0_1 RELEASE_CHECKOUT

The fixtures stand for what users have stored, so they are never written again.
"""

import inspect
import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import CheckpointCallback

from cabriola.agents import load_agent
from cabriola.agents.sb3 import LearnerVecEnv, LegalMovePolicy
from cabriola.envs import BatchEnv, aec_env, load_game, parallel_env
from cabriola.training import train
from cabriola.training.selfplay import SelfPlayPPO
from release import probes
from release.probes import FIXTURES, TINY_TRAINING
from release.storing import (
    HOUSE_RULES,
    WIDE_BOARD,
    pickle_in_mid_game,
    play_game,
    stopped_at_last_entrant,
    stopped_in_update,
    store,
    store_pickle,
    writing,
)

SCORER = {**TINY_TRAINING, "network": {"name": "move_scorer", "hidden": [4]}}
GAMES = {
    **{f"animouv-{n}p": ("animouv", {"players": n}) for n in (2, 3, 4)},
    **{f"animouv-{n}p-basic": ("animouv", {"players": n, "observation": "basic"}) for n in (2, 4)},
    "animouv-3p-board": ("animouv", {"players": 3, "board": WIDE_BOARD, "stall_limit": 12}),
    **{f"goat_n_goat-{n}p": ("goat_n_goat", {"players": n}) for n in (2, 3, 4, 5)},
    **{f"goat_n_goat-{n}p-basic": ("goat_n_goat", {"players": n, "observation": "basic"}) for n in (2, 5)},
    "goat_n_goat-3p-rules": ("goat_n_goat", {"players": 3, **HOUSE_RULES}),
}


def make_signatures():
    def parameters(module, name):
        return [
            [each.name, each.kind.name, *([] if each.default is inspect.Parameter.empty else [each.default])]
            for each in probes.signature(module, name).parameters.values()
        ]

    listed = ((module, name) for module, names in probes.CALLABLES.items() for name in names.split())
    store("signatures", {f"{module}:{name}": parameters(module, name) for module, name in listed})


def make_checkpoints(scratch):
    for name in ("animouv", "goat_n_goat"):
        config = {**SCORER, "game": name, "total_steps": 300}
        shutil.copy(train(config, scratch / name), f"{name}.safetensors")


def make_games(release, scratch):
    games = {key: play_game(*game, seed) for seed, (key, game) in enumerate(GAMES.items())}
    store("games", games)
    store("encodings", {key: probes.encodings(saved, scratch) for key, saved in games.items()})
    shipped = sorted(path.stem for path in (release / "checkpoints").glob("*.safetensors"))
    store(
        "shipped",
        {name: probes.shipped_outputs(name, games[name.removesuffix("-start")]) for name in shipped},
    )


def make_environments():
    animouv, goats = load_game("animouv", players=3, stall_limit=20), load_game("goat_n_goat", players=3)
    one, many = gymnasium.make, gymnasium.make_vec
    envs = {
        "aec-animouv": aec_env(animouv, reward="shaped", render_mode="ansi"),
        "aec-goat_n_goat": aec_env(goats, reward="score", illegal="raise"),
        "parallel-animouv": parallel_env(animouv),
        "parallel-goat_n_goat": parallel_env(goats, reward="shaped"),
        "batch-animouv": BatchEnv(animouv, 3, reward="shaped"),
        "batch-goat_n_goat": BatchEnv(goats, 3, reward="score", threads=2),
        "gymnasium-scripted": one("cabriola/GoatNGoat-v0", players=3, opponent=["greedy", "expert"]),
        "gymnasium-checkpoint": one("cabriola/Animouv-v0", stall_limit=20, opponent="animouv.safetensors"),
        "vector-scripted": many("cabriola/Animouv-v0", 2, stall_limit=20, opponent="greedy", reward="score"),
        "vector-checkpoint": many("cabriola/GoatNGoat-v0", 2, opponent="goat_n_goat.safetensors"),
        "vector-sb3": LearnerVecEnv(goats, 2, opponent="random", seat=1, reward="score"),
    }
    pickle_in_mid_game(envs)
    np.savez_compressed("snapshot-animouv.npz", **envs["batch-animouv"].snapshot())
    store("environments", {name: probes.play_on(name, env) for name, env in envs.items()})

    state = list(probes.decisions(probes.stored("games")["animouv-2p"]))[20]
    agents = [load_agent(spec, state.game, 6) for spec in ("random", "expert", "ismcts:simulations=8")]
    store_pickle("state-and-agents", (state, agents))


def make_models(scratch):
    game, games = load_game("goat_n_goat"), probes.stored("games")
    arguments = {"n_steps": 8, "batch_size": 16, "n_epochs": 2, "learning_rate": 0.02, "seed": 0}
    policy = {"game": game, "network": {"name": "move_scorer", "hidden": [4]}}
    model = MaskablePPO(LegalMovePolicy, LearnerVecEnv(game, 2), policy_kwargs=policy, **arguments)
    model.learn(64).save("maskable_ppo.zip")

    config = {**SCORER, "game": "animouv", "total_steps": 150, "opponents": ["self", "greedy"]}
    train(config, scratch / "run", callback=CheckpointCallback(70, str(scratch / "zips")))
    shutil.copy(min((scratch / "zips").iterdir()), "checkpoint_callback.zip")
    played = {"maskable_ppo": games["goat_n_goat-2p"], "checkpoint_callback": games["animouv-2p"]}
    store("models", {name: probes.model_outputs(MaskablePPO.load(name), played[name]) for name in played})


def make_unfinished_work():
    runs = {
        "animouv": {"opponents": ["self", "pool", "ppo"], "reward": "lead", "options": {"stall_limit": 20}},
        "goat_n_goat": {"opponents": ["self", "pool", "greedy"], "players": 3, "same_opponents": 0.5},
    }
    for name, keys in runs.items():
        config = {**SCORER, "game": name, "total_steps": 300, "pool": {"every": 100}, **keys}
        with stopped_in_update(SelfPlayPPO, 4):
            train(config, f"run-{name}")
    with stopped_at_last_entrant():
        probes.run_tournament()
    with stopped_in_update(SelfPlayPPO, 6):
        probes.run_exploit()
    with stopped_in_update(SelfPlayPPO, 4):
        probes.run_sweep()


def main():
    release = Path(sys.argv[1]).resolve()
    with writing(FIXTURES, release) as scratch:
        shutil.copy(release / "tests" / "third_game" / "tricks.py", "tricks.py")
        make_signatures()
        make_checkpoints(scratch)
        make_games(release, scratch)
        make_environments()
        make_models(scratch)
        make_unfinished_work()


if __name__ == "__main__":
    main()
