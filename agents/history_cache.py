"""What agents have worked out from a game's history so far, kept so that they need not start again."""

from collections import OrderedDict
from typing import Any

import numpy as np

from cabriola.envs.jit import Array

_MIN_CAPACITY = 4096
_LOOK_BACK = 256
"""How many events may lie between two decisions of a seat, for the first to be found from the second."""
_EVENT_BYTES = 2


class HistoryCache:
    """Values by a seat and a history. The oldest go first, and a copy or a pickle is empty."""

    def __init__(self) -> None:
        self._entries: OrderedDict[tuple[int, bytes], Any] = OrderedDict()
        self._capacity = _MIN_CAPACITY

    def reserve(self, entries: int) -> None:
        """Make room for so many games and seats in play at once, and as many that have ended."""
        self._capacity = max(self._capacity, 2 * entries)

    def take(self, seat: int, events: Array | list[int]) -> tuple[int, Any]:
        """Remove the value for the longest stored beginning of a history, and return its length and it.

        Where there is none, the result is `(0, None)`.
        """
        history = _as_bytes(events)
        for length in range(len(events), max(len(events) - _LOOK_BACK, -1), -1):
            value = self._entries.pop((seat, history[: length * _EVENT_BYTES]), None)
            if value is not None:
                return length, value
        return 0, None

    def put(self, seat: int, events: Array | list[int], value: Any) -> None:
        """Store the value for a seat after a whole history."""
        self._entries[seat, _as_bytes(events)] = value
        if len(self._entries) > self._capacity:
            self._entries.popitem(last=False)

    def clear(self) -> None:
        """Forget every value."""
        self._entries.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return HistoryCache, ()


def _as_bytes(events: Array | list[int]) -> bytes:
    return np.asarray(events, np.int16).tobytes()
