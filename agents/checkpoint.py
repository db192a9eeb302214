"""A checkpoint: a network's weights, and what it was trained for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from cabriola.agents.networks import Network, build_network
from cabriola.agents.tensor_files import read_tensors, write_tensors
from cabriola.envs import Game

VERSION = 1


def save_checkpoint(path: Path, network: Network, config: Mapping[str, Any], steps: int) -> None:
    game = network.game
    facts = {
        "game": game.name,
        "options": game.get_parameters(),
        "encoding_version": game.encoding_version,
        "network": network.spec,
        "config": config,
        "steps": steps,
        "seed": config["seed"],
    }
    write_tensors(path, "checkpoint", VERSION, network.state_dict(), facts)


def load_checkpoint(path: Path, game: Game) -> Network:
    """The network, on the CPU. Options that leave the encoding alone may differ from its own."""
    weights, facts = read_tensors(path, "checkpoint", VERSION)
    if facts["game"] != game.name:
        raise ValueError(f"{path} is for the game {facts['game']}, not {game.name}")
    options = game.get_parameters()
    for key in ("players", "observation", *game.encoding_options):
        if facts["options"][key] != options[key]:
            raise ValueError(f"{path} is for {key}={facts['options'][key]!r}, not {options[key]!r}")
    with torch.random.fork_rng(devices=[]):  # Loading must not move the user's random stream.
        network = build_network(game, facts["network"])
    network.load_state_dict(weights)
    return network.eval()
