"""The `cabriola` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import sys
from importlib import metadata
from typing import Annotated

import typer

from cabriola.scripts.commands.analyse import analyse
from cabriola.scripts.commands.compile import compile_games
from cabriola.scripts.commands.evaluate import evaluate
from cabriola.scripts.commands.exploit import exploit
from cabriola.scripts.commands.options import with_import_option
from cabriola.scripts.commands.play import play
from cabriola.scripts.commands.replay import replay
from cabriola.scripts.commands.sweep import sweep
from cabriola.scripts.commands.tournament import tournament
from cabriola.scripts.commands.train import train

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(
    help="Train, evaluate and play agents in tabletop games with hidden cards.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (train, evaluate, tournament, exploit, sweep, play, replay, analyse):
    app.command()(with_import_option(command))
app.command("compile")(with_import_option(compile_games))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"cabriola {metadata.version('cabriola')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release's number.")
    ] = False,
) -> None:
    """The options that come before a command."""


def main() -> None:
    """Run the command in `sys.argv`. A user's mistake gives one line on stderr, and the status 2."""
    # The libraries' objects never die, and looking for garbage among them takes a fifth of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app()
    except (ValueError, OSError, ImportError, FloatingPointError, MemoryError) as error:
        print(f"cabriola: {_one_line(error)}", file=sys.stderr)
        sys.exit(2)


def _one_line(error: Exception) -> str:
    from cabriola.storage.text import printable
    from cabriola.training.jobs.imports import place_in_own_code

    message = str(error) or type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    message += "".join(f". {note}" for note in getattr(error, "__notes__", ()))
    if place := place_in_own_code(error):
        message += f" (raised through {place})"
    return printable(" ".join(message.splitlines()))  # It may quote a file.


if __name__ == "__main__":
    main()
