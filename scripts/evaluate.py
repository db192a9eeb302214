"""`cabriola evaluate`."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from cabriola.scripts.options import AsJson, GameName, GameOptions, Seed, game_from

if TYPE_CHECKING:
    from cabriola.training.evaluation.match import MatchResult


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
    as_json: AsJson = False,
) -> None:
    """Play agents against each other, and report win shares with 95% intervals."""
    from cabriola import training

    loaded = game_from(game, options, players=len(agents))
    result = training.evaluate(loaded, agents, games, seed, progress=sys.stderr.isatty())
    print(json.dumps(result.to_dict()) if as_json else _summary(result))


def _summary(result: "MatchResult") -> str:
    width = max(len("agent"), *(len(agent.name) for agent in result.agents))
    endings = ", ".join(f"{count:,} {ending}" for ending, count in result.endings.items())
    lines = [
        f"{result.games:,} games of {result.game}: {endings}",
        f"{'agent':{width}}  win share      95% interval  mean score",
    ]
    for agent in result.agents:
        interval = "{:.1%} to {:.1%}".format(*agent.ci95)
        lines.append(
            f"{agent.name:{width}}  {agent.win_share:9.1%}  {interval:>16}  {agent.mean_score:10.2f}"
        )
    return "\n".join(lines)
