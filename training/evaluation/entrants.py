"""From what a user lists to the agents of a tournament."""

import dataclasses
import os

import numpy as np

from cabriola.agents import Agent
from cabriola.agents.identity import fingerprint, remaining_details
from cabriola.agents.networks.locations import checkpoints_in
from cabriola.agents.refs import AgentRef
from cabriola.envs import Game
from cabriola.envs.checks import whole_number
from cabriola.storage.folders import as_path
from cabriola.training.evaluation.labels import shown_names

MAX_ENTRANTS = 64


@dataclasses.dataclass(frozen=True)
class Entrant:
    name: str
    """Its label or else the agent's name, with a number if an earlier entrant has that too."""
    own_name: str
    """What it would be called if no entrant had a label."""
    agent: Agent
    fingerprint: str
    """What its stored games are found by."""
    is_known: bool
    """Whether the fingerprint proves that it is the agent that played them."""
    original: int
    """The index of the first entrant that is the same agent, which is its own unless it is a copy."""


def list_entrants(given: list[AgentRef], checkpoints: int | None) -> list[AgentRef]:
    """The `given` agents, where a folder stands for its checkpoints.

    It takes all of them, or as many as `checkpoints`, evenly spaced up to the last.
    """
    if checkpoints is not None:
        checkpoints = whole_number("checkpoints", checkpoints, 1, MAX_ENTRANTS)
    listed = [each for ref in given for each in _expanded(ref, checkpoints)]
    if not 2 <= len(listed) <= MAX_ENTRANTS:
        hint = "; --checkpoints N takes fewer from each folder" if len(listed) > max(len(given), 1) else ""
        raise ValueError(f"a tournament takes 2 to {MAX_ENTRANTS} agents, not {len(listed):,}{hint}")
    return listed


def load_entrants(game: Game, listed: list[AgentRef]) -> list[Entrant]:
    """Load for `game` the agents that `list_entrants` lists."""
    loaded, identities = [ref.load(game) for ref in listed], [ref.identity for ref in listed]
    plain_names = [str(agent.name) for agent in loaded]
    names = _numbered(shown_names((ref.label for ref in listed), plain_names))
    entrants = []
    for agent, name, own_name, identity in zip(
        loaded, names, _numbered(plain_names), identities, strict=True
    ):
        rest = remaining_details(agent)
        key = f"{own_name!r} {fingerprint(agent)}{' unknown' if rest is None else rest}"
        entrants.append(Entrant(name, own_name, agent, key, rest is not None, identities.index(identity)))
    return entrants


def _numbered(names: list[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        choices = [name, *(f"{name} #{number}" for number in range(2, len(names) + 1))]
        distinct.append(next(choice for choice in choices if choice not in distinct))
    return distinct


def _expanded(ref: AgentRef, most: int | None) -> list[AgentRef]:
    """A folder's label goes in front of its checkpoints' names, if it stands for several."""
    if ref.path is None or not os.path.isdir(ref.path):  # noqa: PTH112 - Path.is_dir raises for a long name
        return [ref]
    paths = checkpoints_in(as_path(ref.head))
    if not paths:
        raise ValueError(f"there are no checkpoints in {ref.head}")
    count = min(len(paths), most or len(paths))
    chosen = [paths[index] for index in (np.arange(1, count + 1) * len(paths) - 1) // count]
    return [
        ref.at(path).called(f"{ref.label}/{path.stem}" if ref.label and count > 1 else ref.label)
        for path in chosen
    ]
