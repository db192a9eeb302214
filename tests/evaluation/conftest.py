import pytest
import torch

from cabriola.agents.networks.checkpoint import write_checkpoint
from cabriola.agents.networks.modules import build_network
from cabriola.envs import load_game


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def untrained(tmp_path):
    """Writes a two-player Goat 'n' Goat checkpoint whose weights depend on the seed."""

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
