"""A copy of a batch that holds nothing but what some of its movers may know."""

import functools
import hashlib
from collections.abc import Callable

import numpy as np

from cabriola.envs.batch import BatchEnv, Step
from cabriola.envs.engine.batch import Buffers
from cabriola.envs.jit import Array, read_only
from cabriola.envs.state import State

_RESULTS = ("reward", "done", "returns", "scores")


class RedealtBatch(BatchEnv):
    """`batch` with `redeal(state, seed)` in place of each of `games`, and with other cards to come.

    The other rows repeat the first of `games`, and no finished game is kept: a match plays each deal again
    from the other seats. Nothing is redealt for a caller that reads only `current`.

    A game's seed comes from its chance stream. So it is the same in a copy or a resumed run, and it changes
    only when a card is drawn.
    """

    def __init__(self, batch: BatchEnv, games: Array, redeal: Callable[[State, int], State]) -> None:
        vars(self).update({name: value for name, value in vars(batch).items() if name != "_buffers"})
        rows = np.full(batch.num_envs, games[0])
        rows[games] = games
        copies = Buffers(
            *(
                buffer.copy() if name in ("undealt", *_RESULTS) else buffer.take(rows, axis=0)
                for name, buffer in batch._buffers._asdict().items()
            )
        )
        copies.final_states[:], copies.final_events[:], copies.final_event_count[:] = copies.undealt, 0, 0
        self._pending = copies, rows, redeal
        self._views = Step(*(read_only(getattr(copies, field)) for field in Step._fields))
        self._current = None

    @functools.cached_property
    def _buffers(self) -> Buffers:  # type: ignore[override]
        buffers, rows, redeal = self._pending
        for row in np.unique(rows):
            count = buffers.event_count[row]
            state = State(self.game, buffers.states[row : row + 1], buffers.events[row, :count].tolist())
            seed, chance, action = _unrelated_seeds(buffers.chance_rng[row])
            guess = redeal(state, seed)
            state.record[:], buffers.events[row, :count] = guess.record, guess.events
            buffers.chance_rng["word"][row], buffers.action_rng["word"][row] = chance, action
        for buffer in (buffers.states, buffers.events, buffers.chance_rng, buffers.action_rng):
            buffer[:] = buffer.take(rows, axis=0)
        del self._pending
        return buffers


def _unrelated_seeds(stream: Array) -> list[int]:
    """Three seeds that tell nothing of what `stream` deals. `spread_seed` is much slower."""
    return np.frombuffer(hashlib.blake2b(stream.tobytes(), digest_size=24).digest(), "<i8").tolist()
