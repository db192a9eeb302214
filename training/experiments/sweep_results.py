"""What a sweep returns: its table, CSV files and curves. A seed is one sample."""

import dataclasses
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.storage.folders import as_path
from cabriola.storage.formats import json_text
from cabriola.storage.text import folder_name
from cabriola.training.evaluation.intervals import (
    SHARE_BOUNDS,
    Interval,
    margin_of_mean,
    mean_interval,
    return_bounds,
    return_of_share,
)
from cabriola.training.reports.page import page
from cabriola.training.reports.saving import RESULTS, save_reports
from cabriola.training.reports.tables import (
    CSV_VERSION,
    Table,
    as_json,
    csv_text,
    interval_columns,
    measure_cells,
    measure_header,
    number_range,
)
from cabriola.training.run.curves import Evaluation, RunLog

_MANY_DEALS = 100_000
_INTERVALS = {"win_share": "ci95", "mean_score": "mean_score_ci95", "mean_return": "return_ci95"}
"""The fields of a `Point` that are plotted, each with the field that holds its interval."""


@dataclasses.dataclass(frozen=True)
class Point:
    """Means over the seeds. One seed gives no interval."""

    steps: int
    win_share: float
    ci95: Interval | None
    mean_score: float
    mean_score_ci95: Interval | None
    mean_return: float
    return_ci95: Interval | None


@dataclasses.dataclass(frozen=True)
class Run:
    """One training run of a sweep: a variant with one seed."""

    seed: int
    folder: Path
    diverged: bool
    """Its loss stopped being finite, so the means leave it out."""
    seconds: float | None
    win_shares: dict[str, float]
    mean_scores: dict[str, float]
    mean_returns: dict[str, float]
    """Those three are the final checkpoint's, by opponent."""


@dataclasses.dataclass(frozen=True)
class Variant:
    """One combination of a sweep's settings, with its runs and their mean results."""

    settings: dict[str, Any]
    runs: list[Run]
    final: dict[str, Point]
    curves: dict[str, list[Point]]
    """Those two are by opponent."""
    pays_own_returns: bool


@dataclasses.dataclass(frozen=True)
class SweepResult:
    """What `sweep` returns: the results of each variant of a config."""

    config: str
    overrides: dict[str, Any]
    variants: list[Variant]
    shipped: dict[str, str] = dataclasses.field(default_factory=dict)
    """The generation that `ppo` stands for in its runs."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values: what `cabriola sweep --json` prints."""
        return as_json(self)

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write results.json, the CSV files, each figure as SVG and PDF, and report.html to `folder`.

        Without `force`, it replaces no file that holds anything else.
        """
        save_reports(as_path(folder), self.reports(), force)

    def reports(self) -> dict[str, bytes | str]:
        """The content of each file that `save` writes, by its name."""
        files: dict[str, bytes | str] = {
            RESULTS: json_text(self.to_dict()),
            "results.csv": csv_text(list(_final_rows(self.variants))),
        }
        svg = None
        if rows := list(_curve_rows(self.variants)):
            svg, figures = _figures(self.variants)
            files |= {"curves.csv": csv_text(rows), **figures}
        summary = f"Every variant has {label(self.overrides)}." if self.overrides else ""
        return files | {
            "report.html": page(f"Sweep of {self.config}", summary, [(_table(self.variants), svg)])
        }

    def __str__(self) -> str:
        return _table(self.variants).text()


def label(settings: Mapping[str, Any]) -> str:
    """What tables and legends call the variant with these `settings`."""
    return ", ".join(f"{key}={_text(value)}" for key, value in settings.items()) or "base"


def summarise_variant(
    settings: dict[str, Any], game: Game, games: int, logs: Mapping[int, tuple[Path, RunLog | None]]
) -> Variant:
    """Average the seeds of the variant with these `settings`, whose evaluations play `games` of `game`.

    `logs` has each seed's folder and log, which is `None` if the run diverged.
    """
    runs, by_opponent = [], dict[str, list[Array]]()
    for seed, (folder, log) in logs.items():
        curves = {name: _as_array(curve, game, folder) for name, curve in (log.curves if log else {}).items()}
        finals = ({name: float(curve[-1, k]) for name, curve in curves.items()} for k in (1, 2, 3))
        runs.append(Run(seed, folder, log is None, log.seconds if log else None, *finals))
        for name, curve in curves.items():
            by_opponent.setdefault(name, []).append(curve)
    deals = -(-games // game.num_players())
    means = {name: _mean_curve(curves, deals, return_bounds(game)) for name, curves in by_opponent.items()}
    return Variant(
        settings, runs, {name: curve[-1] for name, curve in means.items()}, means, game.pays_own_returns
    )


def _as_array(curve: list[Evaluation], game: Game, folder: Path) -> Array:
    """A row for each evaluation: the steps, the win share, the mean score and the mean return."""

    def mean_return(evaluation: Evaluation) -> float:
        if evaluation.mean_return is not None:
            return evaluation.mean_return
        if game.pays_own_returns:
            raise ValueError(f"the log in {folder} lacks its mean returns; move it away to train it again")
        return return_of_share(evaluation.win_share, game.num_players())

    return np.array([(each.steps, each.win_share, each.mean_score, mean_return(each)) for each in curve])


def _mean_curve(curves: list[Array], deals: int, bounds: Interval) -> list[Point]:
    """Runs with fixed opponents are evaluated at slightly different steps, so all take the first run's."""
    steps = curves[0][:, 0]
    samples = np.array(
        [[np.interp(steps, curve[:, 0], column) for column in curve.T[1:]] for curve in curves]
    )
    samples[..., -1] = [curve[-1, 1:] for curve in curves]
    return [
        Point(
            int(at),
            *_mean_over_seeds(shares, deals, SHARE_BOUNDS),
            *_mean_over_seeds(scores, deals, None),
            *_mean_over_seeds(returns, deals, bounds),
        )
        for at, (shares, scores, returns) in zip(steps, samples.T, strict=True)
    ]


