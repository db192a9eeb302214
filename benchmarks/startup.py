"""The section that times new processes."""

import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from tables import Row, Tables
from timing import PLAYERS, TITLES, scaled

import cabriola.envs

_FIRST_STEPS = """
import sys
import cabriola.envs
from cabriola.envs import BatchEnv, aec_env, load_game
game = load_game(sys.argv[1], players=int(sys.argv[2]))
env = aec_env(game)
env.reset(seed=0)
env.step(int(env.last()[0]["action_mask"].argmax()))
batch = BatchEnv(game, 1024)
batch.reset()
batch.step(batch.random_actions())
print(cabriola.envs.__file__)
"""


def startup(effort: float) -> Tables:
    """From starting Python to the first step, and `cabriola --help`."""
    repeats, rows = scaled(3, effort), []
    for name, title in TITLES.items():
        with tempfile.TemporaryDirectory() as cache:
            settings = {"NUMBA_CACHE_DIR": cache}
            seconds, cold = _first_steps(name, PLAYERS[0], settings)
            cached = [path.name for path in Path(cache).rglob("*.kernel")]
            games = {game for game in TITLES if any(game in file for file in cached)}
            checks = {"says it is compiling": "compiling" in cold.stderr, "only this game": games == {name}}
            rows.append(_row(f"{title}, cold cache", seconds, checks))
            for players in PLAYERS:
                runs = [_first_steps(name, players, settings) for _ in range(repeats)]
                checks = {"compiles nothing": not any("compiling" in run.stderr for _, run in runs)}
                seconds = statistics.median(seconds for seconds, _ in runs)
                rows.append(_row(f"{title}, {players} players, warm cache", seconds, checks))
    command = [str(Path(sysconfig.get_path("scripts"), "cabriola")), "--help"]
    seconds = statistics.median(_timed(command, {})[0] for _ in range(repeats))
    return {"startup": [*rows, _row("`cabriola --help`", seconds, {}), _read_only("goat_n_goat")]}


def _read_only(name: str) -> Row:
    """A plain file stands wherever a cache's folder would go. Unlike permissions, that stops root too."""
    with tempfile.TemporaryDirectory() as site:
        package, home = Path(site, "cabriola", "envs"), Path(site, "home")
        shutil.copytree(cabriola.envs.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
        for blocker in (home, *(path.with_name("__pycache__") for path in package.rglob("__init__.py"))):
            blocker.touch()
        before = set(Path(site).rglob("*"))
        settings = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(home))
        seconds, run = _first_steps(name, PLAYERS[0], settings | {"PYTHONPATH": site})
        if not run.stdout.startswith(site):
            raise RuntimeError(f"the read-only copy was passed over for {run.stdout}")
        checks = {"writes nothing": set(Path(site).rglob("*")) == before}
    return _row(f"{TITLES[name]}, read-only install", seconds, checks)


def _first_steps(
    name: str, players: int, settings: dict[str, str]
) -> tuple[float, subprocess.CompletedProcess[str]]:
    return _timed([sys.executable, "-c", _FIRST_STEPS, name, str(players)], settings)


def _timed(command: list[str], settings: dict[str, str]) -> tuple[float, subprocess.CompletedProcess[str]]:
    start = time.perf_counter()
    run = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{run.stderr}")
    return time.perf_counter() - start, run


def _row(what: str, seconds: float, checks: dict[str, bool]) -> Row:
    return {
        "Start": what,
        "Seconds": seconds,
        "Checks": "; ".join(f"{check}: {'yes' if held else '**no**'}" for check, held in checks.items()),
    }
