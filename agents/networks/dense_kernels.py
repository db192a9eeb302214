"""Stacks of dense layers as kernels, forward and backward. A row's result depends on no other row."""

from typing import Any

import numpy as np
from llvmlite import binding
from numba import config

from cabriola.envs.jit import Array, entry_kernel, inline_kernel
from cabriola.envs.jit.lanes import Lanes, floats, load, store, total, unpack
from cabriola.envs.jit.vector_math import multiply_add, rectified
from cabriola.envs.memory import local_zeros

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


@inline_kernel
def _write_owners(starts: Array, position: int, start: int, owner: Array) -> int:
    """Write the position of each row from `start` on, and return the last. None lies before `position`."""
    for row in range(len(owner)):
        while starts[position + 1] <= start + row:
            position += 1
        owner[row] = position
    return position


@entry_kernel("networks")
def dense(
    weights: Array, table: Array, rows: Array, plus: Array, starts: Array, hidden: Array, out: Array
) -> None:
    """Pass the rows through a stack of layers.

    Unless `plus` is empty, the first layer adds its row `i` to the rows from `starts[i]` to `starts[i + 1]`.
    `hidden` takes the outputs of the layers before the last: of every row, or else of one block at a time.
    """
    owner, position = local_zeros(BLOCK, np.int64), 0
    for start in range(0, len(rows), BLOCK):
        source = rows[start : start + BLOCK]
        if len(plus):
            position = _write_owners(starts, position, start, owner[: len(source)])
        for index in range(len(table)):
            target = out if index == len(table) - 1 else hidden[index]
            target = target[start if len(target) == len(rows) else 0 :][: len(source)]
            if table[index, DOTS]:
                _narrow_layer(weights, table[index], source, target)
            else:
                _wide_layer(weights, table[index], source, plus[: 0 if index else len(plus)], owner, target)
            source = target


@inline_kernel
def _add(lanes: Lanes, out: Array) -> None:
    store(load(out, TILE) + lanes, out, 0)


@inline_kernel
def _wide_gradients(layer: Array, rows: Array, grad_sums: Array, grad_weights: Array) -> None:
    """Add to the gradients of a layer's packed weights, for four inputs at a time."""
    inputs = layer[INPUTS]
    for first in range(0, layer[OUTPUTS], TILE):
        tile = grad_weights[layer[OFFSET] + first // TILE * (inputs + 1) :]
        biases = load(tile[0], TILE)
        for row in range(np.uint64(len(rows))):
            biases += load(grad_sums[row, first:], TILE)
        store(biases, tile[0], 0)
        for i in range(0, inputs, 4):
            j, k, m = min(i + 1, inputs - 1), min(i + 2, inputs - 1), min(i + 3, inputs - 1)
            a = b = c = d = floats(unpack(0, TILE))
            for row in range(np.uint64(len(rows))):
                g, x = load(grad_sums[row, first:], TILE), rows[row]
                a, b = multiply_add(g, x[np.uint64(i)], a), multiply_add(g, x[np.uint64(j)], b)
                c, d = multiply_add(g, x[np.uint64(k)], c), multiply_add(g, x[np.uint64(m)], d)
            _add(a, tile[1 + i])
            if i + 1 < inputs:
                _add(b, tile[2 + i])
            if i + 2 < inputs:
                _add(c, tile[3 + i])
            if i + 3 < inputs:
                _add(d, tile[4 + i])


@inline_kernel
def _narrow_gradients(layer: Array, rows: Array, grad_sums: Array, grad_weights: Array) -> None:
    tiles = layer[INPUTS] // TILE
    for output in range(layer[OUTPUTS]):
        own, bias = grad_weights[layer[OFFSET] + output * (tiles + 1) :], np.float32(0)
        for row in range(len(rows)):
            bias += grad_sums[row, output]
        own[0, 0] += bias
        for tile in range(tiles):
            sums = load(own[1 + tile], TILE)
            for row in range(len(rows)):
                sums = multiply_add(load(rows[row, tile * TILE :], TILE), grad_sums[row, output], sums)
            store(sums, own[1 + tile], 0)


@entry_kernel("networks")
def dense_backward(
    transposed: Array,
    table: Array,
    transposed_table: Array,
    rows: Array,
    hidden: Array,
    grad_out: Array,
    starts: Array,
    room: Array,
    grad_weights: Array,
    grad_plus: Array,
    grad_rows: Array,
) -> None:
    """Take the gradient of the last layer's sums back through the stack, whose other layers have a ReLU.

    It adds to `grad_weights` and `grad_plus`, and writes `grad_rows`. The last two may be empty.
    `room` is two blocks of rows, as wide as any layer.
    """
    owner, position = local_zeros(BLOCK, np.int64), 0
    for start in range(0, len(rows), BLOCK):
        stop = min(start + BLOCK, len(rows))
        grad_sums = room[len(table) & 1, : stop - start]
        for row in range(stop - start):
            for output in range(grad_out.shape[1]):
                grad_sums[row, output] = grad_out[start + row, output]
        for index in range(len(table) - 1, -1, -1):
            inputs = (hidden[index - 1] if index else rows)[start:stop]
            if table[index, DOTS]:
                _narrow_gradients(table[index], inputs, grad_sums, grad_weights)
            else:
                _wide_gradients(table[index], inputs, grad_sums, grad_weights)
            if not index and not len(grad_rows):
                break
            grad_inputs = room[index & 1, : stop - start] if index else grad_rows[start:stop]
            _wide_layer(transposed, transposed_table[index], grad_sums, grad_plus[:0], owner, grad_inputs)
            if index:
                grad_sums = grad_inputs
                for row in range(stop - start):
                    for k in range(0, table[index - 1, OUTPUTS], TILE):
                        active = load(inputs[row, k:], TILE) > 0
                        store(load(grad_sums[row, k:], TILE) * active, grad_sums[row], k)
        if len(grad_plus):
            position = _write_owners(starts, position, start, owner[: stop - start])
            for row in range(stop - start):
                for k in range(0, grad_plus.shape[1], TILE):
                    _add(load(grad_sums[row, k:], TILE), grad_plus[owner[row], k:])
