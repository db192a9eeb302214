"""Learning curves, read back from a run's progress.csv."""

import csv
from pathlib import Path
from typing import NamedTuple

TABLE = "progress.csv"
SPARE_TABLE = "progress-latest.csv"
"""Takes the rows while another program keeps the table from being replaced."""
STEPS = "time/total_timesteps"
SECONDS = "time/training_seconds"

_WIN_SHARE = "eval/win_share/"
_MEAN_SCORE = "eval/mean_score/"
_MEAN_RETURN = "eval/mean_return/"


class Evaluation(NamedTuple):
    steps: int
    win_share: float
    mean_score: float
    mean_return: float | None = None
    """`None` in rows from release 0.1."""


class RunLog(NamedTuple):
    steps: int
    seconds: float
    curves: dict[str, list[Evaluation]]
    """By opponent."""


def latest_table(run: Path) -> Path:
    """The run's table, or its spare if that has got further."""
    table, spare = run / TABLE, run / SPARE_TABLE
    if not spare.is_file():
        return table
    return table if table.is_file() and _lines(table) > _lines(spare) else spare


def _lines(path: Path) -> int:
    return path.read_bytes().count(b"\n")


def read_log(run: Path) -> RunLog:
    """The steps, training time and evaluations of the run in a folder."""
    path = latest_table(run)
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            # In tables from release 0.1, a callback's dump is a row of its own, with no update's metrics.
            rows = [row for row in csv.DictReader(file) if row[SECONDS] != ""]
        opponents = [key.removeprefix(_WIN_SHARE) for key in rows[-1] if key.startswith(_WIN_SHARE)]
        curves = {
            name: [
                Evaluation(
                    int(row[STEPS]),
                    float(row[_WIN_SHARE + name]),
                    float(row[_MEAN_SCORE + name]),
                    float(paid) if (paid := row.get(_MEAN_RETURN + name)) else None,
                )
                for row in rows
                if row[_WIN_SHARE + name]
            ]
            for name in opponents
        }
        return RunLog(int(rows[-1][STEPS]), float(rows[-1][SECONDS]), curves)
    except (FileNotFoundError, LookupError, TypeError, AttributeError, ValueError, csv.Error):
        raise ValueError(f"{path} is not as the run left it; move {run} away to train it again") from None
