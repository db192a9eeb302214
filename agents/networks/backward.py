"""The gradients of the built-in networks, in compiled code."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from cabriola.agents.networks import belief_kernels, kernels
from cabriola.agents.networks.architectures import Architecture, Stack
from cabriola.agents.networks.compiled import CompiledPrimitives
from cabriola.agents.networks.dense_kernels import TILE
from cabriola.agents.networks.packing import NO_STARTS, NOTHING, aligned, packing_of
from cabriola.envs.jit import Array
from cabriola.envs.moves import Moves

_FLOAT = np.dtype(np.float32)


class PackedWeights:
    """A network's weights in one array, packed for the kernels. Gradients are packed alike."""

    def __init__(self, architecture: Architecture) -> None:
        packings = {stack[0].name: packing_of(stack) for stack in architecture.stacks}
        sources, transpositions, self._rows, self._transposed_rows = [], [], {}, {}
        weights = rows = transposed_rows = 0
        for name, packing in packings.items():
            numbers, transposition = packing.pack(packing.numbers()), packing.transposition()
            sources.append(np.where(numbers > 0, numbers + weights, 0))
            transpositions.append(np.where(transposition < 0, -1, transposition + rows * TILE))
            self._rows[name] = slice(rows, rows := rows + len(numbers))
            self._transposed_rows[name] = slice(
                transposed_rows, transposed_rows := transposed_rows + len(transposition)
            )
            weights += numbers.max()
        sources.append(np.zeros((1, TILE), np.int64))  # So that place -1 holds a zero.
        self._source = np.concatenate(sources)
        self._places = self._source.argsort(axis=None)[-weights:]
        self._transposition = np.concatenate(transpositions) % self._source.size

        self._values, self._transposed = aligned(rows + 1, _FLOAT), aligned(transposed_rows, _FLOAT)
        self.stacks = {name: (packing, self._values[self._rows[name]]) for name, packing in packings.items()}

    def load(self, flat: Array) -> None:
        """Take weights that stand in the order of a `state_dict`."""
        np.concatenate([np.zeros(1, _FLOAT), flat]).take(self._source, out=self._values, mode="clip")
        self._values.take(self._transposition, out=self._transposed, mode="clip")

    def unpack(self, packed: Array) -> Array:
        """Packed gradients in the order of a `state_dict`."""
        return packed.take(self._places)

    def zeros(self) -> Array:
        """Packed gradients to add to."""
        gradients = aligned(len(self._values), _FLOAT)
        gradients[:] = 0
        return gradients

    def for_backward(self, stack: Stack, gradients: Array) -> tuple[Array, Array]:
        """A stack's transposed weights, and its part of the packed `gradients`."""
        name = stack[0].name
        return self._transposed[self._transposed_rows[name]], gradients[self._rows[name]]


