"""Starting an environment's game from a `State`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cabriola.envs.checks import brief, nearest
from cabriola.envs.game import Game
from cabriola.envs.jit import Array
from cabriola.envs.kernels import MAX_CHANCE_RUN
from cabriola.envs.state import State

_SETTINGS = ("game", "encoding", "opponent", "seat", "reward", "illegal")


def state_option(game: Game, options: Any) -> Any:
    """The `state` among the `options` of a `reset`, or `None`.

    It refuses a slip for that key, and a setting, which would stay as it is. Other keys pass, since the
    libraries' checkers and wrappers send their own.
    """
    if isinstance(options, State):
        raise ValueError("reset() takes a State as options={'state': state}")
    if not isinstance(options, Mapping):
        return None
    for key in options.keys() - {"state"}:
        if key in (*_SETTINGS, *game.with_defaults({})):
            raise ValueError(
                f"the options of reset() cannot change {key}: give it when you make the environment"
            )
        word = str(key).casefold()
        if isinstance(options[key], State) or "state" in word or nearest(word, ["state"], cutoff=0.7):
            raise ValueError(f"reset() has no option {brief(key)}. Did you mean 'state'?")
    return options.get("state")


def check_start(game: Game, state: Any) -> State:
    """Check that `state` is an unfinished one of `game`, with the same options."""
    if not isinstance(state, State):
        raise ValueError(f"a game starts from a State, not from {brief(state)}")
    if state.game is not game and state.game != game:
        raise ValueError(f"the state is of {state.game!r}, not of {game!r}")
    if state.is_terminal():
        raise ValueError("the state is of a finished game, so nothing can start from it")
    return state


def start_list(game: Game, states: Any, count: int) -> list[State | None]:
    """`count` checked starts, from one for all or a list with one for each. `None` stands for a new deal."""
    listed = states if isinstance(states, list | tuple) else [states] * count
    if len(listed) != count:
        raise ValueError(f"a list needs one state for each of {count} games, not {len(listed)}")
    return [None if state is None else check_start(game, state) for state in listed]


def at_decision(state: State, rng: Array) -> State:
    """A copy of `state` in which a seat is to move. `rng`, an array of one stream, resolves any chance."""
    state = state.clone()
    if state.is_chance_node():
        events = np.zeros(1 + MAX_CHANCE_RUN, np.int16)
        state.extend(events[: state.game.engine.deal(state.record, rng, events)].tolist())
    if state.is_terminal():
        raise ValueError("the state's game ends before anybody moves again, so nothing can start from it")
    return state
