"""What cuts a run short. Ctrl-C and SIGTERM are held back until it reaches a point to resume from."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

_ECHO_SECONDS = 0.1


class Interrupted(KeyboardInterrupt):
    """A signal stopped a run. The message says how to carry it on."""

    def __init__(self, message: str, signal_number: int = signal.SIGINT) -> None:
        super().__init__(message)
        self.signal_number = signal_number


class LostWorkerError(ConnectionError):
    """Another worker has ended, or cannot be reached."""


@contextlib.contextmanager
def held_signals() -> Iterator[Callable[[], int | None]]:
    """Gives a function that returns the signal that has come, if one has. A second one raises at once."""
    first: int | None = None
    arrived = 0.0

    def on_signal(number: int, frame: Any) -> None:
        nonlocal first, arrived
        if first is None:
            first, arrived = number, time.monotonic()
        elif time.monotonic() - arrived >= _ECHO_SECONDS:  # Wrappers such as `timeout` send a signal twice.
            raise Interrupted("stopped at once; --resume carries on from the latest save", number)

    # Only the main thread may handle signals, and one that the parent had us ignore stays ignored.
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {
        number: signal.signal(number, on_signal)
        for number in numbers
        if signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield lambda: first
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
