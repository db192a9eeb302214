"""The `cabriola` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from cabriola.scripts.analyse import analyse
from cabriola.scripts.evaluate import evaluate
from cabriola.scripts.exploit import exploit
from cabriola.scripts.play import play
from cabriola.scripts.replay import replay
from cabriola.scripts.sweep import sweep
from cabriola.scripts.tournament import tournament
from cabriola.scripts.train import train

app = typer.Typer(
    help="Train, evaluate and play agents in tabletop games with hidden cards.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(train)
app.command()(evaluate)
app.command()(tournament)
app.command()(exploit)
app.command()(sweep)
app.command()(play)
app.command()(replay)
app.command()(analyse)


def main() -> None:
    try:
        app()
    except (ValueError, OSError, ImportError, FloatingPointError, MemoryError) as error:
        print(f"cabriola: {_one_line(error)}", file=sys.stderr)
        sys.exit(2)


def _one_line(error: Exception) -> str:
    from cabriola.training.text import printable

    message = str(error) or type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return printable(" ".join(message.splitlines()))  # It may quote a file.


if __name__ == "__main__":
    main()
