"""The shipped checkpoints: their generations, and where they are kept."""

import os
from collections.abc import Iterable
from importlib import resources
from pathlib import Path

from cabriola.envs import Game
from cabriola.envs.checks import brief

PPO = "ppo"
GENERATIONS = ("ppo-v0", "ppo-v1")
"""Each names the same weights for good."""
NEWEST = GENERATIONS[-1]
"""What `ppo` means, except in work that began with another generation."""

FOLDER = Path(str(resources.files("cabriola.checkpoints"))).resolve()
_SUBFOLDERS = ("stages", "v0")
"""Of checkpoints/ and of configs/."""


def known_generation(source: object, generation: object) -> str:
    """Check the generation that the file `source` gives as the meaning of `ppo`."""
    if generation not in GENERATIONS:
        raise ValueError(f"{source} was begun with the unknown agent {brief(generation)}; upgrade Cabriola")
    return str(generation)


def shipped_checkpoint(generation: str, game: Game) -> Path:
    """Where a generation keeps its checkpoint for the game, if it has one."""
    suffix = "" if generation == GENERATIONS[0] else generation.removeprefix(PPO)
    return checkpoint_of(f"{game.name}-{game.num_players()}p{suffix}")


def checkpoint_of(recipe: str) -> Path:
    """Where the checkpoint that a shipped recipe made is kept, if there is one."""
    return with_subfolder(FOLDER / f"{recipe}.safetensors")


def with_subfolder(path: Path) -> Path:
    """`path`, with the subfolder put in if it names a shipped checkpoint or recipe without one.

    The configs and saved games of releases 0.1 and 0.2 hold such paths. The folder may be a clone's, and not
    the installed one.
    """
    exists = os.path.exists  # Path.exists raises for a name that is too long.
    for subfolder in _SUBFOLDERS:
        kept = path.parent / subfolder / path.name
        if not exists(path) and exists(kept) and exists(FOLDER / subfolder / f"{path.stem}.safetensors"):
            return kept
    return path


def generations_of(names: Iterable[str], agents: Iterable[object]) -> dict[str, str]:
    """By name, the generation of each agent that plays a shipped checkpoint, or searches with one."""
    found = zip(names, (getattr(agent, "shipped_as", None) for agent in agents), strict=True)
    return {str(name): generation for name, generation in found if generation in GENERATIONS}
