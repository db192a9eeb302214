"""`cabriola analyse`."""

import sys
from typing import Annotated

import typer

from cabriola.scripts.commands.options import AsJson, GameNumber, RecordFile
from cabriola.scripts.commands.output import report


def analyse(
    file: RecordFile,
    agent: Annotated[
        str | None,
        typer.Argument(metavar="[AGENT]", help="A name or a checkpoint.  [default: ppo, or else expert]"),
    ] = None,
    number: GameNumber = 1,
    move: Annotated[int | None, typer.Option(help="Rank the choices at this move, counting from 1.")] = None,
    seat: Annotated[int | None, typer.Option(help="List this seat's moves that the agent disputes.")] = None,
    top: Annotated[int, typer.Option(help="How many choices, or disputed moves, to show.")] = 5,
    seed: Annotated[int, typer.Option(help="Fixes the agent's choices.")] = 0,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Judge any seat's moves, even in a person's unfinished game.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Ask an agent about a recorded or saved game."""
    from cabriola.training.analysis import analyse
    from cabriola.training.records import read_record

    record, progress = read_record(file, number), sys.stderr.isatty()
    result = analyse(
        record, agent, move=move, seat=seat, top=top, seed=seed, progress=progress, reveal=reveal
    )
    report(result, as_json)
