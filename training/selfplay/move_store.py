"""The positions and moves of a rollout, in memory that outlives it, since fresh memory is slow to touch."""

import numpy as np

from cabriola.envs.jit import Array, entry_kernel
from cabriola.envs.moves import Moves


class MoveStore:
    """A growing list of positions, their moves with log-probabilities, and the move chosen in each.

    Unplayed moves less likely than `cutoff` are left out, and the rest are scaled to add up to 1 again.
    """

    def __init__(self, cutoff: float, positions: int) -> None:
        self._cutoff, self._capacity = np.float32(cutoff), positions
        self._starts, self._chosen = np.zeros(positions + 1, np.int64), np.empty(positions, np.int64)
        self._position: Array | None = None
        self._by_move: list[Array] = []
        self._count = 0

    def clear(self) -> None:
        self._count = 0

    def add(self, moves: Moves, log_probabilities: Array, probabilities: Array, chosen: Array) -> None:
        """Append one step's decisions. `chosen` holds an index into the moves for each position."""
        first, last = self._count, self._count + len(chosen)
        by_move = moves.features, moves.action, log_probabilities
        if self._position is None:
            self._position = np.empty((self._capacity, moves.position.shape[1]), np.float32)
            self._by_move = [column[:0] for column in by_move]
        used = self._starts[first]
        if (needed := used + len(moves.action)) > len(self._by_move[0]):
            for i, stored in enumerate(self._by_move):
                self._by_move[i] = np.empty((needed * 3 // 2, *stored.shape[1:]), stored.dtype)
                self._by_move[i][:used] = stored[:used]
        self._position[first:last], self._count = moves.position, last
        target = *self._by_move, self._starts[first : last + 1], self._chosen[first:last]
        _append(*by_move, moves.starts, chosen, probabilities, self._cutoff, target)

    def contents(self) -> tuple[Moves, Array, Array]:
        """Views of the moves, their log-probabilities, and the index of each position's chosen one."""
        assert self._position is not None, "nothing has been added"
        starts = self._starts[: self._count + 1]
        features, action, log_probabilities = (column[: starts[-1]] for column in self._by_move)
        moves = Moves(self._position[: self._count], features, action, starts)
        return moves, log_probabilities, self._chosen[: self._count]


@entry_kernel("selfplay")
def _append(
    features: Array,
    action: Array,
    log_probabilities: Array,
    starts: Array,
    chosen: Array,
    probabilities: Array,
    cutoff: np.float32,
    target: tuple,
) -> None:
    new_features, new_action, new_log_probabilities, new_starts, new_chosen = target
    for i in range(len(chosen)):
        end, kept = new_starts[i], np.float32(0)
        for move in range(starts[i], starts[i + 1]):
            if move == chosen[i]:
                new_chosen[i] = end
            elif probabilities[move] < cutoff:
                continue
            source, copy = features[move], new_features[end]
            for k in range(len(source)):
                copy[k] = source[k]
            new_action[end], new_log_probabilities[end] = action[move], log_probabilities[move]
            end, kept = end + 1, kept + probabilities[move]
        new_starts[i + 1], normaliser = end, np.log(kept)
        for move in range(new_starts[i], end if cutoff else 0):
            new_log_probabilities[move] -= normaliser
