"""`cabriola compile`, the helper process, and processes that start together on an empty cache."""

import io
import os
import subprocess
import sys
from functools import partial
from importlib import metadata
from pathlib import Path

import joblib
import numba
import pytest
from rich.console import Console

from cabriola.envs.jit import entry_kernel
from cabriola.training.compiling.helper import compile_for

ROOT = Path(__file__).parents[3]
ANNOUNCEMENT = "is compiling"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache folder, for this process and those that it starts."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_version_is_the_changelogs_newest(cabriola):
    version = metadata.version("cabriola")
    assert cabriola("--version")[:2] == (0, f"cabriola {version}\n")
    assert (ROOT / "CHANGELOG.md").read_text().split("\n## ")[1].startswith(version)


@pytest.mark.parametrize(
    ("words", "message"), [("chess", "unknown game"), ("animouv --players 9", "players must")]
)
def test_compile_refuses_a_wrong_game(cabriola, words, message):
    status, _, error = cabriola("compile", *words.split())
    assert status == 2 and message in error


def test_a_terminal_shows_which_kernel_is_compiling(cache, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("cabriola.envs.terminal.console", lambda: Console(stderr=True))
    for stream, shown in ((Terminal(), True), (io.StringIO(), False)):
        monkeypatch.setattr(sys, "stderr", stream)
        assert entry_kernel(f"test{shown}")(lambda x: x)(1) == 1
        assert ("Compiling test" in stream.getvalue()) == shown


MEETING = """
import os, sys, time
from pathlib import Path
from cabriola.envs.jit import entry_kernel

first, last = entry_kernel("first")(lambda x: x + 1), entry_kernel("last")(lambda x: x + 2)

def wait_for(pattern, count):
    deadline = time.monotonic() + 120
    while len(list(Path().glob(pattern))) < count and time.monotonic() < deadline:
        time.sleep(0.01)

def wait_for_the_helper():
    first(1)
    wait_for("cache/*/last.*.kernel", 1)

def rehearse():
    last(1)

if __name__ == "__main__":
    Path(f"ready-{os.getpid()}").touch()
    wait_for("ready-*", 3)
    print(first(1), len(first.stats.cache_misses))
"""


@pytest.mark.slow
def test_of_processes_that_start_together_one_compiles(cache):
    Path("meeting.py").write_text(MEETING)
    start = partial(subprocess.Popen, [sys.executable, "meeting.py"], stdout=subprocess.PIPE, text=True)
    printed = [process.communicate()[0].strip() for process in [start() for _ in range(3)]]
    assert sorted(printed) == ["2 0", "2 0", "2 1"]
    assert [path.suffix for path in cache.glob("*/*")] == [".kernel"]


@pytest.mark.slow
def test_a_helper_compiles_the_last_rehearsal_and_imports_no_stray_module(cache, tmp_path, monkeypatch):
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "meeting.py").write_text(MEETING)
    Path("pickle.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path / "code")
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    meeting = __import__("meeting")
    compile_for([meeting.wait_for_the_helper, meeting.rehearse])
    assert (len(meeting.first.stats.cache_misses), len(meeting.last.stats.cache_hits)) == (1, 1)


COMMANDS = """
import shlex, sys
from cabriola.envs import aec_env
from cabriola.scripts.main import app

game, guided = sys.argv[1], sys.argv[2] == "guided"
env = aec_env(game)
env.reset()
env.step(env.last()[0]["action_mask"].argmax())
tiny = f"--set game={game} --set total_steps=1 --set ppo.num_envs=4 --set evaluation.games=2"
open("empty.yaml", "w").write("seed: 1")
lines = [
    f"train empty.yaml --out {game} {tiny}",
    f"train empty.yaml --out {game} {tiny} --set total_steps=500 --resume",
    f"train empty.yaml --out {game}-memory {tiny} --set network=recurrent --set ppo.optimizer=soap",
    f"evaluate {game} {game}:temperature=0 {game}-memory --games 2 --record {game}.jsonl",
    f"tournament {game} random greedy {game} --games 2 --workers 1",
    f"replay {game}.jsonl --last 2",
    f"analyse {game}.jsonl --move 1",
    f"play {game}",
]
if guided:
    lines += [
        f"evaluate {game} search:simulations=4 ismcts:simulations=4 --games 2",
        f"evaluate {game} ppo-v0 expert --games 2",
        f"replay {game}.jsonl --last 1 --seat 0 --gif {game}.gif",
    ]
for line in lines:
    app(shlex.split(line), standalone_mode=False)
"""


@pytest.mark.slow
def test_after_compile_no_command_compiles(cache):
    def run(*words):
        settings = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
        done = subprocess.run(
            [sys.executable, *words], env=settings, input="hint\nquit\n", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    own = "own_games.tricks"
    compiling = run("-m", "cabriola.scripts.main", "compile", "--import", own)
    assert ANNOUNCEMENT in compiling.stderr and Path(compiling.stdout.strip()) == cache / "cabriola"
    kernels = set(cache.rglob("*.kernel"))
    for game, kind in (("animouv", "guided"), ("goat_n_goat", "guided"), ("tricks", "plain")):
        printed = run("-c", f"import {own}\n{COMMANDS}", game, kind).stderr
        assert set(cache.rglob("*.kernel")) == kernels and ANNOUNCEMENT not in printed
