"""A checkpoint: a network's weights, and what it was trained for."""

from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cabriola.agents.networks.compiled import CompiledNetwork, weight_shapes
from cabriola.agents.networks.model import Model
from cabriola.agents.networks.registry import (
    call_factory,
    is_built_in,
    scorer_features,
    scores_moves,
    with_first_features,
)
from cabriola.agents.networks.tensor_files import read_floats, read_header, read_tensors, tensor_file_content
from cabriola.envs import Game
from cabriola.envs.checks import brief, require_extra
from cabriola.envs.registry import as_game
from cabriola.storage.atomic import write_atomically

if TYPE_CHECKING:
    from torch import Tensor

    from cabriola.agents.networks.modules import Network

VERSION = 1
MAX_BYTES = 2**30

_KIND = "checkpoint"
_LONGEST_OPTION = 120
_HEADER_TYPES = {
    "game": str,
    "options": dict,
    "encoding_version": int,
    "network": dict,
    "config": dict,
    "steps": int,
    "seed": int,
}


def write_checkpoint(path: Path, network: "Network", config: Mapping[str, Any], steps: int) -> None:
    """Write the network, with the config that trained it for so many steps."""
    write_atomically(path, checkpoint_content(network, config, steps))


def checkpoint_content(network: "Network", config: Mapping[str, Any], steps: int) -> bytes:
    """What `write_checkpoint` writes."""
    game = network.game
    header = {
        "cabriola_version": metadata.version("cabriola"),
        "game": game.name,
        "options": game.get_parameters(),
        "encoding_version": game.encoding_version,
        "network": network.spec,
        "config": config,
        "steps": steps,
        "seed": config["seed"],
    }
    return tensor_file_content(_KIND, VERSION, network.state_dict(), header)


def checkpoint_header(path: Path) -> dict[str, Any]:
    """What a checkpoint says about itself. Its weights are not read."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a checkpoint")
    header = read_header(path, _KIND, VERSION)
    for key, kind in _HEADER_TYPES.items():
        if type(header.get(key)) is not kind:
            found = brief(header[key]) if key in header else "missing"
            raise ValueError(f"{path} has damaged metadata: {key} is {found}")
    return header


def load_checkpoint(path: Path, game: Game) -> Model:
    """The network for `game` under the checkpoint's own observation: compiled, or a user's in torch.

    Options that leave the encoding alone may differ from those that it was trained with.
    """
    header = checkpoint_header(path)
    if "cabriola_version" not in header:
        header["network"] = with_first_features(header["network"])
    game, spec = _own_game(path, header, game), header["network"]
    try:
        shapes = weight_shapes(call_factory(game, spec)) if is_built_in(spec) else None
        network = None if shapes else _user_network(game, spec)
    except (ValueError, TypeError, RuntimeError) as error:  # A user's network may raise any of these.
        raise ValueError(f"{path} describes a network that cannot be built: {error}") from None
    reward = header["config"].get("reward", Model.reward)
    if network is not None:
        load_weights(path, network, read_tensors(path))
        network.reward = reward
        return network.eval()
    weights = read_floats(path)
    _check_shapes(path, spec, {name: array.shape for name, array in weights.items()}, shapes or {})
    for name, array in weights.items():
        _check_finite(path, name, np.isfinite(array).all())
    return CompiledNetwork(game, spec, weights, reward)


def load_weights(source: object, network: "Network", weights: Mapping[str, "Tensor"]) -> None:
    """Give the network weights that fit it and are finite. `source` names them in messages."""

    def shapes(tensors: Mapping[str, "Tensor"]) -> dict[str, Any]:
        return {
            name: tuple(tensor.shape)
            if tensor.is_floating_point()
            else f"{tuple(tensor.shape)} of {tensor.dtype}"
            for name, tensor in tensors.items()
        }

    _check_shapes(source, network.spec, shapes(weights), shapes(network.state_dict()))
    network.load_state_dict(weights)
    learned = dict(network.named_parameters())
    for name, tensor in network.state_dict().items():
        # A buffer may hold infinity, as an attention mask does.
        _check_finite(source, name, not (tensor.isnan().any() or (name in learned and tensor.isinf().any())))


def _user_network(game: Game, spec: Mapping[str, Any]) -> "Network":
    require_extra("train", "torch")
    import torch

    from cabriola.agents.networks.modules import build_network

    with torch.random.fork_rng(devices=[]):  # Loading must not move the user's random stream.
        return build_network(game, spec)


def _own_game(path: Path, header: Mapping[str, Any], game: Game) -> Game:
    """The game with the checkpoint's observation, if the checkpoint fits it otherwise."""
    if header["game"] != game.name:
        raise ValueError(f"{path} is for the game {brief(header['game'])}, not {game.name!r}")
    if (encoding := header["encoding_version"]) != game.encoding_version:
        remedy = "upgrade Cabriola" if encoding > game.encoding_version else "train it again"
        raise ValueError(
            f"{path} is for encoding version {brief(encoding)} of {game.name}, "
            f"but this is version {game.encoding_version}; {remedy}"
        )
    stored, options = game.with_defaults(header["options"]), game.get_parameters()
    for key in ("players", *game.encoding_options):
        if stored[key] == options[key] or (key in game.portable_options and _reads_features(header, game)):
            continue
        if key == "players" and _fits_any_table(header, game):
            continue
        if len(repr(options[key])) > _LONGEST_OPTION:
            raise ValueError(f"{path} was trained with another value of the option {key}")
        raise ValueError(f"{path} is for {key}={brief(stored[key])}, not {options[key]!r}")
    if stored["observation"] == options["observation"]:
        return game
    try:
        return as_game(game, observation=stored["observation"])
    except ValueError as error:
        raise ValueError(f"{path} has damaged metadata: {error}") from None


def _reads_features(header: Mapping[str, Any], game: Game) -> bool:
    """Whether the checkpoint's network sees move features alone, and never the observation."""
    spec = header["network"]
    if is_built_in(spec):
        return call_factory(game, spec).feature_set is not None
    return scores_moves(spec)


def _fits_any_table(header: Mapping[str, Any], game: Game) -> bool:
    """Whether the checkpoint's move features mean the same for every number of seats."""
    spec = header["network"]
    name = spec.get("features") if is_built_in(spec) else scorer_features(spec)
    features = game.feature_sets.get(str(name))
    return features is not None and features.any_players


def _check_shapes(
    source: object, spec: Mapping[str, Any], found: Mapping[str, Any], wanted: Mapping[str, Any]
) -> None:
    for name in sorted(found.keys() | wanted.keys()):
        has, needs = found.get(name, "absent"), wanted.get(name, "absent")
        if has != needs:
            problem = f"{brief(name)} is {has}, and should be {needs}"
            # A user may have had a network of this name before we did.
            if is_built_in(spec) and spec["name"] != "mlp" and all(n.startswith("module.") for n in found):
                problem += f". If {spec['name']!r} is your own network, register it, or --import its file"
            raise ValueError(f"{source} has weights that do not fit its network: {problem}")


def _check_finite(source: object, name: str, finite: Any) -> None:
    if not finite:
        raise ValueError(f"{source} has weights that are not finite, in {name}")
