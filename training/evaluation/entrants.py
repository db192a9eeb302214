"""From what a user lists to the agents of a tournament."""

import dataclasses
import os
from pathlib import Path

import numpy as np

from cabriola.agents import Agent, load_agent
from cabriola.agents.loading import is_agent_name
from cabriola.agents.networks.locations import checkpoints_in
from cabriola.agents.specs import split_temperature
from cabriola.envs import Game
from cabriola.envs.checks import whole_number
from cabriola.training.evaluation.identity import fingerprint as fingerprint
from cabriola.training.evaluation.identity import remaining_details
from cabriola.training.evaluation.labels import Agents, Labelled, shown_names, with_labels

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


def list_entrants(game: Game, agents: Agents, checkpoints: int | None) -> list[Labelled]:
    """Each of `agents`, a list or a mapping by label, with its label.

    A folder stands for its checkpoints: all, or as many as `checkpoints`, evenly spaced up to the last.
    """
    given = with_labels(agents)
    if checkpoints is not None:
        checkpoints = whole_number("checkpoints", checkpoints, 1, MAX_ENTRANTS)
    listed = [each for entry in given for each in _expanded(entry, game, checkpoints)]
    if not 2 <= len(listed) <= MAX_ENTRANTS:
        hint = "; --checkpoints N takes fewer from each folder" if len(listed) > max(len(given), 1) else ""
        raise ValueError(f"a tournament takes 2 to {MAX_ENTRANTS} agents, not {len(listed):,}{hint}")
    return listed


def load_entrants(game: Game, agents: Agents, checkpoints: int | None) -> list[Entrant]:
    """Load for `game` the agents that `list_entrants` lists."""
    listed = list_entrants(game, agents, checkpoints)
    loaded = [load_agent(each.spec, game) for each in listed]
    plain_names = [str(agent.name) for agent in loaded]
    names = _numbered(shown_names((each.label for each in listed), plain_names))
    specs = [id(spec) if isinstance(spec, Agent) else os.fspath(spec) for _, spec in listed]
    entrants = []
    for agent, name, own_name, spec in zip(loaded, names, _numbered(plain_names), specs, strict=True):
        rest = remaining_details(agent)
        identity = f"{own_name!r} {fingerprint(agent)}{' unknown' if rest is None else rest}"
        entrants.append(Entrant(name, own_name, agent, identity, rest is not None, specs.index(spec)))
    return entrants


def _numbered(names: list[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        choices = [name, *(f"{name} #{number}" for number in range(2, len(names) + 1))]
        distinct.append(next(choice for choice in choices if choice not in distinct))
    return distinct


def _expanded(entry: Labelled, game: Game, most: int | None) -> list[Labelled]:
    """A folder's label goes in front of its checkpoints' names, if it stands for several."""
    label, spec = entry
    built_in = isinstance(spec, str) and (not spec or is_agent_name(spec, game))
    spec, settings = split_temperature(spec) if isinstance(spec, str) else (spec, "")
    if built_in or not isinstance(spec, str | os.PathLike) or not os.path.isdir(os.path.expanduser(spec)):  # noqa: PTH111, PTH112 - pathlib raises for odd names
        return [entry]
    paths = checkpoints_in(Path(spec).expanduser())
    if not paths:
        raise ValueError(f"there are no checkpoints in {os.fspath(spec)}")
    count = min(len(paths), most or len(paths))
    chosen = [paths[index] for index in (np.arange(1, count + 1) * len(paths) - 1) // count]
    return [
        Labelled(
            f"{label}/{path.stem}" if label and count > 1 else label,
            f"{path}{settings}" if settings else path,
        )
        for path in chosen
    ]
