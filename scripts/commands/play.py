"""`cabriola play`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cabriola.scripts.commands.options import GameOptions, game_from


def play(
    game: Annotated[
        str | None,
        typer.Argument(
            metavar="[GAME]", help="animouv, goat_n_goat, or one from --import. --resume and --web need none."
        ),
    ] = None,
    seats: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SEAT]...", help="One a seat: human, an agent or a checkpoint.  [default: human expert]"
        ),
    ] = None,
    players: Annotated[int | None, typer.Option(help="The number of seats, if you list none.")] = None,
    options: GameOptions = None,
    save: Annotated[
        Path | None, typer.Option("--save", "--record", help="Keep the game here.  [default: in runs/games/]")
    ] = None,
    resume: Annotated[Path | None, typer.Option(help="Continue the game in this file.")] = None,
    hint: Annotated[
        str | None, typer.Option(help="The agent for hints.  [default: ppo, or else expert]")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the deal and the agents' choices.")] = None,
    web: Annotated[bool, typer.Option("--web", help="Play in the browser.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for --web.")] = 8000,
) -> None:
    """Play against agents or other people, in the terminal or the browser."""
    if seats and players not in (None, len(seats)):
        raise ValueError(f"--players is {players}, but the number of seats listed is {len(seats)}")
    if seats and len(seats) == 1:
        raise ValueError("list every seat, your own too, as in: cabriola play GAME human greedy")
    if (options or players is not None) and (resume or game is None):
        raise ValueError("--players and --option are for a new game, and need its name")
    if web and save:
        raise ValueError("--save is for the terminal, not for --web")
    count = len(seats) if seats else players
    table: Any = seats
    adviser: Any = hint
    loaded = None
    if game is not None and not resume:
        from cabriola.agents.refs import AgentRef
        from cabriola.envs import load_game
        from cabriola.scripts.session import parse_seats

        table = parse_seats(seats or (), load_game(game))
        adviser = None if hint is None else AgentRef.parse(hint, load_game(game))
        loaded = game_from(game, options, count, filter(None, [*table, adviser]))
    if web:
        from cabriola.scripts.web import serve

        serve(loaded or game, table, port, seed, hint=adviser, resume=resume)
    else:
        from cabriola.scripts import terminal

        terminal.play(loaded or game, table, resume=resume, save=save, hint=adviser, seed=seed)
