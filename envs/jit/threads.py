"""Running a kernel over a range on several threads.

numba's own `parallel=True` would kill any child that is forked later, so this uses Python threads and
kernels that release the GIL.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

MAX_THREADS = 256


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool a process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="cabriola")


def in_parallel(work: Callable[[int, int], Any], count: int, threads: int) -> list[Any]:
    """Split `range(count)` evenly among `threads`, and return each one's `work(start, stop)`, in order."""
    threads = min(threads, count)
    if threads <= 1:
        return [work(0, count)]
    bounds = [count * share // threads for share in range(threads + 1)]
    pool = _pool(os.getpid())
    others = [pool.submit(work, bounds[share], bounds[share + 1]) for share in range(1, threads)]
    try:
        first = work(0, bounds[1])
    except BaseException:
        wait(others)
        raise
    return [first, *(other.result() for other in others)]
