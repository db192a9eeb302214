"""`cabriola evaluate`."""

import sys
from typing import Annotated

import typer

from cabriola.scripts.commands.options import AsJson, GameName, GameOptions, Record, Seed, game_from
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
    record: Record = None,
    as_json: AsJson = False,
) -> None:
    """Play agents against each other, and report win shares with 95% intervals."""
    from cabriola import training

    loaded = game_from(game, options, players=len(agents))
    with stoppable(resumable=False):
        result = training.evaluate(loaded, agents, games, seed, record=record, progress=sys.stderr.isatty())
    report(result, as_json)
