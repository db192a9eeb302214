"""A state as versioned JSON text: the game, its options and the history."""

import json
from collections.abc import Collection, Iterable
from typing import Any

from cabriola.envs.checks import brief, unknown
from cabriola.envs.definition import GameDefinition
from cabriola.storage.formats import check_format, format_name

FORMAT = format_name("state")
VERSION = 1
MAX_CHARACTERS = 8_000_000

_KEYS = ("format", "version", "game", "options", "history")


def write_history(game: GameDefinition, history: list[int]) -> str:
    """The saved state that these actions and chance outcomes lead to."""
    saved = {"format": FORMAT, "version": VERSION, "game": game.name, "options": game.get_parameters()}
    return json.dumps({**saved, "history": history})


def read_history(game: GameDefinition, text: str) -> list[Any]:
    """The history in `text`, which must be a saved state of `game`. Replaying it checks its entries."""
    saved = _parse(text)
    check_format("the saved state", saved, "state", VERSION)
    refuse_unknown_keys("a saved state", saved, _KEYS)
    if saved.get("game") != game.name:
        raise ValueError(f"the saved state is of the game {brief(saved.get('game'))}, not {game.name!r}")
    options, history = saved.get("options"), saved.get("history")
    if not isinstance(options, dict) or not isinstance(history, list):
        raise ValueError("the saved state needs a mapping of options and a list as its history")
    saved_game = type(game)(**game.with_defaults(options))
    if saved_game != game:
        raise ValueError(f"the saved state has other options: it is of {saved_game!r}, not {game!r}")
    return history


def refuse_unknown_keys(source: str, found: Iterable[Any], known: Collection[str]) -> None:
    """Raise `ValueError` for a key that would be ignored, such as a misplaced option. `source` holds them."""
    for key in found:
        if key not in known:
            raise unknown(f"key of {source}", key, known)


def _parse(text: str) -> Any:
    if not isinstance(text, str):
        raise ValueError(f"a saved state must be text, not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"the saved state is past the limit of {MAX_CHARACTERS:,} characters")
    try:
        return json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the saved state is not valid JSON: {error}") from None
