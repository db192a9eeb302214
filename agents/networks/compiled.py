"""The built-in networks in compiled code, for play without torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cabriola.agents.networks import kernels
from cabriola.agents.networks.architectures import Architecture, Stack
from cabriola.agents.networks.kernels import BLOCK, NARROW, TILE
from cabriola.agents.networks.model import Model
from cabriola.agents.networks.registry import call_factory
from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.envs.moves import Moves

_FLOAT = np.dtype(np.float32)
_NOTHING = np.zeros((0, 0), _FLOAT)
_NO_STARTS = np.zeros(0, np.int64)


class CompiledNetwork(Model):
    """A built-in network with fixed weights, of which it keeps a copy."""

    def __init__(
        self, game: Game, spec: Mapping[str, Any], weights: Mapping[str, Array], reward: str
    ) -> None:
        self.game, self.spec, self.reward = game, dict(spec), reward
        self._architecture: Architecture = call_factory(game, spec)
        self.feature_set, self.memory_size = self._architecture.feature_set, self._architecture.memory_size
        self._weights = {name: np.array(weights[name], _FLOAT) for name in weight_shapes(self._architecture)}
        self._stacks = {
            stack[0].name: _PackedStack(stack, self._weights) for stack in self._architecture.stacks
        }

    def infer(self, moves: Moves, memory: Array | None = None) -> tuple[Array, Array]:
        if memory is None and self.memory_size:
            memory = self.next_memory(
                moves.position, np.zeros((len(moves.position), self.memory_size), _FLOAT)
            )
        ops = _CompiledPrimitives(self._stacks, moves)
        return self._architecture.outputs(ops, moves.position, moves.features, memory)[:2]

    def next_memory(self, position: Array, memory: Array, follows: Array | None = None) -> Array:
        return self._architecture.remember(_CompiledPrimitives(self._stacks, None), position, memory, follows)

    def weights(self) -> dict[str, Array]:
        return self._weights

    def __reduce__(self) -> tuple[Any, ...]:
        # The packing depends on the processor.
        return CompiledNetwork, (self.game, self.spec, self._weights, self.reward)


def weight_shapes(architecture: Architecture) -> dict[str, tuple[int, ...]]:
    """The name and shape of each entry of a built-in network's `state_dict`, in its order."""
    shapes: dict[str, tuple[int, ...]] = {}
    for layer in architecture.layers:
        shapes |= {
            f"{layer.name}.weight": (layer.outputs, layer.inputs),
            f"{layer.name}.bias": (layer.outputs,),
        }
    return shapes


class _PackedStack:
    """A stack's weights in the order in which the kernel reads them, and its table of layers."""

    def __init__(self, stack: Stack, weights: Mapping[str, Array]) -> None:
        parts: list[Array] = []
        table: list[tuple[int, ...]] = []
        for index, layer in enumerate(stack):
            bias, weight = weights[f"{layer.name}.bias"][:, None], weights[f"{layer.name}.weight"]
            dots = layer.outputs <= NARROW and not layer.relu and (index > 0 or layer.inputs % TILE == 0)
            if dots:
                part = np.hstack([_in_whole_tiles(bias), _in_whole_tiles(weight)])
                inputs, outputs = part.shape[1] - TILE, layer.outputs
            else:
                by_input = _in_whole_tiles(np.hstack([bias, weight]).T)
                part = by_input.reshape(len(by_input), -1, TILE).swapaxes(0, 1)
                inputs, outputs = layer.inputs, by_input.shape[1]
            table.append((sum(len(part) for part in parts), inputs, outputs, layer.relu, dots))
            parts.append(part.reshape(-1, TILE))
        self.weights, self.table = _aligned(np.concatenate(parts)), np.array(table, np.int64)
        self.first_width, self.last_width, self.outputs = table[0][2], table[-1][2], stack[-1].outputs
        self.scratch_shape = 2, BLOCK, max((row[2] for row in table[:-1]), default=0)


def _in_whole_tiles(matrix: Array) -> Array:
    return np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % TILE)))


def _aligned(values: Array) -> Array:
    """A copy that starts on a cache line, so that no vector of it straddles two."""
    room = np.empty(values.size + 16, _FLOAT)
    aligned = room[-room.ctypes.data % 64 // _FLOAT.itemsize :][: values.size].reshape(values.shape)
    aligned[:] = values
    return aligned


class _CompiledPrimitives:
    """See `Primitives`."""

    def __init__(self, stacks: Mapping[str, _PackedStack], moves: Any) -> None:
        self._stacks, self._moves = stacks, moves

    def dense(self, stack: Stack, rows: Array, plus: Array = _NOTHING) -> Array:
        if rows.ndim > 2:
            return self.dense(stack, rows.reshape(-1, rows.shape[-1])).reshape(*rows.shape[:-1], -1)
        packed, starts = self._stacks[stack[0].name], _NO_STARTS
        if plus is not _NOTHING:
            starts = self._moves.starts
            if plus.shape[1] < packed.first_width:
                plus = self.join(plus, np.zeros((len(plus), packed.first_width - plus.shape[1]), _FLOAT))
        out, scratch = (
            np.empty((len(rows), packed.last_width), _FLOAT),
            np.empty(packed.scratch_shape, _FLOAT),
        )
        kernels.dense(packed.weights, packed.table, np.ascontiguousarray(rows), plus, starts, scratch, out)
        return out if packed.last_width == packed.outputs else out[:, : packed.outputs]

    def join(self, *parts: Array) -> Array:
        return np.concatenate(parts, axis=-1)

    def legal(self, logits: Array) -> Array:
        return logits[self._moves.owner, self._moves.action]

    def softmax(self, logits: Array, outlooks: Array | None = None) -> tuple[Array, Array]:
        starts = self._moves.starts
        log_probabilities, expected = np.empty(len(logits), _FLOAT), np.empty(len(starts) - 1, _FLOAT)
        kernels.softmax(logits, logits if outlooks is None else outlooks, starts, log_probabilities, expected)
        return log_probabilities, expected

    def weigh_cards(self, belief: Array, cards: Array, sets: Array) -> tuple[Array, Array]:
        positions, count, seats = belief.shape
        means = np.empty((positions, seats, cards.shape[2]), _FLOAT)
        chances = np.empty((*sets.shape, seats), _FLOAT)
        belief, cards, sets = map(np.ascontiguousarray, (belief, cards, sets))
        kernels.weigh_cards(belief, cards, sets, self._moves.starts, np.empty(count, _FLOAT), means, chances)
        return means.reshape(positions, -1), chances.reshape(len(sets), -1)

    def cell(self, gates: Array, memory: Array, follows: Array | None) -> Array:
        width, out = gates.shape[-1] // 2, np.empty_like(memory)
        forgetting = np.exp(np.minimum(-gates[..., :width], 80)).reshape(memory.shape)
        written = np.ascontiguousarray(gates[..., width:]).reshape(memory.shape)
        follows = np.zeros(len(memory), np.bool_) if follows is None else follows
        kernels.cell(forgetting, written, memory, follows, out)
        return out
