"""How a command ends: with its result on stdout, or with a word on stderr about how it was stopped."""

import contextlib
import json
import signal
import sys
from collections.abc import Iterator
from typing import Any, TextIO

import typer


def print_text(text: object, file: TextIO | None = None) -> None:
    """Print a line that holds a path or other text of a user's, with its control characters spelt out."""
    from cabriola.storage.text import printable

    print(printable(str(text)), file=file)


def report(result: Any, as_json: bool) -> None:
    """Print a command's result, as JSON or for people."""
    print(json.dumps(result.to_dict()) if as_json else result)


@contextlib.contextmanager
def stoppable(resumable: bool = True) -> Iterator[None]:
    """End the command with a message and status 128 + the signal's number if the block is interrupted.

    A training run brings its own message. Otherwise `resumable` says whether to suggest `--resume`.
    """
    try:
        yield
    except KeyboardInterrupt as stop:
        hint = "; to carry on, run the same command with --resume" if resumable else ""
        print_text(f"cabriola: {str(stop) or f'stopped{hint}'}", sys.stderr)
        raise typer.Exit(128 + getattr(stop, "signal_number", signal.SIGINT)) from None
