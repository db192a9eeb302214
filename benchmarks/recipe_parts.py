"""What each part of the `-v1` recipes is worth, for docs/agents.md.

python benchmarks/recipe_parts.py    # finished runs are kept in build/recipe_parts/
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import tables
from joblib import Parallel, delayed
from ladder import ROOT, SEED, from_scratch, game_of, title_of
from tables import Row, percent
from timing import usable_cores

from cabriola.envs.files.text import folder_name
from cabriola.training import evaluate, train
from cabriola.training.run.curves import read_log

FOLDER = ROOT / "build" / "recipe_parts"
GAMES = 1000
SHORT: dict[str, dict[str, Any]] = {
    "animouv": {"total_steps": 800_000, "pool.every": 100_000, "ppo.average_steps": 40_000},
    "goat_n_goat": {"total_steps": 1_200_000},
}
"""The recipes in small: every run has these keys, and minibatches of 512."""


class Change(NamedTuple):
    game: str
    title: str
    keys: dict[str, Any]
    players: int = 2


_STEADY = {"ppo.ent_coef": 0.01, "ppo.final_ent_coef": None}
_ADAM = {"ppo.optimizer": "adam", "ppo.learning_rate": 3e-3}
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
    recipe = from_scratch(change.game, change.players)
    keys = {"ppo.batch_size": 512, "evaluation.opponents": [], **SHORT[change.game], **change.keys}
    return train(recipe, FOLDER / recipe / folder_name(change.title), overrides=keys, resume=True)


def unchanged(change: Change) -> Change:
    return change._replace(title="the recipe", keys={})


def row(change: Change) -> Row:
    changed, whole, lock = trained(change), trained(unchanged(change)), change.game == "animouv"
    table = [changed, *[whole] * (change.players - 1)]
    own, other, *_ = evaluate(game_of(change.game, change.players, lock), table, GAMES, SEED).agents
    return {
        "Game": title_of(change.game, lock),
        "Players": change.players,
        "The change": change.title,
        "Its win share, %": percent(own.win_share, own.ci95),
        "Mean scores": f"{own.mean_score:.1f} : {other.mean_score:.1f}",
        "Seconds": " : ".join(f"{read_log(each.parent).seconds:.0f}" for each in (changed, whole)),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    parallel = Parallel(usable_cores())
    wholes = {(change.game, change.players): unchanged(change) for change in CHANGES}
    parallel(map(delayed(trained), wholes.values()))
    tables.write("recipe_parts", parallel(map(delayed(row), CHANGES)))


if __name__ == "__main__":
    main()
