"""Sweep Animouv's networks and observations, for the table and the curves in docs/agents.md.

python benchmarks/ablation.py
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import tables
from tables import Row, percent

from cabriola.training import sweep
from cabriola.training.experiments.variants import Variant

CURVES = Path(__file__).resolve().parents[1] / "docs" / "images" / "ablation.svg"
GRID = {"network.name": ["move_scorer", "mlp"], "options.observation": ["full", "basic"]}
OVERRIDES = {"version": 1, "evaluation.every": 50_000}
SEEDS = 5


def row(variant: Variant) -> Row:
    greedy, random = variant.final["greedy"], variant.final["random"]
    return {
        "Network": f"`{variant.settings['network.name']}`",
        "Observation": f"`{variant.settings['options.observation']}`",
        "Win share against `greedy`, %": percent(greedy.win_share, greedy.ci95),
        "Mean score": round(greedy.mean_score, 1),
        "Win share against `random`, %": percent(random.win_share, random.ci95),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        result = sweep("animouv-quick", GRID, SEEDS, overrides=OVERRIDES, out=folder, progress=True)
        shutil.copyfile(Path(folder, "curves.svg"), CURVES)
    tables.write("ablation", [row(variant) for variant in result.variants])


if __name__ == "__main__":
    main()
