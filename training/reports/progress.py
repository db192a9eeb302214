"""The progress bar of every long job."""

import contextlib
from collections.abc import Callable, Iterator

from cabriola.envs.terminal import console


@contextlib.contextmanager
def progress_bar(title: str, total: int, shown: bool) -> Iterator[Callable[..., None]]:
    """A bar called `title` that counts to `total`, if it is `shown`. Gives `update(completed, note="")`.

    It draws on stderr, which leaves stdout to the results.
    """
    if not shown:
        yield lambda completed, note="": None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[note]}", markup=False),
    )
    with Progress(*columns, console=console(), refresh_per_second=2, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda completed, note="": bar.update(task, completed=min(completed, total), note=note)
