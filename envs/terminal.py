"""Where progress is shown: on stderr, which leaves stdout to the results."""

import contextlib
import functools
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


@functools.cache
def console() -> "Console":
    """The one console of all bars and spinners. On two, they would draw over each other."""
    from rich.console import Console

    return Console(stderr=True)


def waiting(text: str) -> contextlib.AbstractContextManager[object]:
    """On a terminal, a spinner with this text for the length of the block."""
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    if not (sys.stderr and sys.stderr.isatty()):
        return contextlib.nullcontext()
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    spinner = Progress(
        *columns, console=console(), transient=True, refresh_per_second=4, redirect_stdout=False
    )
    spinner.add_task(text, total=None)
    return spinner
