"""A recurrent agent against memoryless ones that have trained for the same time, for docs/results.md.

python benchmarks/memory.py
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tables
from cpu_clock import Clock
from tables import percent

from cabriola.training import evaluate, train

RECIPE = Path(__file__).resolve().parents[1] / "examples" / "memory.yaml"
SECONDS = 60
GAMES = 1000
TRAINING_SEED, MATCH_SEED = 1, 20_261
"""The recipe was tuned on other seeds."""

SCORER = {"`move_scorer`": {"network.name": "move_scorer"}}
ON_EVENTS = {"`move_scorer` on `events`": {"network.name": "move_scorer", "network.features": "events"}}
# Whom both sides train against, and the memoryless networks.
STUDIES = {
    "`greedy`": ({}, SCORER | ON_EVENTS),
    "itself and `greedy`": ({"opponents": {"self": 2, "greedy": 1}}, SCORER),
}


def trained(folder: Path, changes: dict[str, Any]) -> tuple[Path, int]:
    clock = Clock(SECONDS)
    overrides = {"seed": TRAINING_SEED, "total_steps": 10**15, "evaluation.opponents": [], **changes}
    return train(RECIPE, tempfile.mkdtemp(dir=folder), overrides=overrides, callback=clock), max(
        clock.seconds
    )


def study(title: str, folder: Path) -> Iterator[tables.Row]:
    opponents, memoryless = STUDIES[title]
    recurrent, steps = trained(folder, opponents)
    for name, network in memoryless.items():
        rival, its_steps = trained(folder, opponents | network)
        ours, theirs = evaluate("animouv", [recurrent, rival], GAMES, MATCH_SEED).agents
        yield {
            "Each trained against": title,
            "`recurrent` against": name,
            "Seconds each": SECONDS,
            "Steps": f"{steps:,} : {its_steps:,}",
            "Games": GAMES,
            "Win share, %": percent(ours.win_share, ours.ci95),
            "Mean scores": f"{ours.mean_score:.1f} : {theirs.mean_score:.1f}",
        }


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tables.write("recurrent", [row for title in STUDIES for row in study(title, Path(folder))])


if __name__ == "__main__":
    main()
