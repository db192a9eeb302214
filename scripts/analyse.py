"""`cabriola analyse`."""

import json
import sys
from typing import Annotated

import typer

from cabriola.scripts.options import AsJson
from cabriola.scripts.replay import GameNumber, RecordFile

_MOVES_IN_A_REVIEW = 3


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
    as_json: AsJson = False,
) -> None:
    """Ask an agent about a recorded or saved game."""
    from cabriola.training.analysis import analyse
    from cabriola.training.commentary import printable, seat_name
    from cabriola.training.records import read_record

    record = read_record(file, number)
    result = analyse(record, agent, move=move, seat=seat, top=top, seed=seed, progress=sys.stderr.isatty())
    name = printable(result.agent)
    if as_json:
        print(json.dumps(result.to_dict()))
    elif result.reviewed is None:
        (opinion,) = result.opinions
        print(f"{opinion.table}\n\nAt move {opinion.move}, {name} would play:\n{opinion.text(top)}")
    else:
        print(
            f"{name} disagrees with {result.disputed} of the {result.reviewed} moves that had an alternative."
        )
        for opinion in result.opinions:
            print(f"\nmove {opinion.move}, {seat_name(opinion.seat, record.agents)}")
            print(opinion.text(_MOVES_IN_A_REVIEW))
