"""Arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from cabriola.envs import Game

GameName = Annotated[str, typer.Argument(metavar="GAME", help="animouv or goat_n_goat.")]
Players = Annotated[int | None, typer.Option(help="Seats at the table.  [default: the game's own]")]
GameOptions = Annotated[
    list[str] | None, typer.Option("--option", metavar="KEY=VALUE", help="A game option. May be repeated.")
]
Seed = Annotated[int, typer.Option(help="Fixes the deals and the agents' choices.")]

Config = Annotated[
    str, typer.Argument(metavar="CONFIG", help="A config file, or a shipped recipe such as animouv-quick.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a config key, as in ppo.n_epochs=4. May be repeated."
    ),
]

Resume = Annotated[bool, typer.Option("--resume", help="Carry on the work in the folder, if there is any.")]
Workers = Annotated[int | None, typer.Option(help="Processes to use.  [default: as many as fill the cores]")]
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT or auto.")
]

Record = Annotated[Path | None, typer.Option(metavar="FILE", help="Save every game there, as JSON Lines.")]
RecordFile = Annotated[Path, typer.Argument(metavar="FILE", help="Recorded games, or a saved one.")]
GameNumber = Annotated[int, typer.Option(help="Which game of the file, counting from 1.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on stdout.")]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    from cabriola.training.config.loading import parse_setting

    return dict(map(parse_setting, settings or ()))


def game_options(options: list[str] | None, players: int | None) -> dict[str, Any]:
    """`players` is the number of seats that the rest of the command asks for, if it does."""
    chosen = parse_settings(options)
    if players is not None and chosen.setdefault("players", players) != players:
        raise ValueError(f"the command has {players} seats, but --option players differs; leave that out")
    return chosen


def game_from(name: str, options: list[str] | None, players: int | None) -> "Game":
    from cabriola.envs import load_game

    return load_game(name, **game_options(options, players))
