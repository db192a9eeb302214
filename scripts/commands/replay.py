"""`cabriola replay`."""

from pathlib import Path
from typing import Annotated

import typer

from cabriola.scripts.commands.options import GameNumber, RecordFile
from cabriola.scripts.commands.output import print_text


def replay(
    file: RecordFile,
    number: GameNumber = 1,
    seat: Annotated[int | None, typer.Option(help="Show only what this seat saw.")] = None,
    first: Annotated[int, typer.Option(help="Start after this move.")] = 0,
    last: Annotated[int | None, typer.Option(help="Stop after this move.")] = None,
    gif: Annotated[Path | None, typer.Option(help="Write an animation to this file.")] = None,
    milliseconds: Annotated[int, typer.Option(help="How long the GIF shows each move.")] = 700,
    force: Annotated[bool, typer.Option("--force", help="Let --gif replace any file.")] = False,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Show every card, even in a person's unfinished game.")
    ] = False,
) -> None:
    """Step through a recorded game, or turn it into a GIF."""
    from cabriola.training.records import read_record
    from cabriola.training.replay import replay

    replay(
        read_record(file, number),
        seat=seat,
        first=first,
        last=last,
        gif=gif,
        milliseconds=milliseconds,
        force=force,
        reveal=reveal,
    )
    if gif:
        print_text(gif)
