import gc
import io
import random
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

EXAMPLES = Path(__file__).parents[1] / "examples"

pytest.register_assert_rewrite("reference")

# The same examples on every run, and no failure because a machine is slow or a kernel compiles.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


# With torch and numba loaded, Python's default has the tests spend much of their time looking for garbage.
gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def _seeded():
    """An untrained network gets the same weights on every run, whichever tests came before."""
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


@pytest.fixture
def cabriola(monkeypatch, capsys):
    """Runs the command in this process with some typed lines, and gives its status, stdout and stderr."""
    from cabriola.scripts.main import main

    def run(*arguments, typed=()):
        monkeypatch.setattr(sys, "argv", ["cabriola", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in typed)))
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["animouv", "goat_n_goat"])
def name(request):
    return request.param


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Loads a file of examples/ by its stem, to be run in a temporary folder."""
    monkeypatch.chdir(tmp_path)
    return lambda stem: runpy.run_path(str(EXAMPLES / f"{stem}.py"))


@pytest.fixture
def untrained(tmp_path):
    """Writes a two-player Goat 'n' Goat checkpoint whose weights depend on the seed."""
    import torch

    from cabriola.agents.networks.checkpoint import write_checkpoint
    from cabriola.agents.networks.modules import build_network
    from cabriola.envs import load_game

    def write(name, seed=0):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(seed)
        network = build_network(load_game("goat_n_goat"), {"name": "mlp", "hidden": [8]})
        write_checkpoint(path, network, {"seed": seed}, 0)
        return path

    return write


@pytest.fixture
def tiny():
    return {
        "game": "goat_n_goat",
        "total_steps": 1024,
        "threads": 1,
        "checkpoint_every": 256,
        "network": {"name": "mlp", "hidden": [8]},
        "ppo": {"num_envs": 16, "n_steps": 16, "n_epochs": 1},
        "evaluation": {"opponents": ["random"], "games": 8, "every": 512},
    }


@pytest.fixture(params=["animouv", "goat_n_goat"])
def record(request, in_empty_folder):
    """A finished game between greedy players, which is also in game.jsonl."""
    from reference.playing import positions

    from cabriola.agents import load_agent
    from cabriola.envs import load_game
    from cabriola.training.records import GameRecord, write_records

    game = load_game(request.param, players=3)
    *_, final = positions(game, 0, load_agent("greedy", game))
    assert final.is_terminal()
    record = GameRecord(final, ["first", "second", "third"])
    write_records("game.jsonl", [record])
    return record
