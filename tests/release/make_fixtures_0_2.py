"""How tests/fixtures/release-0.2 was made. It runs under release 0.2.0 (commit 0580cec) only.

With that release installed, from tests/: python -m release.make_fixtures_0_2 RELEASE_CHECKOUT

The fixtures stand for what users have stored, so they are never written again.
"""

import contextlib
import shutil
import sys
from pathlib import Path

import gymnasium
from sb3_contrib import MaskablePPO

from cabriola.agents import load_agent
from cabriola.agents.sb3 import LearnerVecEnv, LegalMovePolicy
from cabriola.envs import BatchEnv, aec_env, load_game
from cabriola.scripts.web.lobby import Lobby
from cabriola.scripts.web.server import create_app
from cabriola.training import evaluate, train
from cabriola.training.selfplay.trainer import Trainer
from release import probes
from release.probes import FIXTURES_0_2, TINY_TRAINING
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

V1 = {"name": "move_scorer", "features": "v1", "hidden": [4, 4]}
RECURRENT = {"name": "recurrent", "hidden": [4], "memory": 2}
LOCK = {"lock_last_moved": True}
ANIMALS = [f"animal {letter}" for letter in "abcdefghijkl"]
OWN_DECK = {
    "animals": ANIMALS,
    "cards": [[i, (i - 1) % 12, (i - gap) % 12] for gap in (3, 5) for i in range(12)],
}
GAMES = {
    "animouv-2p": ("animouv", {"players": 2, **LOCK}),
    "animouv-3p": ("animouv", {"players": 3}),
    "animouv-4p": ("animouv", {"players": 4, **LOCK}),
    "animouv-2p-basic": ("animouv", {"players": 2, "observation": "basic"}),
    "animouv-3p-own": ("animouv", {"players": 3, "board": WIDE_BOARD, "stall_limit": 12, **OWN_DECK, **LOCK}),
    **{f"goat_n_goat-{n}p": ("goat_n_goat", {"players": n}) for n in (2, 3, 4, 5)},
    "goat_n_goat-3p-rules": ("goat_n_goat", {"players": 3, "observation": "basic", **HOUSE_RULES}),
}


def saved_game(name):
    return probes.stored("games", FIXTURES_0_2)[name]


def make_games(release, scratch):
    games = {key: play_game(*game, seed) for seed, (key, game) in enumerate(GAMES.items())}
    store("games", games)
    for features in ("v1", "events"):
        found = {key: probes.encodings(saved, scratch, features) for key, saved in games.items()}
        if features != "v1":  # The other parts are the same for every set.
            found = {
                key: {part: own[part] for part in own if "features" in part} for key, own in found.items()
            }
        store(f"encodings-{features}", found)
    shipped = sorted(path.stem for path in (release / "checkpoints").glob("*-v1.safetensors"))
    store("shipped", {name: probes.shipped_outputs(name, games[probes.table_of(name)]) for name in shipped})


def make_checkpoints(scratch):
    networks = {
        "animouv-v1": V1,
        "animouv-recurrent": RECURRENT,
        "goat_n_goat-v1": V1,
        "goat_n_goat-recurrent": RECURRENT,
        "goat_n_goat-mlp": TINY_TRAINING["network"],
    }
    outputs = {}
    for name, network in networks.items():
        game = name.partition("-")[0]
        config = {**TINY_TRAINING, "game": game, "network": network, "total_steps": 600}
        # Large steps, so that the policy is far from uniform.
        path = train(config, scratch / name, overrides={"ppo.learning_rate": 0.03})
        shutil.copy(path, f"{name}.safetensors")
        outputs[name] = probes.checkpoint_outputs(path, saved_game(f"{game}-2p"))
    store("checkpoints", outputs)


def make_environments():
    animouv = load_game("animouv", players=3, stall_limit=20, **LOCK)
    short = {"stall_limit": 20, **LOCK}
    one, many = gymnasium.make, gymnasium.make_vec
    envs = {
        "aec-lock": aec_env(animouv, reward="shaped", render_mode="ansi"),
        "batch-own-deck": BatchEnv(load_game("animouv", **short, **OWN_DECK), 3, reward="score"),
        "batch-goat_n_goat": BatchEnv(load_game("goat_n_goat", players=4), 3, reward="shaped"),
        "gymnasium-v1": one("cabriola/GoatNGoat-v0", opponent="goat_n_goat-v1.safetensors"),
        "gymnasium-recurrent": one("cabriola/Animouv-v0", **short, opponent="animouv-recurrent.safetensors"),
        "vector-v1": many("cabriola/Animouv-v0", 2, **short, opponent="animouv-v1.safetensors"),
        "vector-recurrent": many("cabriola/GoatNGoat-v0", 2, opponent="goat_n_goat-recurrent.safetensors"),
        "vector-sb3": LearnerVecEnv(animouv, 2, opponent=["undoer", "blind"], reward="score"),
    }
    pickle_in_mid_game(envs)
    store("environments", {name: probes.play_on(name, env) for name, env in envs.items()})


