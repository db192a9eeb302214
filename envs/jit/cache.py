"""The disk cache of compiled kernels.

numba's own cache watches a kernel's file alone, keeps an index apart from the data, and reads no folder that
it cannot write. Here a compiled kernel is one file, named by a digest of everything that went into it, and
guarded by a checksum.
"""

import contextlib
import functools
import hashlib
import logging
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import platformdirs

from cabriola.envs.jit.digest import kernel_digest
from cabriola.envs.terminal import waiting
from cabriola.storage.atomic import write_atomically

_CHECKSUM_BYTES = 32
_LONGEST_WAIT_SECONDS = 120
"""For another process to compile a kernel. It may have been suspended."""
_PROBE, _CLOCK = threading.local(), threading.local()


class _NotCachedError(Exception):
    pass


class KernelFile:
    """A file that is missing, damaged or cannot be written costs a compilation, never the run."""

    def __init__(self, kernel: Any, signature: Any, machine: Any) -> None:
        self._title = kernel.__qualname__
        self._name = f"{self._title}.{kernel_digest(kernel, signature, machine)[:24]}.kernel"

    def read(self) -> bytes | None:
        """What was written, if it is there and whole."""
        for folder in _folders():
            with contextlib.suppress(OSError):
                content = (folder / self._name).read_bytes()
                checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == self._checksum(payload):
                    return payload
            if _is_writable(folder):
                break
        return None

    def write(self, payload: bytes) -> None:
        """Store the compiled kernel, where that is possible."""
        if folder := cache_folder():
            with contextlib.suppress(OSError):
                write_atomically(folder / self._name, self._checksum(payload) + payload)

    @contextlib.contextmanager
    def claim(self) -> Iterator[None]:
        """Wait for any other process that is compiling the kernel, and keep others waiting in the block."""
        from filelock import FileLock

        if getattr(_PROBE, "active", False):
            raise _NotCachedError
        _announce_compiling()
        with waiting(f"Compiling {self._title}"), contextlib.ExitStack() as stack:
            stack.callback(_add_time_since, time.perf_counter(), seconds_compiling())
            if folder := cache_folder():
                lock = folder / f"{self._name}.lock"
                stack.callback(_remove, lock)
                # Without the lock, the worst is that two processes do the same work.
                with contextlib.suppress(OSError, NotImplementedError):
                    stack.enter_context(FileLock(lock).acquire(_LONGEST_WAIT_SECONDS))
            yield

    def _checksum(self, payload: bytes) -> bytes:
        """It covers the name too, so one kernel's file cannot pass for another's."""
        return hashlib.sha256(ascii(self._name).encode() + payload).digest()


def cache_folder() -> Path | None:
    """The folder that new kernels are written to, or `None` if none can be written."""
    return next(filter(_is_writable, _folders()), None)


def is_cached(work: Callable[[], object]) -> bool:
    """Whether `work` runs without compiling anything. It is cut short at the first kernel that would."""
    _PROBE.active = True
    try:
        work()
    except _NotCachedError:
        return False
    finally:
        _PROBE.active = False
    return True


def seconds_compiling() -> float:
    """The time that this thread has spent on kernels that were not in the cache."""
    return getattr(_CLOCK, "seconds", 0.0)


def _add_time_since(start: float, earlier: float) -> None:
    _CLOCK.seconds = earlier + time.perf_counter() - start


def _folders() -> Iterator[Path]:
    """The first writable one holds the cache. Read-only ones before it are read too."""
    if chosen := numba.config.CACHE_DIR:  # type: ignore[attr-defined]
        yield Path(chosen, "cabriola")
    yield Path(__file__).with_name("__pycache__")
    yield platformdirs.user_cache_path("cabriola", appauthor=False)


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("cabriola").warning("Cabriola is compiling its kernels. Later runs reuse them.")
