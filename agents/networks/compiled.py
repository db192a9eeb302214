"""The built-in networks in compiled code, for play without torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cabriola.agents.networks import belief_kernels, kernels
from cabriola.agents.networks.architectures import Architecture, Stack
from cabriola.agents.networks.model import Model, odds_by_seat
from cabriola.agents.networks.packing import NO_STARTS, NOTHING, Packing, packing_of
from cabriola.agents.networks.registry import call_factory
from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.envs.moves import Moves

_FLOAT = np.dtype(np.float32)
_SavedWeighing = tuple[Array, Array, Array, int, Array]
_SavedCell = tuple[Array, Array, Array, Array, Array]


class CompiledNetwork(Model):
    """A built-in network with fixed weights, of which it keeps a copy."""

    is_thread_safe = True

    def __init__(
        self, game: Game, spec: Mapping[str, Any], weights: Mapping[str, Array], reward: str
    ) -> None:
        self.game, self.spec, self.reward = game, dict(spec), reward
        self._architecture: Architecture = call_factory(game, spec)
        self.feature_set, self.memory_size = self._architecture.feature_set, self._architecture.memory_size
        self._weights = {name: np.array(weights[name], _FLOAT) for name in weight_shapes(self._architecture)}
        self._stacks: dict[str, tuple[Packing, Array]] = {}
        for stack in self._architecture.stacks:
            own = [self._weights[f"{layer.name}.{part}"] for layer in stack for part in ("weight", "bias")]
            self._stacks[stack[0].name] = packing_of(stack), packing_of(stack).pack(own)

    def infer(self, moves: Moves, memory: Array | None = None) -> tuple[Array, Array]:
        if memory is None and self.memory_size:
            memory = self.next_memory(
                moves.position, np.zeros((len(moves.position), self.memory_size), _FLOAT)
            )
        ops = CompiledPrimitives(self._stacks, moves)
        return self._architecture.outputs(ops, moves.position, moves.features, memory)[:2]

    def next_memory(self, position: Array, memory: Array, follows: Array | None = None) -> Array:
        ops = CompiledPrimitives(self._stacks, None)
        return self._architecture.remember(ops, position, memory, follows)

    def _belief_logits(self, position: Array, memory: Array | None) -> Array:
        return self._architecture.belief(CompiledPrimitives(self._stacks, None), position, memory)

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


class CompiledPrimitives:
    """See `Primitives`. `stacks` holds each stack's packing and packed weights, by its first layer's name."""

    def __init__(self, stacks: Mapping[str, tuple[Packing, Array]], moves: Any) -> None:
        self._stacks, self._moves = stacks, moves

    def dense(self, stack: Stack, rows: Array, plus: Array = NOTHING, hidden: Array | None = None) -> Array:
        packing, packed = self._stacks[stack[0].name]
        flat = np.ascontiguousarray(rows if rows.ndim == 2 else rows.reshape(-1, rows.shape[-1]))
        starts = NO_STARTS if plus is NOTHING else self._moves.starts
        out = packing.forward(packed, flat, plus, starts, hidden)
        return out if rows.ndim == 2 else out.reshape(*rows.shape[:-1], -1)

    def join(self, *parts: Array) -> Array:
        return np.concatenate([part.reshape(*parts[0].shape[:-1], -1) for part in parts], axis=-1)

    def legal(self, logits: Array) -> Array:
        return logits[self._moves.owner, self._moves.action][:, None]

    def policy(self, scores: Array, values: Array) -> tuple[Array, Array]:
        log_probabilities, values = np.empty(len(scores), _FLOAT), values.flatten()
        kernels.policy(np.ascontiguousarray(scores), self._moves.starts, log_probabilities, values)
        return log_probabilities, values

    def pool(self, blocks: Array) -> Array:
        return np.einsum("ijk->ik", blocks)

    def weigh_cards(self, belief: Array, cards: Array, features: Array, sets: int) -> tuple[Array, Array]:
        return self._weigh_cards_and_save(belief, cards, features, sets)[:2]

    def cell(self, gates: Array, memory: Array, follows: Array | None) -> Array:
        return self._cell_and_save(gates, memory, follows)[0]

    # These two also return the arguments that their backward kernels need again.

    def _weigh_cards_and_save(
        self, logits: Array, cards: Array, features: Array, sets: int
    ) -> tuple[Array, Array, _SavedWeighing]:
        belief = odds_by_seat(logits)
        means = np.empty((*belief.shape[:2], cards.shape[2]), _FLOAT)
        weighed = np.empty((len(features), features.shape[1] + sets * (belief.shape[1] - 1)), _FLOAT)
        saved = belief, np.ascontiguousarray(cards), features, sets, self._moves.starts
        belief_kernels.weigh_cards(*saved, means, weighed)
        return means.reshape(len(means), -1), weighed, saved

    def _cell_and_save(self, gates: Array, memory: Array, follows: Array | None) -> tuple[Array, _SavedCell]:
        halves = gates.reshape(-1, 2, gates.shape[-1] // 2).swapaxes(0, 1)
        forgetting, written = np.ascontiguousarray(halves).reshape(2, *memory.shape)
        forgotten, out = 1 / (1 + np.exp(np.minimum(-forgetting, 80))), np.empty_like(memory)
        follows = np.zeros(len(memory), np.bool_) if follows is None else follows
        saved = forgotten, written, memory, follows, out
        kernels.cell(*saved)
        return out, saved
