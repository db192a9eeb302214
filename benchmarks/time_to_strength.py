"""How soon a two-line config draws level with the recipes of release 0.2.0. docs/results.md gives the method.

python benchmarks/time_to_strength.py     about 50 minutes. Finished runs are kept in build/time_to_strength/
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import tables
from startup import ROOT, installed
from tables import Row, percent
from timing import TITLES

from cabriola.agents.shipped import checkpoint_of
from cabriola.envs import load_game
from cabriola.training import evaluate
from cabriola.training.run.curves import SECONDS, STEPS

FOLDER = ROOT / "build" / "time_to_strength"
RELEASE = "0580cec"
SEEDS, MATCH_SEED, GAMES = (101, 102, 103), 20_271, 2000
"""The defaults were tuned on other seeds."""

GOAT = {"game": "goat_n_goat"}
LOCKED = {"game": "animouv", "options": {"lock_last_moved": True}}


class Run(NamedTuple):
    checkpoint: Path
    steps: int
    seconds: float
    """In rollouts and updates."""
    command_seconds: float | None
    late_pace: float
    """Steps a second over its second half."""


def trained(python: Path, config: str | Path, out: Path, **keys: Any) -> Run:
    """The run in `out`, made by the `cabriola` beside `python`. A short one compiles the kernels first."""
    command = [python.with_name("cabriola"), "train", config]
    if not (timed := out.with_suffix(".seconds")).exists():
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run([*command, "--out", scratch, "--set=total_steps=1"], check=True)
        start = time.perf_counter()
        subprocess.run([*command, "--out", out, *(f"--set={k}={v}" for k, v in keys.items())], check=True)
        timed.write_text(str(time.perf_counter() - start))
    with (out / "progress.csv").open(newline="") as file:
        log = [(int(row[STEPS]), float(row[SECONDS])) for row in csv.DictReader(file)]
    (half_steps, half_seconds), (steps, seconds) = log[len(log) // 2], log[-1]
    pace = (steps - half_steps) / (seconds - half_seconds)
    return Run(out / "final.safetensors", steps, seconds, float(timed.read_text()), pace)


def baseline(recipe: str, seed: int, **keys: Any) -> Run:
    if not (clone := FOLDER / RELEASE).exists():
        installed(RELEASE, clone)
    return trained(clone / ".venv" / "bin" / "python", recipe, FOLDER / f"{recipe}-{seed}", seed=seed, **keys)


def race(config: dict[str, Any], seed: int, divisor: int, recipe: str, theirs: Run) -> Row:
    """Train by `config` for the time of `theirs` over `divisor`, and play the two."""
    (file := FOLDER / f"{config['game']}.json").write_text(json.dumps(config))
    out = FOLDER / f"against-{recipe}-{theirs.steps}-{seed}"
    ours = trained(Path(sys.executable), file, out, seed=seed, minutes=theirs.seconds / divisor / 60)
    game = load_game(config["game"], **config.get("options", {}))
    own = evaluate(game, [ours.checkpoint, theirs.checkpoint], GAMES, MATCH_SEED).agents[0]
    row = {
        "Game": TITLES[game.name] + (", lock" if "options" in config else ""),
        "Against": f"`{recipe}`",
        "Million steps": f"{ours.steps / 1e6:.1f} : {theirs.steps / 1e6:.1f}",
        "Seconds of training": f"{ours.seconds:.0f} : {theirs.seconds:,.0f}",
        "Seconds with start-up and evaluations": f"{ours.command_seconds:.0f} : "
        + ("not run" if theirs.command_seconds is None else f"{theirs.command_seconds:.0f}"),
        "Win share, %": percent(own.win_share, own.ci95),
    }
    print(row, flush=True)
    return row


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    goat, animouv, rows, paces = "goat_n_goat-2p-v1", "animouv-2p-start-v1", [], []
    for seed in SEEDS:
        short = baseline(goat, seed, total_steps=6_000_000)
        rows.append(race(GOAT, seed, 3, goat, short))
        paces.append(short.late_pace)
    pace = sum(paces) / len(paces)
    shipped = Run(checkpoint_of(goat), 30_000_000, 30_000_000 / pace, None, pace)
    rows += [race(GOAT, seed, 3, goat, shipped) for seed in SEEDS]
    rows += [race(LOCKED, seed, 2, animouv, baseline(animouv, SEEDS[0])) for seed in SEEDS]
    tables.write("time_to_strength", rows)


if __name__ == "__main__":
    main()
