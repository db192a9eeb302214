"""`cabriola train`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cabriola.scripts.options import Settings, parse_settings


def train(
    config: Annotated[str, typer.Argument(help="A config file, or a shipped recipe such as animouv-quick.")],
    out: Annotated[Path | None, typer.Option(help="The run's folder.  [default: runs/NAME]")] = None,
    settings: Settings = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Carry on the run there, if there is one.")
    ] = False,
) -> None:
    """Train an agent by self-play PPO, and print the path of its checkpoint."""
    from cabriola import training
    from cabriola.training.run.interrupts import Interrupted

    try:
        print(training.train(config, out, overrides=parse_settings(settings), resume=resume, progress=True))
    except Interrupted as stop:
        print(f"cabriola: {stop}", file=sys.stderr)
        raise typer.Exit(128 + stop.signal_number) from None
