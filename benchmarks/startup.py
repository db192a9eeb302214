"""Time a newcomer's first commands beside an earlier release. docs/results.md gives the method.

python benchmarks/startup.py     about 5 minutes. It measures the latest commit, not the working tree
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import tables

ROOT = Path(__file__).resolve().parents[1]
REVISIONS = {"0.2.0, seconds": "0580cec", "Now, seconds": "HEAD"}
WARM_REPEATS = 5

_INSTALL = "import make; make.install(make.ROOT / '.venv', 'train,test')"
_FIRST_STEP = """
from cabriola.envs import aec_env
env = aec_env({!r})
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""


class Work(NamedTuple):
    title: str
    command: list[str]


def first_step(game: str) -> Work:
    return Work(f'the first step of `aec_env("{game}")`', ["python", "-c", _FIRST_STEP.format(game)])


def match(words: str) -> Work:
    return Work(f"`cabriola evaluate {words}`", ["cabriola", "evaluate", *words.split()])


WORK = [
    first_step("animouv"),
    first_step("goat_n_goat"),
    match("animouv ppo expert --games 20"),
    match("goat_n_goat ppo expert --games 20"),
    match("goat_n_goat search greedy --games 2"),
]


def installed(revision: str, clone: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
    subprocess.run(["git", "checkout", "--quiet", revision], cwd=clone, check=True)
    subprocess.run([sys.executable, "-c", _INSTALL], cwd=clone, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "-x", "venv", clone], check=True)
    return clone


def seconds(work: Work, clone: Path) -> float:
    program, *arguments = work.command
    settings = os.environ | {"NUMBA_CACHE_DIR": str(clone / "build" / "kernels")}
    start = time.perf_counter()
    run = subprocess.run(
        [clone / ".venv" / "bin" / program, *arguments],
        cwd=clone,
        env=settings,
        capture_output=True,
        text=True,
    )
    if run.returncode:
        raise RuntimeError(f"{work.title} failed in {clone.name}:\n{run.stdout[-5000:]}{run.stderr[-5000:]}")
    return time.perf_counter() - start


def row(work: Work, clones: list[Path], cache: str, repeats: int) -> tables.Row:
    """The releases take turns, so that a slow spell falls on both."""
    turns = [[seconds(work, clone) for clone in clones] for _ in range(repeats)]
    before, now = map(statistics.median, zip(*turns, strict=True))
    times = dict(zip(REVISIONS, (before, now), strict=True))
    print(found := {"Work": work.title, "Cache": cache, **times, "Ratio": before / now}, flush=True)
    return found


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        clones = [installed(revision, Path(scratch, revision)) for revision in REVISIONS.values()]
        for work in WORK:
            for clone in clones:
                shutil.rmtree(clone / "build" / "kernels", ignore_errors=True)
            rows.append(row(work, clones, "empty", 1))
            rows.append(row(work, clones, "filled", WARM_REPEATS))
    tables.write("startup", rows)


if __name__ == "__main__":
    main()
