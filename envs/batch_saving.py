"""A batch's buffers as a snapshot and as a pickle. Both hold histories, which are replayed to load them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cabriola.envs.checks import MAX_SEED, brief, numbers_in_range
from cabriola.envs.engine.batch import Buffers, build_batch_kernels, with_room
from cabriola.envs.game import Game
from cabriola.envs.jit import Array, copied
from cabriola.envs.saved_state import refuse_unknown_keys
from cabriola.storage.formats import check_version

SNAPSHOT_VERSION = 1

_SNAPSHOT_KEYS = ("header", "events", "event_count", "chance_rng", "action_rng")
_HEADER_KEYS = ("version", "game", "options")
# The buffers that a pickle holds. The rest follows from the histories, so a game's record is free to change.
_HISTORIES = ("events", "event_count", "final_events", "final_event_count")
_STREAMS_AND_RESULTS = ("chance_rng", "action_rng", "reward", "done", "returns", "scores")


def take_snapshot(game: Game, buffers: Buffers) -> dict[str, Array]:
    """The games in progress and the random streams, as plain arrays."""
    header = {"version": SNAPSHOT_VERSION, "game": game.name, "options": game.get_parameters()}
    in_history = np.arange(buffers.events.shape[1]) < buffers.event_count[:, None]
    return {
        "header": np.frombuffer(json.dumps(header, sort_keys=True).encode(), np.uint8).copy(),
        "events": buffers.events[in_history],
        "event_count": buffers.event_count.copy(),
        "chance_rng": buffers.chance_rng["word"].copy(),
        "action_rng": buffers.action_rng["word"].copy(),
    }


def restore_snapshot(game: Game, buffers: Buffers, snapshot: Mapping[str, Array]) -> Buffers:
    """Write a snapshot into `buffers`, and return them, widened if need be. A bad one changes nothing."""
    _check_header(game, snapshot.get("header") if isinstance(snapshot, Mapping) else None)
    refuse_unknown_keys("a snapshot", snapshot, _SNAPSHOT_KEYS)

    def part(name: str, count: int, low: int, high: int) -> Array:
        return numbers_in_range(f"the snapshot's {name}", snapshot.get(name), count, low, high)

    games = len(buffers.states)
    counts = part("event_count", games, 0, 2**31)
    events = part("events", counts.sum(), -(2**15), 2**15 - 1)
    words = [part(name, games, ~MAX_SEED, MAX_SEED) for name in ("chance_rng", "action_rng")]
    states = _replay(game, "snapshot", np.split(events, np.cumsum(counts)[:-1]))
    if len(ended := np.flatnonzero(states["player"] < 0)):
        raise ValueError(f"game {ended[0]} of the snapshot is not a game in progress")

    buffers = with_room(buffers, counts.max())
    buffers.states[:], buffers.event_count[:], buffers.final_event_count[:] = states, counts, 0
    buffers.events[np.arange(buffers.events.shape[1]) < counts[:, None]] = events
    buffers.chance_rng["word"], buffers.action_rng["word"] = words
    buffers.returns[:] = buffers.scores[:] = 0
    _write_observations(game, buffers)
    return buffers


def buffers_to_pickle(buffers: Buffers) -> dict[str, Array]:
    """Those from which `unpickle_buffers` works out the rest."""
    return {name: getattr(buffers, name) for name in _HISTORIES + _STREAMS_AND_RESULTS}


def unpickle_buffers(game: Game, buffers: Buffers, kept: Mapping[str, Array], started: bool) -> Buffers:
    """Fill a new batch's `buffers` from what a pickle `kept`, and return them with its histories."""
    buffers = buffers._replace(**{name: kept[name].copy() for name in _HISTORIES})
    if started:
        for states, events, counts in (
            (buffers.states, buffers.events, buffers.event_count),
            (buffers.final_states, buffers.final_events, buffers.final_event_count),
        ):
            histories = [row[:count] for row, count in zip(events, counts, strict=True)]
            states[:] = _replay(game, "pickled batch", histories)
        _write_observations(game, buffers)
    for name in _STREAMS_AND_RESULTS:
        getattr(buffers, name)[...] = kept[name]
    return buffers


def _check_header(game: Game, stored: Any) -> None:
    try:
        header = json.loads(stored.tobytes())
        version, name, options = header["version"], header.get("game"), header.get("options")
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise ValueError("this is not a snapshot of a batch: it has no readable header") from None
    check_version("the snapshot", version, SNAPSHOT_VERSION)
    refuse_unknown_keys("a snapshot's header", header, _HEADER_KEYS)
    if name != game.name:
        raise ValueError(f"the snapshot is of the game {brief(name)}, not {game.name!r}")
    if not isinstance(options, dict):
        raise ValueError(f"the snapshot is damaged: its options are {brief(options)}")
    try:
        saved_game = type(game)(**game.with_defaults(options))
    except ValueError as error:
        raise ValueError(f"the snapshot's options are wrong: {error}") from None
    if saved_game != game:
        raise ValueError(f"the snapshot has other options: it is of {saved_game!r}, not {game!r}")


def _replay(game: Game, source: str, histories: Sequence[Array]) -> Array:
    """The records that the histories lead to. `source` names them in the error for an illegal one."""
    states = copied(game.undealt, len(histories))
    for row, history in enumerate(histories):
        if game.engine.replay(states[row : row + 1], history.astype(np.int64)) < len(history):
            raise ValueError(f"game {row} of the {source} is not a legal game")
    return states


def _write_observations(game: Game, buffers: Buffers) -> None:
    """Write each game's mover, observation and legal actions from its record, and deal nothing."""
    kernels = build_batch_kernels(game.name, game.rules, game.engine)
    kernels.reset(buffers, np.ones(len(buffers.states), np.bool_), False)
