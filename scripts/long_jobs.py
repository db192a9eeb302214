"""What the commands that play or train for a long time share."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cabriola.scripts.options import parse_settings

if TYPE_CHECKING:
    from cabriola.envs import Game

Players = Annotated[int | None, typer.Option(help="Seats at the table.  [default: the game's own]")]
Record = Annotated[Path | None, typer.Option(metavar="FILE", help="Save every game there, as JSON Lines.")]
Resume = Annotated[bool, typer.Option("--resume", help="Carry on the work in the folder, if there is any.")]
Workers = Annotated[int | None, typer.Option(help="Processes to use.  [default: one a core]")]
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT or auto.")
]


def game_for(name: str, options: list[str] | None, players: int | None) -> "Game":
    from cabriola.envs import load_game

    settings = parse_settings(options)
    if players is not None and settings.setdefault("players", players) != players:
        raise ValueError("--players and --option players differ; keep one of the two")
    return load_game(name, **settings)


@contextlib.contextmanager
def stoppable(resumable: bool = True) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as stop:
        hint = "; to carry on, run the same command with --resume" if resumable else ""
        print(f"cabriola: stopped{hint}", file=sys.stderr)
        raise typer.Exit(128 + getattr(stop, "signal_number", signal.SIGINT)) from None
