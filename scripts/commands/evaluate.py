"""`cabriola evaluate`."""

import sys
from typing import Annotated

import typer

from cabriola.scripts.commands.options import (
    AsJson,
    Force,
    GameName,
    GameOptions,
    Labels,
    Record,
    Seed,
    game_from,
)
from cabriola.scripts.commands.output import report, stoppable


def evaluate(
    game: GameName,
    agents: Annotated[
        list[str], typer.Argument(metavar="AGENT...", help="One a seat: a name or a checkpoint.")
    ],
    games: Annotated[
        int, typer.Option(help="Rounded up so that every deal is played from every seat.")
    ] = 1000,
    seed: Seed = 0,
    options: GameOptions = None,
    labels: Labels = None,
    record: Record = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Play agents against each other, and report win shares and mean returns with 95% intervals."""
    from cabriola import training
    from cabriola.training.evaluation.labels import parse_agents

    listed = parse_agents(agents, game, labels or [])
    loaded = game_from(game, options, len(agents), listed)
    with stoppable(resumable=False):
        result = training.evaluate(
            loaded,
            listed,
            games,
            seed,
            record=record,
            force=force,
            progress=sys.stderr.isatty(),
        )
    report(result, as_json)
