"""What a network needs of a seat's past: its memory, and the position under its own observation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cabriola.agents.history_cache import HistoryCache
from cabriola.agents.networks.model import Model
from cabriola.envs.engine.history import build_history_reader
from cabriola.envs.jit import Array, copied

_NO_MASK = np.zeros(0, np.int8)


class Recollection(NamedTuple):
    """One row for each history."""

    records: Array
    """The states, in the network's own game."""
    observation: Array
    memory: Array
    """The mover's memory before it takes in that observation."""


def recall(
    model: Model, cache: HistoryCache, seats: Sequence[int], histories: Sequence[Array]
) -> Recollection:
    """Follow each history of int16 events from the seat's latest cached decision in it, or from the start.

    A memory is made of the seat's own observations alone, so the cache changes nothing but the time taken.
    """
    game, size = model.game, model.game.observation_layout.size
    follow = build_history_reader(game.name, game.rules)
    records, observation = copied(game.undealt, len(seats)), np.zeros((len(seats), size), np.float32)
    memory, earlier = np.zeros((len(seats), model.memory_size), np.float32), []
    for row, (seat, events) in enumerate(zip(seats, histories, strict=True)):
        record, (length, cached) = records[row : row + 1], cache.take(seat, events)
        if cached is not None:
            record.view(np.uint8)[:], memory[row] = cached
        since = np.array(events[length:])
        # Room for every decision since then, though most are other seats'.
        seen = np.zeros((np.count_nonzero(since >= 0) if model.memory_size else 0, size), np.float32)
        earlier.append(seen[: follow(record, since, seat, seen)])
        game.write_observation(record, seat, observation[row], _NO_MASK)

    counts = np.array([len(seen) for seen in earlier])
    if counts.any():
        ends = counts.cumsum()[counts > 0]
        follows = np.ones(ends[-1], np.bool_)
        follows[ends - counts[counts > 0]] = False
        positions = model.list_positions(np.concatenate(earlier))
        memory[counts > 0] = model.next_memory(positions, memory.repeat(counts, axis=0), follows)[ends - 1]
    for row, (seat, events) in enumerate(zip(seats, histories, strict=True)):
        cache.put(seat, events, (records[row : row + 1].view(np.uint8).copy(), memory[row].copy()))
    return Recollection(records, observation, memory)
