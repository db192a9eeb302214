"""From what a user lists to the agents of a tournament."""

import dataclasses
import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cabriola.agents import Agent, load_agent
from cabriola.agents.loading import AgentSpec, is_agent_name
from cabriola.agents.networks.locations import checkpoints_in
from cabriola.envs import Game
from cabriola.envs.checks import whole_number

MAX_ENTRANTS = 64


@dataclasses.dataclass(frozen=True)
class Entrant:
    name: str
    """The agent's name, with a number if an earlier entrant has it too."""
    agent: Agent
    fingerprint: str
    """Tells a resumed tournament whose stored games still count."""


def load_entrants(game: Game, specs: Sequence[AgentSpec], checkpoints: int | None) -> list[Entrant]:
    """A folder stands for its checkpoints: all of them, or that many, evenly spaced up to the last."""
    if isinstance(specs, str) or not isinstance(specs, Sequence):
        raise ValueError("agents must be a list of names, paths or Agent objects")
    if checkpoints is not None:
        checkpoints = whole_number("checkpoints", checkpoints, 1, MAX_ENTRANTS)
    listed = [each for spec in specs for each in _expanded(spec, game, checkpoints)]
    if not 2 <= len(listed) <= MAX_ENTRANTS:
        hint = "; --checkpoints N takes fewer from each folder" if len(listed) > max(len(specs), 1) else ""
        raise ValueError(f"a tournament takes 2 to {MAX_ENTRANTS} agents, not {len(listed):,}{hint}")
    entrants: dict[str, Entrant] = {}
    for spec in listed:
        agent = load_agent(spec, game)
        names = [str(agent.name), *(f"{agent.name} #{number}" for number in range(2, len(listed) + 1))]
        name = next(name for name in names if name not in entrants)
        entrants[name] = Entrant(name, agent, f"{name!r} {fingerprint(agent)}")
    return list(entrants.values())


def fingerprint(agent: Agent) -> str:
    """A digest of the agent's name and class, and of its torch `network`."""
    digest = hashlib.sha256(ascii([agent.name, type(agent).__qualname__]).encode())
    network: Any = getattr(agent, "network", None)
    for weights in network.state_dict().values() if hasattr(network, "state_dict") else ():
        digest.update(weights.cpu().double().numpy().tobytes())
    return digest.hexdigest()


def _expanded(spec: AgentSpec, game: Game, most: int | None) -> Iterator[AgentSpec]:
    built_in = isinstance(spec, str) and (not spec or is_agent_name(spec, game))
    if built_in or not isinstance(spec, str | os.PathLike) or not os.path.isdir(os.path.expanduser(spec)):  # noqa: PTH111, PTH112 - pathlib raises for odd names
        yield spec
        return
    paths = checkpoints_in(Path(spec).expanduser())
    if not paths:
        raise ValueError(f"there are no checkpoints in {os.fspath(spec)}")
    count = min(len(paths), most or len(paths))
    yield from (paths[index] for index in (np.arange(1, count + 1) * len(paths) - 1) // count)
