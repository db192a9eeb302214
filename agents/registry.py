"""Users' agents by name. A config or a record stores the name, never code or an import path."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from cabriola.agents.base import Agent
from cabriola.agents.wrapping import reseed_with_wrapped
from cabriola.envs import Game
from cabriola.envs.checks import brief

AgentFactory: TypeAlias = Callable[[Game, int | None], Agent]

RESERVED_NAMES = ("random", "greedy", "expert", "ismcts", "ppo", "search", "self", "pool", "human")
"""Never add to them: a user may have registered any other name, and then keeps it."""
NAME = re.compile(r"\w[\w-]*")
USER_AGENTS: dict[str, AgentFactory] = {}

_GIVEN = ("game", "seed")


def register_agent(name: str, factory: Callable[..., Agent]) -> None:
    """Let `name` stand for an agent of your own, wherever `greedy` can be given.

    `factory` is an `Agent` subclass, or a function that returns an `Agent`. It gets `game` and `seed` if it
    has parameters of those names, and its others keep their defaults. An agent that took no seed is reseeded.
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
    USER_AGENTS[name] = _adapted(name, factory)


@dataclasses.dataclass(frozen=True)
class _AdaptedFactory:
    """Gives a user's factory what it takes of `game` and `seed`."""

    __wrapped__: Callable[..., Any]
    by_position: tuple[str, ...]
    by_name: tuple[str, ...]

    def __call__(self, game: Game, seed: int | None) -> Agent:
        values = {"game": game, "seed": seed}
        agent = self.__wrapped__(*map(values.get, self.by_position), **{n: values[n] for n in self.by_name})
        if isinstance(agent, Agent) and "seed" not in self.by_position + self.by_name:
            reseed_with_wrapped(agent, seed)
        return agent


def _adapted(name: str, factory: Callable[..., Any]) -> AgentFactory:
    """A function may call its two arguments anything. In a constructor, another name is a setting."""
    signature = inspect.signature(factory)
    is_class = inspect.isclass(factory.func if isinstance(factory, functools.partial) else factory)
    by_position: list[str] = []
    for given, parameter in zip(_GIVEN, signature.parameters.values(), strict=False):
        if parameter.kind == parameter.VAR_POSITIONAL:
            by_position = [each for each in _GIVEN if each in by_position or each not in signature.parameters]
            break
        renamed = not is_class and parameter.default is parameter.empty and parameter.name not in _GIVEN
        if parameter.kind > parameter.VAR_POSITIONAL or not (parameter.name == given or renamed):
            break
        by_position.append(given)
    by_name = [each for each in _GIVEN if each in signature.parameters and each not in by_position]
    takes_any = any(each.kind == each.VAR_KEYWORD for each in signature.parameters.values())
    if takes_any and "game" not in by_position + by_name:
        by_name.append("game")
    try:
        signature.bind(*by_position, **dict.fromkeys(by_name))
    except TypeError as error:
        raise ValueError(
            f"the agent {name!r} cannot be built from `game` and `seed` alone ({error}). Add a default, or "
            f"register a function, as in register_agent({name!r}, lambda game, seed: MyAgent(...))"
        ) from None
    if tuple(by_position) == _GIVEN:
        return factory
    return _AdaptedFactory(factory, tuple(by_position), tuple(by_name))
