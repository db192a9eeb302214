"""Users' agents by name. A config or a record stores the name, never code or an import path."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from types import MappingProxyType
from typing import TypeAlias

from cabriola.agents.base import Agent
from cabriola.envs import Game
from cabriola.envs.checks import brief

AgentFactory: TypeAlias = Callable[[Game, int | None], Agent]

RESERVED_NAMES = ("random", "greedy", "expert", "ismcts", "ppo", "search", "self", "pool", "human")
"""The first release's names. Never add to them: a later name of ours may be a user's agent or folder."""
NAME = re.compile(r"\w[\w-]*")
USER_AGENTS: dict[str, AgentFactory] = {}

_OBJECTS: ContextVar[Mapping[str, Agent]] = ContextVar("agents", default=MappingProxyType({}))


def register_agent(name: str, factory: AgentFactory) -> None:
    """Let `name` stand for an agent of your own, wherever `greedy` can be given.

    `factory(game, seed)` returns an `Agent` for that game, so an `Agent` subclass serves.
    A second registration of a name replaces the first.
    """
    if not isinstance(name, str) or not NAME.fullmatch(name):
        raise ValueError(f"an agent's name takes letters, digits, _ and -, unlike {brief(name)}")
    if name in RESERVED_NAMES:
        raise ValueError(f"{name!r} is a built-in name; choose another for your agent")
    if not callable(factory):
        raise ValueError(
            f"register_agent takes a class or function that builds the agent, not {brief(factory)}"
        )
    USER_AGENTS[name] = factory


@contextlib.contextmanager
def naming_objects(agents: Mapping[str, Agent]) -> Iterator[None]:
    """For the length of the block and in this thread, each name in `agents` loads as that very object."""
    token = _OBJECTS.set({**_OBJECTS.get(), **agents})
    try:
        yield
    finally:
        _OBJECTS.reset(token)


def named_objects() -> Mapping[str, Agent]:
    """The agents that `naming_objects` has put in force."""
    return _OBJECTS.get()