def _mean_over_seeds(values: Array, deals: int, bounds: Interval | None) -> tuple[float, Interval | None]:
    mean = float(values.mean())
    if len(values) < 2:
        return mean, None
    margin = float(margin_of_mean(values))
    if bounds is None:
        return mean, (mean - margin, mean + margin)
    # Seeds that agree, as when all win every game, leave the doubt that comes of playing so few deals.
    low, high = mean_interval(np.broadcast_to(mean, min(deals * len(values), _MANY_DEALS)), bounds)
    return mean, (max(bounds[0], min(low, mean - margin)), min(bounds[1], max(high, mean + margin)))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _seconds(variant: Variant) -> list[float]:
    return [run.seconds for run in variant.runs if run.seconds is not None]


def _returns_first(variants: Sequence[Variant]) -> bool:
    return any(variant.pays_own_returns for variant in variants)


def _table(variants: Sequence[Variant]) -> Table:
    rows, returns_first = [], _returns_first(variants)
    for variant in variants:
        values, seconds = list(map(_text, variant.settings.values())), _seconds(variant)
        lost = len(variant.runs) - len(seconds)
        seeds = f"{len(seconds)} ({lost} diverged)" if lost else str(len(seconds))
        rows += [
            [
                *values,
                opponent,
                seeds,
                *measure_cells(point, returns_first),
                f"{point.mean_score:.2f}",
                number_range(point.mean_score_ci95, ".2f"),
                f"{np.mean(seconds):,.0f}",
            ]
            for opponent, point in variant.final.items()
        ] or [[*values, "-", seeds, *"-" * 7]]
    keys = list(variants[0].settings)
    return Table(
        "Final checkpoints, as means over the seeds",
        [*keys, "against", "seeds", *measure_header(returns_first), "mean score", "95% interval", "seconds"],
        rows,
        "Bands and intervals are 95% intervals for the mean over the seeds. Seconds are one run's training.",
        labels=len(keys) + 1,
    )


def _row(variant: Variant, opponent: str | None, point: Point | None, **cost: Any) -> dict[str, Any]:
    def columns(measure: str) -> dict[str, Any]:
        mean, interval = _measured(point, measure) if point else (None, None)
        return {measure: mean, **interval_columns(measure, interval)}

    return {
        **{
            key: value if isinstance(value, int | float) else _text(value)
            for key, value in variant.settings.items()
        },
        "opponent": opponent,
        "seeds": len(_seconds(variant)),
        "steps": point and point.steps,
        **columns("win_share"),
        **columns("mean_score"),
        **cost,
        **CSV_VERSION,
        **columns("mean_return"),
    }


def _measured(point: Point, measure: str) -> tuple[float, Interval | None]:
    return getattr(point, measure), getattr(point, _INTERVALS[measure])


def _final_rows(variants: Sequence[Variant]) -> Iterator[dict[str, Any]]:
    for variant in variants:
        seconds = _seconds(variant)
        cost = {
            "diverged": len(variant.runs) - len(seconds),
            "seconds": np.mean(seconds) if seconds else None,
        }
        for opponent in variant.final:
            yield _row(variant, opponent, variant.final[opponent], **cost)
        if not variant.final:
            yield _row(variant, None, None, **cost)


def _curve_rows(variants: Sequence[Variant]) -> Iterator[dict[str, Any]]:
    for variant in variants:
        for opponent, curve in variant.curves.items():
            yield from (_row(variant, opponent, point) for point in curve)


def _figures(variants: Sequence[Variant]) -> tuple[str, dict[str, bytes | str]]:
    """The SVG of one figure with all the curves, and by name the files of that and of each of its panels."""
    from cabriola.training.reports.plots import Panel, curves_plot  # matplotlib is slow to load.

    def panel(opponent: str, measure: str) -> Panel:
        def column(point: Point) -> list[float]:
            mean, band = _measured(point, measure)
            return [point.steps, mean, *(band or (mean, mean))]

        curves = {
            label(variant.settings): np.transpose(list(map(column, variant.curves[opponent])))
            for variant in variants
            if opponent in variant.curves
        }
        title = f"{measure.replace('_', ' ').capitalize()} against {opponent}"
        return Panel(title, measure == "win_share", curves)

    measures = ("mean_return", "win_share") if _returns_first(variants) else ("win_share", "mean_score")
    opponents = dict.fromkeys(name for variant in variants for name in variant.curves)
    labels = [label(variant.settings) for variant in variants]
    files: dict[str, bytes | str] = {}
    for number, opponent in enumerate(opponents, 1):
        for measure in measures:  # The number keeps apart names that a file's name cannot.
            name = f"curves-{number}-{folder_name(opponent)}-{measure}"
            files |= curves_plot(labels, [[panel(opponent, measure)]]).files(name)
    whole = curves_plot(labels, [[panel(name, measure) for measure in measures] for name in opponents])
    return whole.svg, files | whole.files("curves")
