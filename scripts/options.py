"""Arguments that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from cabriola.envs import Game

GameName = Annotated[str, typer.Argument(metavar="GAME", help="animouv or goat_n_goat.")]
GameOptions = Annotated[
    list[str] | None, typer.Option("--option", metavar="KEY=VALUE", help="A game option. May be repeated.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a config key, as in ppo.n_epochs=4. May be repeated."
    ),
]
Seed = Annotated[int, typer.Option(help="Fixes the deals and the agents' choices.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on stdout.")]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    from cabriola.training.config.loading import parse_setting

    return dict(map(parse_setting, settings or ()))


def game_from(name: str, options: list[str] | None, players: int) -> "Game":
    from cabriola.envs import load_game

    return load_game(name, **{"players": players, **parse_settings(options)})
