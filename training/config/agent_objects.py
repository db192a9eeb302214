"""`Agent` objects among a config's opponents. A config holds only text, so each gets a name."""

import itertools
import re
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

from cabriola.agents import Agent
from cabriola.agents.registry import NAME, RESERVED_NAMES, USER_AGENTS
from cabriola.training.config.files import is_list


def replace_objects(*sources: Any) -> tuple[list[Any], dict[str, Agent]]:
    """Return `sources`, which are configs or overrides, with names for objects, and the objects by name.

    An object keeps its own `name` as far as it can. It gets a number if that name means something else.
    """
    specs: list[Any] = []
    for source in sources:
        _map_opponents(source, specs.append)
    taken = {*RESERVED_NAMES, *USER_AGENTS}
    taken.update(
        word for spec in specs if isinstance(spec, str | PurePath) for word in NAME.findall(str(spec))
    )
    agents: dict[str, Agent] = {}
    for agent in {id(spec): spec for spec in specs if isinstance(spec, Agent)}.values():
        stem = re.sub(r"[^\w-]+", "_", str(agent.name)).strip("_-") or "agent"
        choices = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        agents[next(name for name in choices if name not in taken and name not in agents)] = agent
    names = {id(agent): name for name, agent in agents.items()}
    return [_map_opponents(source, lambda spec: names.get(id(spec), spec)) for source in sources], agents


def _map_opponents(source: Any, change: Callable[[Any], Any]) -> Any:
    if not isinstance(source, Mapping):
        return source
    changed = dict(source)
    for key in ("opponents", "evaluation.opponents"):
        if key in source:
            changed[key] = _map_specs(source[key], change)
    if isinstance(section := source.get("evaluation"), Mapping) and "opponents" in section:
        changed["evaluation"] = {**section, "opponents": _map_specs(section["opponents"], change)}
    return changed


def _map_specs(specs: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(specs, Mapping):
        return {change(spec): weight for spec, weight in specs.items()}
    return [change(spec) for spec in specs] if is_list(specs) else change(specs)