class Tape(CompiledPrimitives):
    """Primitives that record each call, so that the gradients can pass back through them."""

    def __init__(self, weights: PackedWeights, moves: Moves) -> None:
        super().__init__(weights.stacks, moves)
        self._weights, self._grad_weights = weights, weights.zeros()
        self._calls: list[tuple[Sequence[Array], Sequence[Array], Callable[..., Sequence[Array]]]] = []
        self._requires_grad: set[int] = set()

    def run_backward(self, grad_results: Iterable[tuple[Array, Array]]) -> Array:
        """The weights' gradients, flat, from pairs of a result that it gave and a loss's gradient by that.

        An array is known by its identity, so the calls keep theirs.
        """
        gradients = {id(result): gradient for result, gradient in grad_results}
        for arguments, results, backward in reversed(self._calls):
            grads = [
                gradients.pop(id(each)) if id(each) in gradients else np.zeros_like(each) for each in results
            ]
            for argument, gradient in zip(arguments, backward(*grads), strict=True):
                if id(argument) in self._requires_grad:
                    gradient, earlier = gradient.reshape(argument.shape), gradients.get(id(argument))
                    gradients[id(argument)] = gradient if earlier is None else earlier + gradient
        self._calls.clear()
        return self._weights.unpack(self._grad_weights)

    def _record(
        self, arguments: Sequence[Array], results: Sequence[Array], backward: Callable[..., Any]
    ) -> None:
        """`backward` takes a gradient for each result, and gives one for each argument."""
        self._calls.append((arguments, results, backward))
        self._requires_grad.update(map(id, results))

    def dense(self, stack: Stack, rows: Array, plus: Array = NOTHING, hidden: Array | None = None) -> Array:
        packing, flat = self._stacks[stack[0].name][0], np.ascontiguousarray(rows).reshape(-1, rows.shape[-1])
        hidden, starts = (
            packing.room_for_hidden(len(flat)),
            NO_STARTS if plus is NOTHING else self._moves.starts,
        )
        out = super().dense(stack, flat, plus, hidden).reshape(*rows.shape[:-1], -1)

        def backward(grad_out: Array) -> Sequence[Array]:
            grad_sums = np.ascontiguousarray(grad_out * (out > 0) if stack[-1].relu else grad_out)
            transposed, grad_weights = self._weights.for_backward(stack, self._grad_weights)
            needs_grad_rows = id(rows) in self._requires_grad
            return packing.backward(
                transposed,
                flat,
                hidden,
                grad_sums.reshape(len(flat), -1),
                starts,
                grad_weights,
                needs_grad_rows,
            )

        self._record((rows, plus), [out], backward)
        return out

    def join(self, *parts: Array) -> Array:
        out = super().join(*parts)
        ends = np.cumsum([part.size * out.shape[-1] // out.size for part in parts[:-1]])
        self._record(parts, [out], lambda grad_out: np.split(grad_out, ends, axis=-1))
        return out

    def legal(self, logits: Array) -> Array:
        def backward(grad_out: Array) -> Sequence[Array]:
            grad_logits = np.zeros(logits.shape, _FLOAT)
            grad_logits[self._moves.owner, self._moves.action] = grad_out[:, 0]
            return [grad_logits]

        self._record([logits], [out := super().legal(logits)], backward)
        return out

    def policy(self, scores: Array, values: Array) -> tuple[Array, Array]:
        def backward(grad_log_probabilities: Array, grad_values: Array) -> Sequence[Array]:
            grad_scores = np.empty(scores.shape, _FLOAT)
            saved = np.ascontiguousarray(scores), self._moves.starts, np.exp(results[0])
            grad_log_probabilities = np.ascontiguousarray(grad_log_probabilities)
            grad_values = np.ascontiguousarray(grad_values)
            kernels.policy_backward(*saved, grad_log_probabilities, grad_values, grad_scores)
            return grad_scores, grad_values

        self._record((scores, values), results := super().policy(scores, values), backward)
        return results

    def pool(self, blocks: Array) -> Array:
        out = super().pool(blocks)
        self._record([blocks], [out], lambda grad_out: [np.broadcast_to(grad_out[:, None], blocks.shape)])
        return out

    def weigh_cards(self, belief: Array, cards: Array, features: Array, sets: int) -> tuple[Array, Array]:
        means, weighed, saved = self._weigh_cards_and_save(belief, cards, features, sets)

        def backward(grad_means: Array, grad_weighed: Array) -> Sequence[Array]:
            grad_logits = np.empty_like(saved[0])
            grad_means = np.ascontiguousarray(grad_means).reshape(len(means), belief.shape[2], -1)
            belief_kernels.weigh_cards_backward(*saved, grad_means, grad_weighed, grad_logits)
            return [grad_logits.swapaxes(1, 2)]

        self._record([belief], (means, weighed), backward)
        return means, weighed

    def cell(self, gates: Array, memory: Array, follows: Array | None) -> Array:
        out, saved = self._cell_and_save(gates, memory, follows)

        def backward(grad_out: Array) -> Sequence[Array]:
            grad_gates = np.empty((2, *out.shape), _FLOAT)
            kernels.cell_backward(*saved, grad_out.copy(), grad_gates)
            return [grad_gates.reshape(2, -1, gates.shape[-1] // 2).swapaxes(0, 1)]

        self._record([gates], [out], backward)
        return out
