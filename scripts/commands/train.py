"""`cabriola train`."""

from pathlib import Path
from typing import Annotated

import typer

from cabriola.scripts.commands.options import Config, Resume, Settings, parse_settings
from cabriola.scripts.commands.output import print_text, stoppable


def train(
    config: Config,
    out: Annotated[Path | None, typer.Option(help="The run's folder.  [default: runs/NAME]")] = None,
    settings: Settings = None,
    resume: Resume = False,
) -> None:
    """Train an agent by self-play PPO, and print the path of its checkpoint."""
    from cabriola import training

    with stoppable():
        print_text(
            training.train(config, out, overrides=parse_settings(settings), resume=resume, progress=True)
        )
