"""A recurrent agent against memoryless ones that have trained for the same time, for docs/methods.md.

python benchmarks/memory.py
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import tables
from cpu_clock import Clock
from tables import percent

from cabriola.training import evaluate, train

RECIPE = Path(__file__).resolve().parents[1] / "examples" / "memory.yaml"
SECONDS = 120
GAMES = 2000
TRAINING_SEED, MATCH_SEED = 1, 20_261
"""The recipe was tuned on other seeds."""

MEMORYLESS = {
    "`move_scorer`": {"network.name": "move_scorer"},
    "`move_scorer` on `events`": {"network.name": "move_scorer", "network.features": "events"},
}


def trained(folder: Path, changes: dict[str, Any]) -> tuple[Path, int]:
    clock = Clock(SECONDS)
    overrides = {"seed": TRAINING_SEED, "total_steps": 10**15, "evaluation.opponents": [], **changes}
    return train(RECIPE, folder, overrides=overrides, callback=clock), max(clock.seconds)


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        recurrent, steps = trained(Path(folder, "recurrent"), {})
        for index, (title, changes) in enumerate(MEMORYLESS.items()):
            rival, its_steps = trained(Path(folder, str(index)), changes)
            ours, theirs = evaluate("animouv", [recurrent, rival], GAMES, MATCH_SEED).agents
            rows.append(
                {
                    "`recurrent` against": title,
                    "Seconds each": SECONDS,
                    "Steps": f"{steps:,} : {its_steps:,}",
                    "Games": GAMES,
                    "Win share, %": percent(ours.win_share, ours.ci95),
                    "Mean scores": f"{ours.mean_score:.1f} : {theirs.mean_score:.1f}",
                }
            )
    tables.write("recurrent", rows)


if __name__ == "__main__":
    main()
