"""Timing several contenders in turn, and the rows that the sections report."""

import contextlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeAlias, TypeVar

from tables import Row

Work: TypeAlias = Callable[[], int]
"""Does a little work, and returns how many steps that was."""
Key = TypeVar("Key", bound=Hashable)

TITLES = {"animouv": "Animouv", "goat_n_goat": "Goat 'n' Goat"}
PLAYERS = (2, 4)
CASES = [(name, players) for name in TITLES for players in PLAYERS]

_TURN_SECONDS = 0.05


def race(contenders: Mapping[Key, Work], effort: float, turns: int = 31) -> dict[Key, float]:
    """Each one's median steps a second. They take turns, so that a slow spell falls on them all."""
    for work in contenders.values():
        work()  # Compiles, and touches the memory.
    rates: dict[Key, list[float]] = {key: [] for key in contenders}
    for _ in range(scaled(turns, effort)):
        for key, work in contenders.items():
            rates[key].append(_rate(work, _TURN_SECONDS * effort))
    return {key: statistics.median(found) for key, found in rates.items()}


def _rate(work: Work, seconds: float) -> float:
    steps, start = 0, time.perf_counter()
    while True:
        steps += work()
        if (elapsed := time.perf_counter() - start) >= seconds:
            return steps / elapsed


def scaled(count: int, effort: float) -> int:
    return max(1, round(count * effort))


def case(name: str, players: int) -> Row:
    return {"Game": TITLES[name], "Players": players}


def comparison(ours: float, peer: str, theirs: float) -> Row:
    return {"Ours, a second": ours, "Peer": peer, "Peer, a second": theirs, "Ratio": ours / theirs}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Threads and processes that start in here keep to `count` cores, where the system can arrange it."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """No measurement inherits another's threads or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
