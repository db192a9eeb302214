"""Arguments that several commands share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from cabriola.agents.refs import AgentRef
    from cabriola.envs import Game

GameName = Annotated[str, typer.Argument(metavar="GAME", help="animouv, goat_n_goat, or one from --import.")]
Players = Annotated[
    int | None, typer.Option(help="Seats at the table.  [default: the checkpoints', or else the game's own]")
]
GameOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--option",
        metavar="KEY=VALUE",
        help="A game option. May be repeated.  [default: the checkpoints', or else the game's own]",
    ),
]
Seed = Annotated[int, typer.Option(help="Fixes the deals and the agents' choices.")]
Labels = Annotated[
    list[str] | None,
    typer.Option(
        "--label",
        metavar="TEXT",
        help="What results call the first AGENT. Repeat it for the next ones; '' skips one.",
    ),
]

Config = Annotated[
    str, typer.Argument(metavar="CONFIG", help="A config file, or a shipped recipe such as animouv-quick.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a config key, as in ppo.n_epochs=4. May be repeated."
    ),
]

Resume = Annotated[bool, typer.Option("--resume", help="Continue the work in the folder, if there is any.")]
Workers = Annotated[int | None, typer.Option(help="Processes to use.  [default: as many as fill the cores]")]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT, ray://HOST:PORT or auto."),
]

Record = Annotated[Path | None, typer.Option(metavar="FILE", help="Save every game there, as JSON Lines.")]
StartsFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Play from these records or saved states, in place of new deals."),
]
Force = Annotated[bool, typer.Option("--force", help="Let --record replace a file that exists.")]
RecordFile = Annotated[Path, typer.Argument(metavar="FILE", help="Recorded games, or a saved one.")]
GameNumber = Annotated[int, typer.Option(help="Which game of the file, counting from 1.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on stdout.")]

Imports = Annotated[
    list[str] | None,
    typer.Option(
        "--import",
        metavar="FILE",
        help="A Python file or module that registers your own games, agents or networks. May be repeated.",
    ),
]


def with_import_option(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the option `--import`, whose code runs before it does."""

    @functools.wraps(command)
    def run(imports: list[str] | None = None, **arguments: Any) -> None:
        for target in imports or ():
            from cabriola.training.jobs.imports import import_code

            import_code(target)
        command(**arguments)

    signature = inspect.signature(command)
    option = inspect.Parameter("imports", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Imports)
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), option])  # type: ignore[attr-defined]
    return run


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    """The keys and values of a repeated `KEY=VALUE` option."""
    if not settings:
        return {}
    from cabriola.training.config.loading import parse_setting

    return dict(map(parse_setting, settings))


def game_options(options: list[str] | None, players: int | None) -> dict[str, Any]:
    """Parse `--option`. `players` is the number of seats that the rest of the command asks for, if any."""
    chosen = parse_settings(options)
    if players is not None and chosen.setdefault("players", players) != players:
        raise ValueError(f"the command has {players} seats, but --option players differs; leave that out")
    return chosen


def game_from(
    name: str, options: list[str] | None, players: int | None, agents: "Iterable[AgentRef]" = ()
) -> "Game":
    """Load the game `name` with the command's `--option` values and its number of seats, if it has one.

    Its other options are those that the checkpoints among `agents` were trained with.
    """
    from cabriola.agents.loading import game_for

    return game_for(name, agents, **game_options(options, players))
