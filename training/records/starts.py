"""The positions that matches and training games start from."""

import dataclasses
import functools
import hashlib
import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from cabriola.envs import Game, State
from cabriola.envs.checks import brief
from cabriola.envs.jit import Array
from cabriola.envs.registry import as_game, game_class
from cabriola.storage.folders import FilePath
from cabriola.training.records.files import read_limited
from cabriola.training.records.record import GameRecord

MAX_STARTS = 100_000

StartSource: TypeAlias = "FilePath | Sequence[State | GameRecord] | Starts"


@dataclasses.dataclass(frozen=True, eq=False)
class Starts:
    """Games of `game`, as their events. An unfinished one stands for its last position.

    A finished one stands for any of its positions, of which one is drawn each time that it is used.
    """

    game: Game
    histories: Sequence[Array]
    finished: Sequence[bool]

    def __len__(self) -> int:
        return len(self.histories)

    @functools.cached_property
    def digest(self) -> str:
        """Tells these starts from others."""
        digest = hashlib.sha256()
        for events in self.histories:
            digest.update(len(events).to_bytes(8, "little") + events.astype("<i2").tobytes())
        return digest.hexdigest()[:16]

    def check_game(self, game: Game) -> None:
        """Raise `ValueError` unless the starts are of `game`, with the same options."""
        if game != self.game:
            raise ValueError(f"the starts are of {self.game!r}, not of {game!r}")

    def in_turn(self, first: int, count: int) -> "Starts":
        """`count` starts from the index `first` on, going round again after the last."""
        indices = [index % len(self) for index in range(first, first + count)]
        return Starts(self.game, [self.histories[i] for i in indices], [self.finished[i] for i in indices])

    def position(self, index: int, seed: int) -> State:
        """The state of a start. `seed` picks the position in a finished game."""
        events = self.histories[index]
        if self.finished[index]:
            decisions = np.flatnonzero(events >= 0)
            events = events[: decisions[seed % len(decisions)]]
        state = self.game.new_initial_state()
        self.game.engine.replay(state.record, events.astype(np.int64))
        state.extend(events.tolist())
        return state


def load_starts(source: StartSource) -> Starts:
    """The starts in a file of records or saved states, or in a list of `State` or `GameRecord` objects."""
    if isinstance(source, Starts):
        return source
    if isinstance(source, str | os.PathLike):
        name, listed = os.fspath(source), read_limited(source, MAX_STARTS)
    elif isinstance(source, list | tuple) and len(source) <= MAX_STARTS:
        name, listed = "starts", iter(source)
    else:
        raise ValueError(
            f"starts must be a file, or a list of up to {MAX_STARTS:,} states, not {brief(source)}"
        )

    game, histories, finished = None, [], []
    for number, entry in enumerate(listed, 1):
        state = entry.state if isinstance(entry, GameRecord) else entry
        if not isinstance(state, State):
            raise ValueError(
                f"entry {number:,} of starts must be a State or a GameRecord, not {brief(state)}"
            )
        if state.game != (game := game or state.game):
            raise ValueError(f"game {number:,} of {name} is of {state.game!r}, but the first is of {game!r}")
        if state.is_chance_node() or (state.is_terminal() and max(state.events) < 0):
            raise ValueError(f"game {number:,} of {name} stops where no seat is to move")
        histories.append(np.array(state.events, np.int16))
        finished.append(state.is_terminal())
    if game is None:
        raise ValueError(f"{name} holds no game to start from")
    return Starts(game, histories, finished)


def game_of_starts(game: Game | str, starts: Starts | None, /, **stated: Any) -> Game | str:
    """`game` as it is, without `starts`. With them, a name gets their options, and others are refused."""
    if starts is None:
        return game
    is_their_name = isinstance(game, str) and game_class(game).name == starts.game.name
    starts.check_game(as_game(starts.game if is_their_name else game, **stated))
    return starts.game
