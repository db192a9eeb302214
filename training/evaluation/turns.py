"""Matches in threads take turns with the objects that they share, so that each gives its seed's result."""

import contextlib
import threading
import weakref
from collections.abc import Iterable, Iterator

from cabriola.agents import Agent

_LOCKS: "weakref.WeakValueDictionary[int, threading.RLock]" = weakref.WeakValueDictionary()
"""By the id of an object that some match holds or waits for. Agents stay free of locks, and so picklable."""
_LOCKS_GUARD = threading.Lock()


@contextlib.contextmanager
def sole_use_of(agents: Iterable[Agent]) -> Iterator[None]:
    """Wait until no other thread's match plays `agents`, or an agent or torch module inside one of them.

    It lasts a whole match, since `reseed` may restart more of an agent than its `rng`.
    """
    parts: dict[int, object] = {}
    for agent in agents:
        _collect(agent, parts)
    with _LOCKS_GUARD:
        locks = [_LOCKS.setdefault(key, threading.RLock()) for key in sorted(parts)]  # In one order for all.
    with contextlib.ExitStack() as held:
        for lock in locks:
            held.enter_context(lock)
        yield


def _collect(part: object, found: dict[int, object]) -> None:
    if id(part) not in found and (isinstance(part, Agent) or hasattr(type(part), "state_dict")):
        found[id(part)] = part
        for inner in list(vars(part).values()) if isinstance(part, Agent) else ():
            _collect(inner, found)
