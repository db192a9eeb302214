"""From what a user lists to the agents of a tournament."""

import dataclasses
import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from cabriola.agents import Agent, load_agent
from cabriola.agents.loading import is_agent_name
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.locations import checkpoints_in
from cabriola.agents.search import GuidedSearchAgent
from cabriola.agents.specs import split_temperature
from cabriola.envs import Game
from cabriola.envs.checks import whole_number
from cabriola.envs.jit import Array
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
    """Tells a resumed tournament whose stored games still count."""


def load_entrants(game: Game, agents: Agents, checkpoints: int | None) -> list[Entrant]:
    """Load `agents`, a list or a mapping by label, for `game`.

    A folder stands for its checkpoints: all, or as many as `checkpoints`, evenly spaced up to the last.
    """
    given = with_labels(agents)
    if checkpoints is not None:
        checkpoints = whole_number("checkpoints", checkpoints, 1, MAX_ENTRANTS)
    listed = [each for entry in given for each in _expanded(entry, game, checkpoints)]
    if not 2 <= len(listed) <= MAX_ENTRANTS:
        hint = "; --checkpoints N takes fewer from each folder" if len(listed) > max(len(given), 1) else ""
        raise ValueError(f"a tournament takes 2 to {MAX_ENTRANTS} agents, not {len(listed):,}{hint}")
    loaded = [load_agent(each.spec, game) for each in listed]
    plain_names, digests = [str(agent.name) for agent in loaded], list(map(fingerprint, loaded))
    names = _numbered(shown_names((each.label for each in listed), plain_names))
    entrants = []
    for (label, spec), agent, name, own_name, digest in zip(
        listed, loaded, names, _numbered(plain_names), digests, strict=True
    ):
        # Objects that look alike may differ in ways that only their labels tell, and their order may change.
        needs_label = label is not None and isinstance(spec, Agent) and digests.count(digest) > 1
        identity = [label] if needs_label else own_name
        entrants.append(Entrant(name, own_name, agent, f"{identity!r} {digest}"))
    return entrants


def fingerprint(agent: Agent) -> str:
    """A digest of the name, class, torch `network` and `temperature` of `agent`. Stored jobs depend on it."""
    digest = hashlib.sha256(ascii([agent.name, type(agent).__qualname__]).encode())
    weights = _weights(agent)
    for array in weights or ():
        digest.update(array.astype(np.float64).tobytes())
    if (temperature := getattr(agent, "temperature", 1)) != 1 and weights is not None:
        digest.update(f"temperature {temperature}".encode())
    return digest.hexdigest()


def _weights(agent: Agent) -> list[Array] | None:
    """Our own agents' are read without torch."""
    if isinstance(player := agent.guide if isinstance(agent, GuidedSearchAgent) else agent, NetworkAgent):
        return list(player.model.weights().values())
    network: Any = getattr(agent, "network", None)
    if not hasattr(network, "state_dict"):
        return None
    return [tensor.cpu().double().numpy() for tensor in network.state_dict().values()]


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
