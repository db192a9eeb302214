"""Matches in threads take turns with the objects that they share, so that each gives its seed's result."""

import contextlib
import threading
import weakref
from collections.abc import Iterable, Iterator

from cabriola.agents import Agent
from cabriola.agents.wrapping import with_wrapped

_LOCKS: "weakref.WeakValueDictionary[int, threading.RLock]" = weakref.WeakValueDictionary()
"""By the id of an object that some match holds or waits for. Agents stay free of locks, and so picklable."""
_LOCKS_GUARD = threading.Lock()


@contextlib.contextmanager
def sole_use_of(agents: Iterable[Agent]) -> Iterator[None]:
    """Wait until no other thread's match plays `agents`, or an agent or torch module inside one of them.

    It lasts a whole match, since `reseed` may restart more of an agent than its `rng`.
    """
    parts = [part for agent in agents for part in with_wrapped(agent)]
    modules = [
        each for part in parts for each in list(vars(part).values()) if hasattr(type(each), "state_dict")
    ]
    keys = sorted({id(shared) for shared in (*parts, *modules)})  # In one order for all.
    with _LOCKS_GUARD:
        locks = [_LOCKS.setdefault(key, threading.RLock()) for key in keys]
    with contextlib.ExitStack() as held:
        for lock in locks:
            held.enter_context(lock)
        yield
