"""A state as versioned JSON text: the game, its options and the history."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from cabriola.envs.checks import brief

if TYPE_CHECKING:
    from cabriola.envs.game import Game
    from cabriola.envs.state import State

FORMAT = "cabriola-state"
VERSION = 1
MAX_CHARACTERS = 8_000_000


def save_state(state: State) -> str:
    game = state.game
    saved = {"format": FORMAT, "version": VERSION, "game": game.name, "options": game.get_parameters()}
    return json.dumps({**saved, "history": state.history()})


def load_state(game: Game, text: str) -> State:
    saved = _parse(text)
    if saved.get("game") != game.name:
        raise ValueError(f"the saved state is of the game {brief(saved.get('game'))}, not {game.name!r}")
    options, history = saved.get("options"), saved.get("history")
    if not isinstance(options, dict) or not isinstance(history, list):
        raise ValueError("the saved state needs a mapping of options and a list as its history")
    saved_game = type(game)(**options)
    if saved_game != game:
        raise ValueError(f"the saved state has other options: it is of {saved_game!r}, not {game!r}")
    state = game.new_initial_state()
    for position, action in enumerate(history):
        try:
            state.apply_action(action)
        except ValueError as error:
            raise ValueError(f"entry {position} of the saved state's history is wrong: {error}") from None
    return state


def _parse(text: str) -> dict[str, Any]:
    if not isinstance(text, str):
        raise ValueError(f"a saved state must be text, not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"the saved state is past the limit of {MAX_CHARACTERS:,} characters")
    try:
        saved = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the saved state is not valid JSON: {error}") from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError(f"this is not a saved state: its format is not {FORMAT!r}")
    version = saved.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"the saved state has the invalid version {brief(version)}")
    if version > VERSION:
        raise ValueError(
            f"the saved state has version {brief(version)}, from a newer Cabriola; upgrade to open it"
        )
    return saved
