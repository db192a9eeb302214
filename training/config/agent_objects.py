"""Objects among a config's agents. A config holds only text, so each gets a name."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

from cabriola.agents import Agent
from cabriola.agents.refs import AgentRef
from cabriola.agents.registry import NAME, RESERVED_NAMES, USER_AGENTS
from cabriola.training.config.files import is_list


def replace_objects(*sources: Any) -> tuple[list[Any], dict[str, AgentRef]]:
    """Return `sources`, which are configs or overrides, with text for agents and refs, and those by text.

    An `Agent` keeps its own `name` as far as it can. It gets a number if that name means something else.
    """
    specs: list[Any] = []
    for source in sources:
        _map_agents(source, specs.append)
    taken = {*RESERVED_NAMES, *USER_AGENTS}
    taken.update(
        word for spec in specs if isinstance(spec, str | PurePath) for word in NAME.findall(str(spec))
    )
    refs: dict[int, AgentRef] = {}
    for spec in {id(spec): spec for spec in specs if isinstance(spec, Agent | AgentRef)}.values():
        ref = spec if isinstance(spec, AgentRef) else AgentRef(str(spec.name), agent=spec)
        if ref.agent is not None:
            stem = re.sub(r"[^\w-]+", "_", ref.head).strip("_-") or "agent"
            choices = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
            ref = dataclasses.replace(ref, head=next(name for name in choices if name not in taken))
            taken.add(ref.head)
        refs[id(spec)] = ref
    texts = {key: ref.spelt(str) for key, ref in refs.items()}
    replaced = [_map_agents(source, lambda spec: texts.get(id(spec), spec)) for source in sources]
    return replaced, {texts[key]: ref for key, ref in refs.items()}


def _map_agents(source: Any, change: Callable[[Any], Any]) -> Any:
    if not isinstance(source, Mapping):
        return source
    changed = dict(source)
    for key in ("opponents", "evaluation.opponents"):
        if key in source:
            changed[key] = _map_specs(source[key], change)
    if isinstance(source.get("init_from"), AgentRef):
        changed["init_from"] = change(source["init_from"])
    if isinstance(section := source.get("evaluation"), Mapping) and "opponents" in section:
        changed["evaluation"] = {**section, "opponents": _map_specs(section["opponents"], change)}
    return changed


def _map_specs(specs: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(specs, Mapping):
        return {change(spec): weight for spec, weight in specs.items()}
    return [change(spec) for spec in specs] if is_list(specs) else change(specs)
