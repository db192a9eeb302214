"""Writing files so that a crash leaves the old one or the new one, never a part."""

import contextlib
import os
import secrets
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

PARTIAL_FILES = ".cabriola-*.partial"
"""The pattern of what a crash or SIGKILL can leave behind."""

_TERMINATING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_open_partial_files: dict[Path, int] = {}
"""Each with the id of the process that writes it, since a forked child inherits this."""


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace the file at `path` with `content`, whole or not at all. Text is stored as UTF-8."""
    with open_atomically(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """A file to write in parts. It takes the place of `path` when the block ends without an error."""
    with writing(path), cleanup_on_termination():
        if path.exists() and not path.is_file():  # A device or a pipe must not be replaced by a file.
            with path.open("wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        partial = target.with_name(PARTIAL_FILES.replace("*", secrets.token_hex(8)))
        _open_partial_files[partial] = os.getpid()
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
            del _open_partial_files[partial]


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` in any `OSError` of the block: that of a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror or error}") from None


@contextlib.contextmanager
def cleanup_on_termination() -> Iterator[None]:
    """Within the block, SIGTERM and SIGHUP remove every thread's partial files before they end the process.

    By default they end it without running any `finally`. A program's own handler is left in place, and only
    the main thread may set one.
    """
    main = threading.current_thread() is threading.main_thread()
    numbers = [
        number for number in _TERMINATING_SIGNALS if main and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in numbers:
        signal.signal(number, _terminate)
    try:
        yield
    finally:
        for number in numbers:
            if signal.getsignal(number) is _terminate:
                signal.signal(number, signal.SIG_DFL)


def remove_open_partial_files() -> None:
    """Remove what this process is writing, before an exit that skips `finally`, as `os._exit` does."""
    for partial, writer in _open_partial_files.copy().items():
        if writer == os.getpid():
            with contextlib.suppress(OSError):
                partial.unlink()


def _terminate(number: int, frame: Any) -> None:
    remove_open_partial_files()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # The first process of a container outlives its own signal.
