"""How a command ends: with its result on stdout, or with a word on stderr about how it was stopped."""

import contextlib
import json
import signal
import sys
from collections.abc import Iterator
from typing import Any

import typer


def report(result: Any, as_json: bool) -> None:
    print(json.dumps(result.to_dict()) if as_json else result)


@contextlib.contextmanager
def stoppable(resumable: bool = True) -> Iterator[None]:
    """A run that a signal stopped brings its own message and the signal's number."""
    try:
        yield
    except KeyboardInterrupt as stop:
        hint = "; to carry on, run the same command with --resume" if resumable else ""
        print(f"cabriola: {str(stop) or f'stopped{hint}'}", file=sys.stderr)
        raise typer.Exit(128 + getattr(stop, "signal_number", signal.SIGINT)) from None
