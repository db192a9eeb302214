"""The `cabriola` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from cabriola.scripts.analyse import analyse
from cabriola.scripts.evaluate import evaluate
from cabriola.scripts.play import play
from cabriola.scripts.replay import replay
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
app.command()(play)
app.command()(replay)
app.command()(analyse)


def main() -> None:
    try:
        app()
    except (ValueError, OSError, ImportError, FloatingPointError) as error:
        print(f"cabriola: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
