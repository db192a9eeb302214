"""The networks' primitives as kernels. A row's result never depends on the rows beside it."""

import math
from typing import Any

import numpy as np
from llvmlite import binding
from numba import config

from cabriola.agents.networks.architectures import LEAST_FORGETTING, LOWEST_LOG_ODDS
from cabriola.envs.jit import Array, entry_kernel, inline_kernel
from cabriola.envs.jit.bits import lowest_bit, without_lowest_bit
from cabriola.envs.jit.lanes import Lanes, load, store, total
from cabriola.envs.jit.vector_math import multiply_add, rectified
from cabriola.envs.memory import fill, local_zeros

_settings: Any = config
TILE = 32 if not _settings.CPU_NAME and binding.get_host_cpu_features().get("avx512f") else 16
"""Outputs worked on at once: two vector registers for each of four rows, which keeps the multipliers busy."""
NARROW = 4
"""A last layer with no more outputs than this takes a dot product for each."""
BLOCK = 64
"""Rows that pass through all layers together, and so stay in the nearest cache."""

# The columns of a stack's table of layers.
OFFSET, INPUTS, OUTPUTS, RELU, DOTS = range(5)


@inline_kernel
def _finish(sums: Lanes, relu: int, out: Array, start: int) -> None:
    store(rectified(sums) if relu else sums, out, start)


@inline_kernel
def _wide_layer(weights: Array, layer: Array, rows: Array, plus: Array, owner: Array, out: Array) -> None:
    """For each tile of outputs, the weights have a row of biases, and then a row for each input."""
    inputs, last = np.uint64(layer[INPUTS]), len(rows) - 1
    for first in range(0, layer[OUTPUTS], TILE):
        biases = layer[OFFSET] + first // TILE * (layer[INPUTS] + 1)
        tile = weights[biases + 1 :]
        for i in range(0, len(rows), 4):
            j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            a = b = c = d = load(weights[biases], TILE)
            if len(plus):
                a, b = a + load(plus[owner[i], first:], TILE), b + load(plus[owner[j], first:], TILE)
                c, d = c + load(plus[owner[k], first:], TILE), d + load(plus[owner[m], first:], TILE)
            row_a, row_b, row_c, row_d = rows[i], rows[j], rows[k], rows[m]
            for n in range(inputs):
                w = load(tile[n], TILE)
                a, b = multiply_add(w, row_a[n], a), multiply_add(w, row_b[n], b)
                c, d = multiply_add(w, row_c[n], c), multiply_add(w, row_d[n], d)
            _finish(a, layer[RELU], out[i], first)
            _finish(b, layer[RELU], out[j], first)
            _finish(c, layer[RELU], out[k], first)
            _finish(d, layer[RELU], out[m], first)


@inline_kernel
def _narrow_layer(weights: Array, layer: Array, rows: Array, out: Array) -> None:
    """For each output, the weights have a row that starts with its bias, and then a row for each tile."""
    tiles = layer[INPUTS] // TILE
    for output in range(layer[OUTPUTS]):
        own = weights[layer[OFFSET] + output * (tiles + 1) :]
        for i in range(len(rows)):
            sums = load(rows[i], TILE) * load(own[1], TILE)
            for tile in range(1, tiles):
                sums = multiply_add(load(rows[i, tile * TILE :], TILE), load(own[1 + tile], TILE), sums)
            out[i, output] = own[0, 0] + total(sums)


@entry_kernel("networks")
def dense(
    weights: Array, table: Array, rows: Array, plus: Array, starts: Array, scratch: Array, out: Array
) -> None:
    """Pass rows through a stack of layers. `scratch` is two blocks of rows as wide as any layer.

    Unless `plus` is empty, the first layer adds its row `i` to the rows from `starts[i]` to `starts[i + 1]`.
    """
    owner, position = local_zeros(BLOCK, np.int64), 0
    for start in range(0, len(rows), BLOCK):
        source = rows[start : start + BLOCK]
        for row in range(len(source) if len(plus) else 0):
            while starts[position + 1] <= start + row:
                position += 1
            owner[row] = position
        for index in range(len(table)):
            target = (out[start:] if index == len(table) - 1 else scratch[index & 1])[: len(source)]
            if table[index, DOTS]:
                _narrow_layer(weights, table[index], source, target)
            else:
                _wide_layer(weights, table[index], source, plus[: 0 if index else len(plus)], owner, target)
            source = target


@entry_kernel("networks")
def softmax(logits: Array, outlooks: Array, starts: Array, log_probabilities: Array, expected: Array) -> None:
    """Write each move's log-probability among its position's moves, and each position's expected outlook."""
    for i in range(len(starts) - 1):
        highest = logits[starts[i]]
        for move in range(starts[i], starts[i + 1]):
            highest = max(highest, logits[move])
        odds = outlook = np.float32(0)
        for move in range(starts[i], starts[i + 1]):
            gap = logits[move] - highest
            log_probabilities[move] = np.float32(LOWEST_LOG_ODDS) if gap < LOWEST_LOG_ODDS else gap
            weight = np.exp(log_probabilities[move])
            odds, outlook = odds + weight, outlook + weight * outlooks[move]
        expected[i], normaliser = outlook / odds, np.log(odds)
        for move in range(starts[i], starts[i + 1]):
            log_probabilities[move] -= normaliser


@entry_kernel("networks")
def weigh_cards(
    logits: Array, cards: Array, sets: Array, starts: Array, belief: Array, means: Array, chances: Array
) -> None:
    """By the belief about each seat, write the mean of each position's cards and the chance of each set."""
    for i in range(len(cards)):
        for seat in range(logits.shape[2]):
            highest, odds = logits[i, 0, seat], np.float32(0)
            for card in range(len(belief)):
                highest = max(highest, logits[i, card, seat])
            for card in range(len(belief)):
                belief[card] = np.exp(logits[i, card, seat] - highest)
                odds += belief[card]
            fill(means[i, seat], 0)
            for card in range(len(belief)):
                belief[card] /= odds
                for k in range(cards.shape[2]):
                    means[i, seat, k] += belief[card] * cards[i, card, k]
            for move in range(starts[i], starts[i + 1]):
                for k in range(sets.shape[1]):
                    members, chance = int(sets[move, k]) & (1 << len(belief)) - 1, np.float32(0)
                    while members:
                        chance, members = chance + belief[lowest_bit(members)], without_lowest_bit(members)
                    chances[move, k, seat] = chance


@entry_kernel("networks")
def cell(forgetting: Array, written: Array, memory: Array, follows: Array, out: Array) -> None:
    """The recurrent cell, one row after another. `forgetting` holds e to the minus its gates."""
    for i in range(len(out)):
        old = out[i - 1] if follows[i] else memory[i]
        for k in range(out.shape[1]):
            forgotten = np.float32(1) / (np.float32(1) + forgetting[i, k])
            scale = np.float32(math.sqrt(forgotten + np.float32(LEAST_FORGETTING)))
            out[i, k] = (np.float32(1) - forgotten) * old[k] + scale * written[i, k]
