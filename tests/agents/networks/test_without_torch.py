"""Checkpoints of the built-in networks play without torch: no command imports it, even where it is."""

import subprocess
import sys

import pytest

from cabriola.agents import save_checkpoint
from cabriola.agents.networks.modules import build_network
from cabriola.envs import load_game

COMMANDS = """
import io, sys
from cabriola.scripts.main import main

for command in sys.argv[1:]:
    sys.argv, sys.stdin = ["cabriola", *command.split()], io.StringIO("hint\\nquit\\n")
    try:
        main()
    except SystemExit as stop:
        assert not stop.code, command
    assert "torch" not in sys.modules, command
"""


@pytest.mark.slow
def test_no_command_that_plays_imports_torch(tmp_path):
    game = load_game("goat_n_goat", observation="basic")
    for name in ("mlp", "recurrent"):
        save_checkpoint(tmp_path / f"{name}.safetensors", build_network(game, {"name": name}), game)
    commands = [
        "evaluate goat_n_goat ppo search:simulations=4 --games 2 --record games.jsonl",
        "tournament goat_n_goat ppo mlp.safetensors recurrent.safetensors --games 2 --workers 1 --out out",
        "play goat_n_goat recurrent.safetensors human --save mine.jsonl",
        "analyse games.jsonl --move 3",
    ]
    subprocess.run([sys.executable, "-c", COMMANDS, *commands], cwd=tmp_path, check=True)
    assert (tmp_path / "out" / "ratings.csv").is_file()