def make_agents():
    """They have played before they are pickled, so their random streams are under way."""
    state = list(probes.decisions(saved_game("animouv-2p")))[20]
    agents = [load_agent(spec, state.game, 6) for spec in ("ppo", "search:simulations=8")]
    for agent in agents:
        probes.agent_play(agent, state)
    store_pickle("state-and-agents", (state, agents))
    store("agents", {agent.name: probes.agent_play(agent, state) for agent in agents})


def make_model():
    game = load_game("goat_n_goat")
    arguments = {"n_steps": 8, "batch_size": 16, "n_epochs": 2, "learning_rate": 0.02, "seed": 0}
    policy = {"game": game, "network": V1}
    model = MaskablePPO(LegalMovePolicy, LearnerVecEnv(game, 2), policy_kwargs=policy, **arguments)
    model.learn(64).save("maskable_ppo.zip")
    outputs = probes.model_outputs(MaskablePPO.load("maskable_ppo.zip"), saved_game("goat_n_goat-2p"))
    store("models", {"maskable_ppo": outputs})


def play_in_browser(game, seats, options, moves, resign=False):
    """Send what the page sends, and return the file that the server has kept."""
    client = create_app(Lobby(seed=7)).test_client()

    def post(address, **body):
        response = client.post(f"/api/{address}", json=body)
        assert response.status_code == 200, response.json
        return response.json

    view = post("new", game=game, seats=seats, options=options)
    while len(view["log"]) < moves or view["waiting_for"] != "move":
        if view["waiting_for"] == "move":
            view = post("move", version=view["version"], move=view["moves"][-1]["text"])
        else:
            view = post(view["waiting_for"], version=view["version"])
    return (post("resign", version=view["version"]) if resign else view)["file"]


def make_records(scratch):
    with contextlib.chdir(scratch):
        unfinished = play_in_browser("animouv", ["human", "ppo"], LOCK, moves=6)
        resigned = play_in_browser("goat_n_goat", ["greedy", "human", "random"], {}, moves=9, resign=True)
    shutil.copy(scratch / unfinished, "browser-unfinished.jsonl")
    shutil.copy(scratch / resigned, "browser-resigned.jsonl")
    game = load_game("animouv", stall_limit=10, **OWN_DECK, **LOCK)
    evaluate(game, {"champion": "ppo", "rival": "greedy"}, games=2, seed=8, record="match.jsonl")
    store("records", {path.stem: probes.record_contents(path) for path in sorted(Path().glob("*.jsonl"))})


def make_runs(scratch):
    tiny = {**TINY_TRAINING, "total_steps": 400}
    runs = {
        "soap": {
            **tiny,
            "game": "goat_n_goat",
            "network": V1,
            "opponents": ["self", "ppo"],
            "ppo": {**tiny["ppo"], "optimizer": "soap", "hidden_cards_coef": 0.5},
        },
        "variants": {
            **tiny,
            "game": "animouv",
            "options": {"stall_limit": 20},
            "variants": [{**LOCK, "safe_lead": 1}],
            "reward": "lead",
            "opponents": ["self", "pool", "undoer"],
            "pool": {"every": 100},
            "ppo": {**tiny["ppo"], "average_steps": 100},
        },
        "workers": {
            **tiny,
            "game": "goat_n_goat",
            "network": RECURRENT,
            "workers": 2,
            "opponents": ["self", "greedy"],
        },
    }
    Path("short.yaml").write_text("game: goat_n_goat\n")
    figures = {}
    for name, config in {**runs, "short": "short.yaml"}.items():
        run = Path(f"run-{name}")
        with stopped_in_update(Trainer, 1 if name == "short" else 3):
            train(config, run)
        copy = shutil.copytree(run, scratch / run)
        figures[name] = probes.next_update(copy / "config.yaml", copy)
    store("next-updates", figures)


def make_unfinished_work():
    with stopped_at_last_entrant():
        probes.run_tournament_0_2()
    with stopped_in_update(Trainer, 5):
        probes.run_exploit_0_2()
    with stopped_in_update(Trainer, 7):
        probes.run_sweep_0_2()


def make_start_relative():
    """The one edit by hand: a run's config.yaml gives `init_from` as an absolute path."""
    config = Path("exploit/checkpoint/config.yaml")
    config.write_text(config.read_text().replace(str(Path.cwd()), "../.."))


def main():
    release = Path(sys.argv[1]).resolve()
    with writing(FIXTURES_0_2, release) as scratch:
        make_games(release, scratch)
        make_checkpoints(scratch)
        make_environments()
        make_agents()
        make_model()
        make_records(scratch)
        make_runs(scratch)
        make_unfinished_work()
        make_start_relative()


if __name__ == "__main__":
    main()
