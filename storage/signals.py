"""Signals that would cut work short: holding them back, or cleaning up before they end the process."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

_TERMINATING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_ECHO_SECONDS = 0.1


class Interrupted(KeyboardInterrupt):
    """A signal stopped some work. The message says how to carry it on."""

    def __init__(self, message: str, signal_number: int = signal.SIGINT) -> None:
        super().__init__(message)
        self.signal_number = signal_number


@contextlib.contextmanager
def handling(numbers: Iterable[int], handler: Callable[[int, Any], None] | signal.Handlers) -> Iterator[None]:
    """Give these signals to `handler` within the block.

    Only the main thread may handle signals, and one that the parent process had us ignore stays ignored.
    """
    is_main = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, handler)
        for number in numbers
        if is_main and signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield
    finally:
        for number, earlier in previous.items():
            if signal.getsignal(number) is handler:
                signal.signal(number, earlier)


@contextlib.contextmanager
def held_signals() -> Iterator[Callable[[], int | None]]:
    """Hold Ctrl-C and SIGTERM back, and give a function that returns the one that has come, if any.

    A second signal raises `Interrupted` at once.
    """
    first: int | None = None
    arrived = 0.0

    def hold(number: int, frame: Any) -> None:
        nonlocal first, arrived
        if first is None:
            first, arrived = number, time.monotonic()
        elif time.monotonic() - arrived >= _ECHO_SECONDS:  # Wrappers such as `timeout` send a signal twice.
            raise Interrupted("stopped at once; --resume carries on from the latest save", number)

    with handling([signal.SIGINT, signal.SIGTERM], hold):
        yield lambda: first


def on_termination(clean_up: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
    """Within the block, SIGTERM and SIGHUP call `clean_up` before they end the process.

    By default they end it without running any `finally`. A program's own handler is left in place.
    """

    def terminate(number: int, frame: Any) -> None:
        clean_up()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # The first process of a container outlives its own signal.

    return handling([each for each in _TERMINATING if signal.getsignal(each) == signal.SIG_DFL], terminate)
