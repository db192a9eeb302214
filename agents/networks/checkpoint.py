"""A checkpoint: a network's weights, and what it was trained for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from cabriola.agents.networks.modules import Network, build_network
from cabriola.agents.networks.tensor_files import read_facts, read_tensors, write_tensors
from cabriola.envs import Game
from cabriola.envs.checks import brief

VERSION = 1
MAX_BYTES = 2**30

_KIND = "checkpoint"
_FACT_TYPES = {
    "game": str,
    "options": dict,
    "encoding_version": int,
    "network": dict,
    "config": dict,
    "steps": int,
    "seed": int,
}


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
    write_tensors(path, _KIND, VERSION, network.state_dict(), facts)


def checkpoint_facts(path: Path) -> dict[str, Any]:
    """What a checkpoint says about itself. Its weights are not read."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a checkpoint")
    facts = read_facts(path, _KIND, VERSION)
    for key, kind in _FACT_TYPES.items():
        if type(facts.get(key)) is not kind:
            found = brief(facts[key]) if key in facts else "missing"
            raise ValueError(f"{path} has damaged metadata: {key} is {found}")
    return facts


def load_checkpoint(path: Path, game: Game) -> Network:
    """The network, on the CPU. Options that leave the encoding alone may differ from its own."""
    facts = checkpoint_facts(path)
    _check_fit(path, facts, game)
    try:
        with torch.random.fork_rng(devices=[]):  # Loading must not move the user's random stream.
            network = build_network(game, facts["network"])
    except (ValueError, TypeError, RuntimeError) as error:  # A user's network may raise any of these.
        raise ValueError(f"{path} describes a network that cannot be built: {error}") from None
    weights = read_tensors(path, _KIND, VERSION)[0]
    _check_shapes(path, weights, network.state_dict())
    network.load_state_dict(weights)
    network.reward = facts["config"].get("reward", network.reward)
    learned = dict(network.named_parameters())
    for name, tensor in network.state_dict().items():
        # A buffer may hold infinity, as an attention mask does.
        if tensor.isnan().any() or (name in learned and tensor.isinf().any()):
            raise ValueError(f"{path} has weights that are not finite, in {name}")
    return network.eval()


def _check_fit(path: Path, facts: Mapping[str, Any], game: Game) -> None:
    if facts["game"] != game.name:
        raise ValueError(f"{path} is for the game {brief(facts['game'])}, not {game.name!r}")
    if (encoding := facts["encoding_version"]) != game.encoding_version:
        remedy = "upgrade Cabriola" if encoding > game.encoding_version else "train it again"
        raise ValueError(
            f"{path} is for encoding version {brief(encoding)} of {game.name}, "
            f"but this is version {game.encoding_version}; {remedy}"
        )
    options = game.get_parameters()
    for key in ("players", "observation", *game.encoding_options):
        if key not in facts["options"]:
            raise ValueError(f"{path} has damaged metadata: the option {key} is missing")
        if facts["options"][key] != options[key]:
            raise ValueError(f"{path} is for {key}={brief(facts['options'][key])}, not {options[key]!r}")


def _check_shapes(path: Path, found: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> None:
    def described(tensor: Tensor | None) -> str:
        if tensor is None:
            return "absent"
        return f"{'floats' if tensor.is_floating_point() else tensor.dtype} of shape {tuple(tensor.shape)}"

    for name in sorted(found.keys() | wanted.keys()):
        has, needs = described(found.get(name)), described(wanted.get(name))
        if has != needs:
            raise ValueError(
                f"{path} has weights that do not fit its network: "
                f"{brief(name)} is {has}, and should be {needs}"
            )
