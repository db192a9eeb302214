"""Saving a network from a user's own loop."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cabriola.agents.networks.checkpoint import checkpoint_content, checkpoint_header, load_weights
from cabriola.agents.networks.registry import is_built_in
from cabriola.envs import Game
from cabriola.envs.checks import MAX_SEED, brief, one_of, require_extra, whole_number
from cabriola.envs.engine.single import REWARDS
from cabriola.envs.registry import as_game
from cabriola.storage.folders import FilePath, as_path
from cabriola.storage.overwriting import OwnFiles, open_output, other_work

_OWN_FILES = OwnFiles()


def save_checkpoint(
    path: FilePath,
    module: Any,
    game: Game | str,
    network: str | Mapping[str, Any] | None = None,
    *,
    reward: str | None = None,
    steps: int = 0,
    force: bool = False,
) -> None:
    """Save a torch module as a checkpoint for `game`, which `load_agent` and every command take.

    `network` is the name that the module's class was registered under, or `{"name": ..., **options}` as in a
    config. An agent's own `network` needs none. `reward` is what its values are in, which the search needs:
    by default "score", or an agent's own. `steps` is for the record.

    Without `force`, it replaces only a checkpoint that this program has saved with it, as a loop does.
    """
    require_extra("train", "torch")
    import torch

    from cabriola.agents.networks.modules import Network, build_network

    path, game = as_path(path), as_game(game)
    if not isinstance(module, torch.nn.Module):
        raise ValueError(f"save_checkpoint takes a torch module, not {brief(module)}")
    if isinstance(module, Network):
        network, reward = network or module.spec, reward or module.reward
        if module.game.name == game.name:
            game = as_game(game, observation=module.game.get_parameters()["observation"])
    spec = _as_spec(network)
    config = {"reward": one_of("reward", reward or "score", (*REWARDS, "lead")), "seed": 0}
    steps = whole_number("steps", steps, 0, MAX_SEED)

    with torch.random.fork_rng(devices=[]):  # Saving must not move the user's random stream.
        rebuilt = build_network(game, spec)
    bare = not (isinstance(module, Network) or is_built_in(spec))
    load_weights("the module", rebuilt, module.state_dict(prefix="module." if bare else ""))
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_output(path, force, _why_not_ours) as file:
        file.write(checkpoint_content(rebuilt, config, steps))
    _OWN_FILES.add(path)


def _why_not_ours(path: Path) -> str | None:
    if path in _OWN_FILES:
        return None
    with contextlib.suppress(ValueError, OSError):
        if path.is_file() and checkpoint_header(path):
            return other_work(path)
    return "is not a checkpoint"


def _as_spec(network: Any) -> dict[str, Any]:
    """The options as a later load will see them."""
    if not isinstance(network, str | Mapping):
        raise ValueError(f"network must be the name given to register_network, not {brief(network)}")
    try:
        return json.loads(json.dumps({"name": network} if isinstance(network, str) else dict(network)))
    except TypeError as error:
        raise ValueError(f"a network's options must be JSON values: {error}") from None
