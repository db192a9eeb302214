"""The generations of shipped checkpoints, and which of them `ppo` stands for."""

import contextlib
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from importlib import resources
from pathlib import Path
from typing import Any

from cabriola.envs import Game
from cabriola.envs.checks import brief

PPO = "ppo"
GENERATIONS = ("ppo-v0", "ppo-v1")
"""Each names the same weights for good."""
SHIPPED_NAMES = (PPO, *GENERATIONS)

_MEANING = ContextVar("ppo", default=GENERATIONS[-1])


def meaning_of_ppo() -> str:
    """The generation that `ppo` loads: the newest, unless work that began with another is being resumed."""
    return _MEANING.get()


@contextlib.contextmanager
def ppo_meaning(generation: str) -> Iterator[None]:
    """For the length of the block and in this thread, `ppo` loads this generation."""
    token = _MEANING.set(generation)
    try:
        yield
    finally:
        _MEANING.reset(token)


def stored_generation(source: Path, stored: dict[str, Any]) -> str:
    """What `ppo` meant to the work that the file `source` describes. The first release did not say."""
    generation = stored.get(PPO, GENERATIONS[0])
    if generation not in GENERATIONS:
        raise ValueError(f"{source} was begun with the unknown agent {brief(generation)}; upgrade Cabriola")
    return generation


def shipped_checkpoint(generation: str, game: Game) -> Path:
    """Where a generation keeps its checkpoint for the game, if it has one."""
    suffix = "" if generation == GENERATIONS[0] else generation.removeprefix(PPO)
    folder = Path(str(resources.files("cabriola.checkpoints")))
    return folder / f"{game.name}-{game.num_players()}p{suffix}.safetensors"


def generations_of(names: Iterable[str], agents: Iterable[object]) -> dict[str, str]:
    """By name, the generation of each agent that plays a shipped checkpoint, or searches with one."""
    found = zip(names, (getattr(agent, "shipped_as", None) for agent in agents), strict=True)
    return {str(name): generation for name, generation in found if generation in GENERATIONS}
