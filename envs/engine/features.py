"""The kernels that list the legal moves of observations, and run a game's move features on them."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cabriola.envs.engine.single import Engine
from cabriola.envs.jit import Array, entry_kernel, inline_kernel
from cabriola.envs.jit.bits import count_bits, lowest_bit, without_lowest_bit
from cabriola.envs.jit.lanes import load, pack
from cabriola.envs.memory import copy_record, fill

_CHUNK = 32


@inline_kernel
def _allowed_from(mask: Array, first: int) -> int:
    """A chunk of a mask, as bits."""
    if first + _CHUNK <= len(mask):
        return pack(load(mask[first:], _CHUNK) != 0)
    allowed = 0
    for action in range(first, len(mask)):
        allowed |= int(mask[action] != 0) << action - first
    return allowed


@entry_kernel("moves")
def count_moves(observation: Array, mask: Array, rows: Array, starts: Array) -> tuple[bool, bool]:
    """Write where each row's moves start. Return whether all rows are finite, and whether all have a move."""
    finite = playable = True
    starts[0] = 0
    for i in range(len(rows)):
        seen, count = observation[rows[i]], 0
        for k in range(len(seen)):
            finite &= abs(seen[k]) < np.float32(np.inf)
        for first in range(0, mask.shape[1], _CHUNK):
            count += count_bits(_allowed_from(mask[rows[i]], first))
        starts[i + 1] = starts[i] + count
        playable &= count > 0
    return finite, playable


@entry_kernel("moves")
def write_moves(mask: Array, rows: Array, action: Array) -> None:
    """Write the actions that the rows' masks allow, one row after another."""
    count = 0
    for row in rows:
        for first in range(0, mask.shape[1], _CHUNK):
            allowed = _allowed_from(mask[row], first)
            while allowed:
                action[count] = first + lowest_bit(allowed)
                allowed, count = without_lowest_bit(allowed), count + 1


@entry_kernel("moves")
def sample_moves(odds: Array, starts: Array, draws: Array, chosen: Array) -> None:
    """Pick a move of each position in proportion to its odds, by a draw from 0 to 1."""
    for i in range(len(chosen)):
        total = 0.0
        for move in range(starts[i], starts[i + 1]):
            total += odds[move]
        move, ticket = starts[i], total * draws[i] - odds[starts[i]]
        while ticket >= 0 and move < starts[i + 1] - 1:
            move += 1
            ticket -= odds[move]
        chosen[i] = move


class FeatureKernels(NamedTuple):
    """Both take `room`: the undealt state, and then spare records."""

    describe: Callable[..., bool]
    imply: Callable[..., None]


@functools.cache
def build_feature_kernels(
    name: str, engine: Engine, read_observation: Callable[..., None], describe_position: Callable[..., None]
) -> FeatureKernels:
    """Specialise the kernels for one game, and the two kernels of one of its sets of features."""
    legal_actions = engine.legal_actions

    @entry_kernel(name)
    def describe(
        room: Array,
        observation: Array,
        rows: Array,
        position: Array,
        features: Array,
        action: Array,
        starts: Array,
        scratch: Array,
        start: int,
        stop: int,
    ) -> bool:
        """Return whether every listed action is legal in its observation."""
        for i in range(start, stop):
            copy_record(room[0], room[1])
            read_observation(observation[rows[i]], room[1])
            first, last = starts[i], starts[i + 1]
            found = first
            for k in range(legal_actions(room[1], scratch)):
                found += found < last and scratch[k] == action[found]
            if found < last:
                return False
            fill(position[i], 0)
            for move in range(first, last):
                fill(features[move], 0)
            copy_record(room[1], room[2])
            describe_position(room[1], room[2], action[first:last], position[i], features[first:last])
        return True

    @entry_kernel(name)
    def imply(room: Array, observation: Array, masks: Array, scratch: Array) -> None:
        for i in range(len(observation)):
            copy_record(room[0], room[1])
            read_observation(observation[i], room[1])
            for k in range(legal_actions(room[1], scratch)):
                masks[i, scratch[k]] = 1

    return FeatureKernels(describe, imply)
