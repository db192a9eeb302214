"""What each part of the `-v1` recipes is worth, for docs/agents.md.

python benchmarks/recipe_parts.py    # finished runs are kept in build/recipe_parts/
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import tables
from joblib import Parallel, delayed
from ladder import ROOT, SEEDS, from_scratch, game_of, title_of
from tables import Row, percent
from timing import usable_cores

from cabriola.agents.shipped import checkpoint_of
from cabriola.storage.text import folder_name
from cabriola.training import evaluate, train
from cabriola.training.run.curves import read_log

FOLDER = ROOT / "build" / "recipe_parts"
RESPONSE = checkpoint_of("animouv-2p-response-v1")
STAGES = [(players, stage) for players in (2, 3, 4) for stage in ("-start", "-main", "")]
GAMES = 1000
SHORT: dict[str, dict[str, Any]] = {
    "animouv": {
        "total_steps": 600_000,
        "workers": 1,
        "pool.every": 100_000,
        "ppo.num_envs": 256,
        "ppo.average_steps": 40_000,
    },
    "goat_n_goat": {"total_steps": 1_200_000},
}
"""The recipes in small: every run has these keys, and minibatches of 512."""


class Change(NamedTuple):
    game: str
    title: str
    keys: dict[str, Any]
    players: int = 2
    main_stage: bool = False
    """Whether it is in Animouv's main stage, whose job is to withstand a best response without the lock."""


_STEADY = {"ppo.ent_coef": 0.01, "ppo.final_ent_coef": None}
_ADAM = {"ppo.optimizer": "adam", "ppo.learning_rate": 3e-3}
_NO_RESPONSE = {"self": 76, "greedy": 7, "expert": 16, "random": 1}
CHANGES = [
    Change("animouv", "another seed", {"seed": 1}),
    Change(
        "animouv",
        "the `v0` features, with their fixed belief",
        {"network.features": "v0", "ppo.hidden_cards_coef": 0},
    ),
    Change("animouv", "no loss on the hidden cards", {"ppo.hidden_cards_coef": 0}),
    Change("animouv", "Adam", _ADAM),
    Change("animouv", "self-play alone", {"opponents": "self"}),
    Change("animouv", "never with the lock", {"options.lock_last_moved": False, "variants": []}),
    Change("animouv", "the `score` reward", {"reward": "score"}),
    Change("animouv", "a steady entropy weight, and no running average", _STEADY | {"ppo.average_steps": 0}),
    Change("animouv", "memory added", {"network.name": "recurrent"}),
    Change("animouv", "the privileged critic added", {"ppo.privileged_critic": True}),
    Change("animouv", "none, in the main stage", {}, main_stage=True),
    Change("animouv", "there, the default `safe_lead`", {"safe_lead": 3, "ppo.vf_coef": 2}, main_stage=True),
    Change("animouv", "there, no response among the opponents", {"opponents": _NO_RESPONSE}, main_stage=True),
    Change("animouv", "no sparring partner", {"opponents": {"greedy": 2, "expert": 1}}, players=4),
    Change("goat_n_goat", "another seed", {"seed": 1}),
    Change("goat_n_goat", "the `v0` features", {"network.features": "v0", "network.hidden": [128, 64]}),
    Change("goat_n_goat", "Adam", _ADAM),
    Change("goat_n_goat", "a steady entropy weight", _STEADY),
    Change(
        "goat_n_goat",
        "from random weights",
        {"init_from": None, "network": {"features": "v1", "hidden": [96, 96, 32]}},
        players=4,
    ),
]


def trained(change: Change) -> Path:
    recipe = "animouv-2p-main-v1" if change.main_stage else from_scratch(change.game, change.players)
    keys = {"ppo.batch_size": 512, "evaluation.opponents": [], **SHORT[change.game], **change.keys}
    name = folder_name(change.title if change.keys else "the recipe")
    return train(recipe, FOLDER / recipe / name, overrides=keys, resume=True)


def row(change: Change) -> Row:
    changed, whole = trained(change), trained(change._replace(keys={}))
    lock = change.game == "animouv" and not change.main_stage
    table = [changed, *[RESPONSE if change.main_stage else whole] * (change.players - 1)]
    game = game_of(change.game, change.players, lock)
    own, other, *_ = evaluate(game, table, GAMES, SEEDS[change.game]).agents
    return {
        "Game": title_of(change.game, lock),
        "Players": change.players,
        "The change": change.title,
        "Against": "the response" if change.main_stage else "the recipe",
        "Its win share, %": percent(own.win_share, own.ci95),
        "Mean scores": f"{own.mean_score:.1f} : {other.mean_score:.1f}",
        "Seconds": " : ".join(f"{read_log(each.parent).seconds:.0f}" for each in (changed, whole)),
    }


def stage_row(players: int, stage: str) -> Row:
    """How the shipped checkpoint of one of Animouv's stages fares."""
    recipe = f"animouv-{players}p{stage}-v1"

    def win_share(opponent: str, lock: bool) -> str:
        table = [checkpoint_of(recipe), *[opponent] * (players - 1)]
        own = evaluate(game_of("animouv", players, lock), table, GAMES, SEEDS["animouv"]).agents[0]
        return percent(own.win_share, own.ci95)

    return {
        "Stage": f"`{recipe}`",
        "Against `greedy`, %": win_share("greedy", lock=False),
        "Against `ppo-v0`, with the lock, %": win_share("ppo-v0", lock=True),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    parallel = Parallel(usable_cores())
    wholes = {(each.game, each.players, each.main_stage): each._replace(keys={}) for each in CHANGES}
    parallel(map(delayed(trained), wholes.values()))
    tables.write("recipe_parts", parallel(map(delayed(row), CHANGES)))
    tables.write("stages", parallel(delayed(stage_row)(*each) for each in STAGES))


if __name__ == "__main__":
    main()
