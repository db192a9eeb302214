"""`cabriola compile`."""

from typing import Annotated

import typer

from cabriola.scripts.commands.output import print_text, stoppable


def compile_games(
    games: Annotated[
        list[str] | None, typer.Argument(metavar="[GAME]...", help="[default: all, with those from --import]")
    ] = None,
    players: Annotated[
        list[int] | None, typer.Option(help="Seats at the table. May be repeated.  [default: the game's own]")
    ] = None,
) -> None:
    """Compile the games' kernels ahead of time, and print the folder that keeps them."""
    from cabriola.envs import load_game
    from cabriola.envs.registry import game_names
    from cabriola.training.precompile import precompile

    tables = [{"players": count} for count in players] if players else [{}]
    loaded = [load_game(name, **options) for name in games or game_names() for options in tables]
    with stoppable(resumable=False):
        print_text(precompile(loaded))
