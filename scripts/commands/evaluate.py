"""`cabriola evaluate`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from cabriola.scripts.commands.options import (
    AsJson,
    Force,
    GameName,
    GameOptions,
    Labels,
    Record,
    Seed,
    StartsFile,
    game_from,
    game_options,
)
from cabriola.scripts.commands.output import report, stoppable

if TYPE_CHECKING:
    from cabriola.envs import Game


def evaluate(
    game: GameName,
    agents: Annotated[
        list[str], typer.Argument(metavar="AGENT...", help="A name or a checkpoint for each seat.")
    ],
    games: Annotated[
        int, typer.Option(help="Rounded up so that every deal is played from every seat.")
    ] = 1000,
    seed: Seed = 0,
    options: GameOptions = None,
    labels: Labels = None,
    starts: StartsFile = None,
    record: Record = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Play agents against each other, and report win shares and mean returns with 95% intervals."""
    from cabriola import training
    from cabriola.training.evaluation.labels import parse_agents
    from cabriola.training.records.starts import game_of_starts, load_starts

    listed = parse_agents(agents, game, labels or [])
    positions = load_starts(starts) if starts else None
    if positions is None:
        loaded: Game | str = game_from(game, options, len(agents), listed)
    else:
        loaded = game_of_starts(game, positions, **game_options(options, None))
    with stoppable(resumable=False):
        result = training.evaluate(
            loaded,
            listed,
            games,
            seed,
            starts=positions,
            record=record,
            force=force,
            progress=sys.stderr.isatty(),
        )
    report(result, as_json)
