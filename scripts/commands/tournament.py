"""`cabriola tournament`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cabriola.scripts.commands.options import (
    AsJson,
    Force,
    GameName,
    GameOptions,
    Labels,
    Players,
    Ray,
    Record,
    Resume,
    Seed,
    StartsFile,
    Workers,
    game_options,
)
from cabriola.scripts.commands.output import print_text, report, stoppable


def tournament(
    game: GameName,
    agents: Annotated[
        list[str], typer.Argument(metavar="AGENT...", help="Names, checkpoints, or folders of checkpoints.")
    ],
    players: Players = None,
    games: Annotated[int, typer.Option(help="For each pair of agents, rounded up to whole deals.")] = 400,
    seed: Seed = 0,
    options: GameOptions = None,
    labels: Labels = None,
    starts: StartsFile = None,
    anchor: Annotated[
        str | None,
        typer.Option(help="The label or name of the agent rated 0.  [default: greedy, or else the first]"),
    ] = None,
    checkpoints: Annotated[
        int | None, typer.Option(help="Take this many from each folder, evenly spaced.  [default: all]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for JSON, CSV, the HTML report and finished games.")
    ] = None,
    resume: Resume = False,
    record: Record = None,
    force: Force = False,
    workers: Workers = None,
    ray: Ray = None,
    as_json: AsJson = False,
) -> None:
    """Play every pair of agents on the same deals, and rate them."""
    from cabriola import training
    from cabriola.training.evaluation.entrants import list_entrants
    from cabriola.training.evaluation.labels import parse_agents
    from cabriola.training.evaluation.round_robin import tournament_folder, tournament_game
    from cabriola.training.records.starts import game_of_starts, load_starts
    from cabriola.training.reports.report import PAGE

    listed, stated = (
        list_entrants(parse_agents(agents, game, labels or []), checkpoints),
        game_options(options, players),
    )
    positions = load_starts(starts) if starts else None
    with stoppable(resumable=out is not None):
        result = training.tournament(
            tournament_game(
                game_of_starts(game, positions, **stated), listed, tournament_folder(out, resume), stated
            ),
            listed,
            games,
            seed,
            starts=positions,
            out=out,
            resume=resume,
            anchor=anchor,
            record=record,
            force=force,
            workers=workers,
            ray=ray,
            progress=sys.stderr.isatty(),
        )
    report(result, as_json)
    if out is not None:
        print_text(f"The report is in {out / PAGE}", sys.stderr if as_json else None)
