"""Kill a training run again and again, resume it each time, and compare it with an unbroken run.

python benchmarks/kills.py --kills 20
"""

import argparse
import csv
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event

STEPS_A_KILL = 4000
LONGEST_WAIT = 0.2  # Seconds from a write to the kill: several rollouts and saves.
CLOCKS = ("time/fps", "time/training_seconds")

# Small, and saving so often that many kills fall inside a save.
CONFIG = {
    "game": "goat_n_goat",
    "players": 3,
    "threads": 1,
    "checkpoint_every": 400,
    "opponents": ["self", "pool", "greedy"],
    "network": {"hidden": [16]},
    "ppo": {"num_envs": 16, "n_steps": 24},
    "pool": {"size": 3, "every": 2000},
    "evaluation": {"opponents": ["random"], "games": 3, "every": 5000},
}


def start(config: Path, folder: Path) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "cabriola.scripts.main", "train", config, "--out", folder, "--resume"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def finish(process: subprocess.Popen[bytes], expected_status: int) -> None:
    messages = process.communicate()[1].decode()
    if process.returncode != expected_status:
        sys.exit(f"a run ended with status {process.returncode}, not {expected_status}:\n{messages}")


def kill_at_random(process: subprocess.Popen[bytes], folder: Path, rng: random.Random) -> None:
    """Some time after the run's first write or its first save. Before those it only imports."""

    def written() -> int:
        return watched.stat().st_mtime_ns if watched.exists() else 0

    watched = folder / rng.choices(["run.json", "resume.safetensors"], [1, 3])[0]
    before = written()
    while written() == before and process.poll() is None:
        time.sleep(0.002)
    time.sleep(rng.uniform(0, LONGEST_WAIT))
    process.kill()


def contents(folder: Path) -> dict[str, object]:
    """What the two runs must share."""
    with (folder / "progress.csv").open(newline="") as file:
        rows = [{key: row[key] for key in row if key not in CLOCKS} for row in csv.DictReader(file)]
    events = [
        Event.FromString(record)
        for path in sorted((folder / "tensorboard").iterdir())
        for record in RawEventFileLoader(str(path)).Load()
    ]
    return {
        "checkpoints": {
            path.name: path.read_bytes()
            for path in folder.rglob("*.safetensors")
            if path.name != "resume.safetensors"  # It holds the seconds spent.
        },
        "CSV rows": rows,
        "TensorBoard points": [
            (event.step, value.tag, value.simple_value)
            for event in events
            for value in event.summary.value
            if value.tag not in CLOCKS
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as scratch:
        config, unbroken, killed = (Path(scratch, name) for name in ("config.json", "unbroken", "killed"))
        config.write_text(json.dumps({**CONFIG, "total_steps": STEPS_A_KILL * (arguments.kills + 1)}))
        finish(start(config, unbroken), 0)
        for kill in range(1, arguments.kills + 1):
            process = start(config, killed)
            kill_at_random(process, killed, rng)
            finish(process, -signal.SIGKILL)
            saves, where = len(list(killed.glob("checkpoints/step_*"))), list(killed.rglob("*.partial"))
            print(f"kill {kill}: after {saves} checkpoints{', inside a write' if where else ''}", flush=True)
        finish(start(config, killed), 0)
        expected, found = contents(unbroken), contents(killed)
    for name, items in expected.items():
        print(f"{len(items):,} {name}: {'equal' if found[name] == items else 'DIFFERENT'}")
    sys.exit(found != expected)


if __name__ == "__main__":
    main()
