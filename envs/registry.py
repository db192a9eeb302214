"""Games by name."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import pettingzoo

from cabriola.envs.checks import unknown
from cabriola.envs.game import Game

GameClass = TypeVar("GameClass", bound=type[Game])

_GAMES: dict[str, type[Game]] = {}
_LISTENERS: list[Callable[[type[Game]], None]] = []


def register_game(game_class: GameClass) -> GameClass:
    """Make a `Game` subclass available under its `name`, here and in other libraries' registries.

    It returns the class, so it serves as a decorator.
    """
    if not (isinstance(game_class, type) and issubclass(game_class, Game)):
        raise ValueError(f"register_game takes a subclass of Game, not {game_class!r}")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", game_class.name):
        raise ValueError(f"a game's name takes small letters, digits and _, unlike {game_class.name!r}")
    if _letters(game_class.name) in _GAMES:
        raise ValueError(f"a game named {game_class.name!r} is already registered")
    _GAMES[_letters(game_class.name)] = game_class
    for listener in _LISTENERS:
        listener(game_class)
    return game_class


def load_game(name: str, /, **options: Any) -> Game:
    """The registered game `name`, with the keywords as its options.

    Case and punctuation don't matter, so `"Goat 'n' Goat"` is `"goat_n_goat"`.
    """
    return game_class(name)(**options)


def as_game(game: Game | str, /, **options: Any) -> Game:
    """A game from its name and options, or from a `Game` and the options to change."""
    if isinstance(game, Game):
        return type(game)(**{**game.get_parameters(), **options}) if options else game
    return load_game(game, **options)


def game_class(name: str) -> type[Game]:
    """The class that is registered as `name`."""
    if not isinstance(name, str) or _letters(name) not in _GAMES:
        raise ValueError(
            f"{unknown('game', name, game_names())}. For your own, use --import FILE or register_game"
        )
    return _GAMES[_letters(name)]


def game_names() -> list[str]:
    """The names of the registered games, oldest first."""
    return [registered.name for registered in _GAMES.values()]


def for_every_game(listener: Callable[[type[Game]], None]) -> None:
    """Call `listener` with every game that is registered, now or later."""
    _LISTENERS.append(listener)
    for registered in list(_GAMES.values()):
        listener(registered)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _register_with_pettingzoo(registered: type[Game]) -> None:
    if hasattr(pettingzoo, "register"):  # PettingZoo has had a registry since 1.27.
        env_id = f"cabriola/{registered.name}-v{registered.env_version}"
        pettingzoo.register("aec", env_id, "cabriola.envs:aec_env", kwargs={"game": registered.name})
        pettingzoo.register(
            "parallel", env_id, "cabriola.envs:parallel_env", kwargs={"game": registered.name}
        )


for_every_game(_register_with_pettingzoo)
