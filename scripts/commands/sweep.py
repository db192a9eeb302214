"""`cabriola sweep`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cabriola.scripts.commands.options import AsJson, Config, Ray, Resume, Settings, Workers, parse_settings
from cabriola.scripts.commands.output import report, stoppable


def sweep(
    config: Config,
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,...", help="A config key and the values to try. May be repeated."),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Runs of each variant, from the config's seed up.")] = 5,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            "--label",
            metavar="TEXT",
            help="What results call the first variant. Repeat it for the next ones.",
        ),
    ] = None,
    settings: Settings = None,
    out: Annotated[Path | None, typer.Option(help="The runs' folder.  [default: runs/sweep-NAME]")] = None,
    resume: Resume = False,
    workers: Workers = None,
    ray: Ray = None,
    as_json: AsJson = False,
) -> None:
    """Train every combination of some config values over several seeds, and compare them."""
    from cabriola import training

    with stoppable():
        result = training.sweep(
            config,
            _parse_grid(grid or []),
            seeds,
            labels=labels or [],
            overrides=parse_settings(settings),
            out=out,
            resume=resume,
            workers=workers,
            ray=ray,
            progress=sys.stderr.isatty(),
        )
    report(result, as_json)


def _parse_grid(axes: list[str]) -> dict[str, list[Any]]:
    """The values are the inside of a YAML list, so one that holds commas goes in brackets or quotes."""
    grid: dict[str, list[Any]] = {}
    for axis in axes:
        key, equals, values = axis.partition("=")
        if not equals or not key.strip():
            raise ValueError(f"--grid takes KEY=A,B,..., not {axis[:100]!r}")
        for name, listed in parse_settings([f"{key}=[{values}]"]).items():
            grid.setdefault(name, []).extend(listed)
    return grid
