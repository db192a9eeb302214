"""A stack's weights in the order in which the kernels read them."""

import functools
from collections.abc import Sequence

import numpy as np

from cabriola.agents.networks import dense_kernels as kernels
from cabriola.agents.networks.architectures import Stack
from cabriola.agents.networks.dense_kernels import BLOCK, NARROW, TILE
from cabriola.envs.jit import Array

NOTHING = np.zeros((0, 0), np.float32)
NO_STARTS = np.zeros(0, np.int64)

_FLOAT = np.dtype(np.float32)


class Packing:
    """How one stack is packed, and its passes over some rows. It holds no weights.

    Weights and gradients are lists with each layer's weight and then its bias, as in a `state_dict`.
    """

    def __init__(self, stack: Stack) -> None:
        self._stack, self._outputs = stack, stack[-1].outputs
        self._shapes = [
            shape for layer in stack for shape in ((layer.outputs, layer.inputs), (layer.outputs,))
        ]
        self._ends = np.cumsum([np.prod(shape) for shape in self._shapes]).tolist()
        self._dots = [
            layer.outputs <= NARROW and not layer.relu and (index > 0 or layer.inputs % TILE == 0)
            for index, layer in enumerate(stack)
        ]
        table, row = [], 0
        for layer, dots in zip(stack, self._dots, strict=True):
            inputs, outputs = (
                (_whole(layer.inputs), layer.outputs) if dots else (layer.inputs, _whole(layer.outputs))
            )
            table.append((row, inputs, outputs, layer.relu, dots))
            row += outputs * (inputs // TILE + 1) if dots else outputs // TILE * (inputs + 1)
        self._table = np.array(table, np.int64)
        sizes = [_whole(layer.inputs) // TILE * (layer.outputs + 1) for layer in stack]
        self._transposed_table = np.array(
            [(sum(sizes[:i]), layer.outputs, _whole(layer.inputs), 0, 0) for i, layer in enumerate(stack)]
        )
        self._first_width, self._last_width = table[0][2], table[-1][2]
        self._hidden_width = max((outputs for _, _, outputs, _, _ in table[:-1]), default=0)

    def pack(self, weights: Sequence[Array]) -> Array:
        """Rows of `TILE` values, as `kernels.dense` describes them."""
        parts = [
            _for_dots(weight, bias) if dots else _in_tiles(weight, bias)
            for weight, bias, dots in zip(weights[::2], weights[1::2], self._dots, strict=True)
        ]
        packed = aligned(sum(map(len, parts)), weights[0].dtype)
        return np.concatenate(parts, out=packed)

    def forward(
        self, packed: Array, rows: Array, plus: Array, starts: Array, hidden: Array | None = None
    ) -> Array:
        """The last layer's outputs. `starts` spreads the rows of `plus`, if any, over the first layer's.

        `hidden`, from `room_for_hidden`, gets the other layers' outputs.
        """
        out = np.empty((len(rows), self._last_width), _FLOAT)
        if plus is not NOTHING and plus.shape[1] < self._first_width:
            plus = np.hstack([plus, np.zeros((len(plus), self._first_width - plus.shape[1]), _FLOAT)])
        room = self.room_for_hidden(BLOCK) if hidden is None else hidden
        kernels.dense(packed, self._table, rows, plus, starts, room, out)
        return out if self._last_width == self._outputs else out[:, : self._outputs]

    def room_for_hidden(self, rows: int) -> Array:
        """An array for the outputs of all layers but the last."""
        return np.empty((len(self._stack) - 1, rows, self._hidden_width), _FLOAT)

    # For training

    def transposition(self) -> Array:
        """For each value of the transposed weights that `backward` takes, its place among the packed ones.

        Padding gets -1. Packing the weights' own numbers, counted from 1 so that padding is 0, tells it all.
        """
        numbers = self.numbers()
        packed = self.pack(numbers).ravel()
        places = np.full(self._ends[-1] + 1, -1)
        places[packed[packed > 0]] = np.flatnonzero(packed)
        return places[np.concatenate([_in_tiles(w.T, np.zeros(w.shape[1], np.int64)) for w in numbers[::2]])]

    def numbers(self) -> list[Array]:
        """Arrays of the weights' shapes that count through them from 1."""
        bounds = zip([0, *self._ends], self._ends, self._shapes, strict=False)
        return [np.arange(start + 1, end + 1).reshape(shape) for start, end, shape in bounds]

    def backward(
        self,
        transposed: Array,
        rows: Array,
        hidden: Array,
        grad_out: Array,
        starts: Array,
        grad_weights: Array,
        needs_grad_rows: bool,
    ) -> tuple[Array, Array]:
        """From the gradient of the last layer's sums, add to the packed `grad_weights`, padding and all.

        Return the gradients of `rows`, if it is needed, and of the `plus` that `starts` spread.
        """
        grad_plus = np.zeros((max(len(starts) - 1, 0), self._first_width), _FLOAT)
        grad_rows = np.empty((len(rows) if needs_grad_rows else 0, _whole(rows.shape[1])), _FLOAT)
        inputs = transposed, self._table, self._transposed_table, rows, hidden, grad_out, starts
        room = np.zeros((2, BLOCK, max(self._hidden_width, _whole(self._outputs))), _FLOAT)
        kernels.dense_backward(*inputs, room, grad_weights, grad_plus, grad_rows)
        return grad_rows[:, : rows.shape[1]], grad_plus[:, : self._stack[0].outputs]


@functools.cache
def packing_of(stack: Stack) -> Packing:
    """The packing that all networks with such a stack share."""
    return Packing(stack)


def _whole(count: int) -> int:
    return count + -count % TILE


def _padded(matrix: Array) -> Array:
    return np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % TILE)))


def _in_tiles(weight: Array, bias: Array) -> Array:
    by_input = _padded(np.vstack([bias, weight.T]))
    return by_input.reshape(len(by_input), -1, TILE).swapaxes(0, 1).reshape(-1, TILE)


def _for_dots(weight: Array, bias: Array) -> Array:
    return np.hstack([_padded(bias[:, None]), _padded(weight)]).reshape(-1, TILE)


def aligned(rows: int, dtype: np.dtype) -> Array:
    """Empty rows of `TILE` values that start on a cache line, so that no vector straddles two."""
    room = np.empty(rows * TILE + 16, dtype)
    return room[-room.__array_interface__["data"][0] % 64 // dtype.itemsize :][: rows * TILE].reshape(
        rows, TILE
    )
