"""What a sweep returns: its table, CSV files and curves. A seed is one sample."""

import dataclasses
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cabriola.envs.files.atomic import write_atomically
from cabriola.envs.files.folders import as_path
from cabriola.training.evaluation.intervals import Interval, margin_of_mean, win_share_interval
from cabriola.training.jobs.output_folder import RESULTS, write_json
from cabriola.training.reports.page import page
from cabriola.training.reports.tables import Table, as_json, csv_text, percent_range
from cabriola.training.run.curves import Evaluation, RunLog

_MANY_DEALS = 100_000


@dataclasses.dataclass(frozen=True)
class Point:
    """Means over the seeds. One seed gives no interval."""

    steps: int
    win_share: float
    ci95: Interval | None
    mean_score: float
    mean_score_ci95: Interval | None


@dataclasses.dataclass(frozen=True)
class Run:
    seed: int
    folder: Path
    diverged: bool
    """Its loss stopped being finite, so the means leave it out."""
    seconds: float | None
    win_shares: dict[str, float]
    mean_scores: dict[str, float]
    """Those two are the final checkpoint's, by opponent."""


@dataclasses.dataclass(frozen=True)
class Variant:
    settings: dict[str, Any]
    runs: list[Run]
    final: dict[str, Point]
    curves: dict[str, list[Point]]
    """Those two are by opponent."""


@dataclasses.dataclass(frozen=True)
class SweepResult:
    config: str
    overrides: dict[str, Any]
    variants: list[Variant]

    def to_dict(self) -> dict[str, Any]:
        """What `cabriola sweep --json` prints."""
        return as_json(self)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write results.json, results.csv, curves.csv, curves.svg and report.html."""
        folder = as_path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / RESULTS, self.to_dict())
        write_atomically(folder / "results.csv", csv_text(list(_final_rows(self.variants))))
        svg = None
        if rows := list(_curve_rows(self.variants)):
            write_atomically(folder / "curves.csv", csv_text(rows))
            write_atomically(folder / "curves.svg", svg := _plot(self.variants))
        summary = f"Every variant has {label(self.overrides)}." if self.overrides else ""
        sections = [(_table(self.variants), svg)]
        write_atomically(folder / "report.html", page(f"Sweep of {self.config}", summary, sections))

    def __str__(self) -> str:
        return _table(self.variants).text()


def label(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={_text(value)}" for key, value in settings.items()) or "base"


def summarise_variant(
    settings: dict[str, Any], deals: int, logs: Mapping[int, tuple[Path, RunLog | None]]
) -> Variant:
    """`logs` has each seed's folder and log, which is `None` if the run diverged.

    `deals` is how many an evaluation plays.
    """
    runs, by_opponent = [], dict[str, list[list[Evaluation]]]()
    for seed, (folder, log) in logs.items():
        curves = log.curves if log else {}
        shares = {name: curve[-1].win_share for name, curve in curves.items()}
        scores = {name: curve[-1].mean_score for name, curve in curves.items()}
        runs.append(Run(seed, folder, log is None, log.seconds if log else None, shares, scores))
        for name, curve in curves.items():
            by_opponent.setdefault(name, []).append(curve)
    means = {name: _mean_curve(curves, deals) for name, curves in by_opponent.items()}
    return Variant(settings, runs, {name: curve[-1] for name, curve in means.items()}, means)


def _mean_curve(curves: list[list[Evaluation]], deals: int) -> list[Point]:
    """Runs with fixed opponents are evaluated at slightly different steps, so all take the first run's."""
    steps = [evaluation.steps for evaluation in curves[0]]
    samples = np.array(
        [[np.interp(steps, curve[:, 0], curve[:, k]) for k in (1, 2)] for curve in map(np.array, curves)]
    )
    samples[..., -1] = [curve[-1][1:] for curve in curves]
    return [_point(at, deals, *samples[..., index].T) for index, at in enumerate(steps)]


def _point(steps: int, deals: int, shares: np.ndarray, scores: np.ndarray) -> Point:
    share, score = float(shares.mean()), float(scores.mean())
    if len(shares) < 2:
        return Point(steps, share, None, score, None)
    share_margin, score_margin = float(margin_of_mean(shares)), float(margin_of_mean(scores))
    # Seeds that agree, as when all win every game, leave the doubt that comes of playing so few deals.
    low, high = win_share_interval(np.broadcast_to(share, min(deals * len(shares), _MANY_DEALS)))
    ci95 = max(0.0, min(low, share - share_margin)), min(1.0, max(high, share + share_margin))
    return Point(steps, share, ci95, score, (score - score_margin, score + score_margin))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _seconds(variant: Variant) -> list[float]:
    return [run.seconds for run in variant.runs if run.seconds is not None]


def _table(variants: Sequence[Variant]) -> Table:
    rows = []
    for variant in variants:
        values, seconds = list(map(_text, variant.settings.values())), _seconds(variant)
        lost = len(variant.runs) - len(seconds)
        seeds = f"{len(seconds)} ({lost} diverged)" if lost else str(len(seconds))
        rows += [
            [
                *values,
                opponent,
                seeds,
                f"{point.win_share:.1%}",
                percent_range(point.ci95),
                f"{point.mean_score:.2f}",
                "{:.2f} to {:.2f}".format(*point.mean_score_ci95) if point.mean_score_ci95 else "-",
                f"{np.mean(seconds):,.0f}",
            ]
            for opponent, point in variant.final.items()
        ] or [[*values, "-", seeds, *"-----"]]
    keys = list(variants[0].settings)
    return Table(
        "Final checkpoints, as means over the seeds",
        [*keys, "against", "seeds", "win share", "95% interval", "mean score", "95% interval", "seconds"],
        rows,
        "Bands and intervals are 95% intervals for the mean over the seeds. Seconds are one run's training.",
        labels=len(keys) + 1,
    )


def _row(variant: Variant, opponent: str | None, point: Point | None) -> dict[str, Any]:
    shares = (point.ci95 if point else None) or (None, None)
    scores = (point.mean_score_ci95 if point else None) or (None, None)
    return {
        **{
            key: value if isinstance(value, int | float) else _text(value)
            for key, value in variant.settings.items()
        },
        "opponent": opponent,
        "seeds": len(_seconds(variant)),
        "steps": point and point.steps,
        "win_share": point and point.win_share,
        "win_share_low": shares[0],
        "win_share_high": shares[1],
        "mean_score": point and point.mean_score,
        "mean_score_low": scores[0],
        "mean_score_high": scores[1],
    }


def _final_rows(variants: Sequence[Variant]) -> Iterator[dict[str, Any]]:
    for variant in variants:
        seconds = _seconds(variant)
        cost = {
            "diverged": len(variant.runs) - len(seconds),
            "seconds": np.mean(seconds) if seconds else None,
        }
        for opponent in variant.final:
            yield _row(variant, opponent, variant.final[opponent]) | cost
        if not variant.final:
            yield _row(variant, None, None) | cost


def _curve_rows(variants: Sequence[Variant]) -> Iterator[dict[str, Any]]:
    for variant in variants:
        for opponent, curve in variant.curves.items():
            yield from (_row(variant, opponent, point) for point in curve)


def _plot(variants: Sequence[Variant]) -> str:
    from cabriola.training.reports.plots import Panel, curves_plot  # matplotlib is slow to load.

    def panel(opponent: str, is_share: bool) -> Panel:
        def column(point: Point) -> list[float]:
            mean, band = (
                (point.win_share, point.ci95) if is_share else (point.mean_score, point.mean_score_ci95)
            )
            return [point.steps, mean, *(band or (mean, mean))]

        curves = {
            label(variant.settings): np.transpose(list(map(column, variant.curves[opponent])))
            for variant in variants
            if opponent in variant.curves
        }
        return Panel(f"{'Win share' if is_share else 'Mean score'} against {opponent}", is_share, curves)

    opponents = dict.fromkeys(name for variant in variants for name in variant.curves)
    labels = [label(variant.settings) for variant in variants]
    return curves_plot(labels, [[panel(name, True), panel(name, False)] for name in opponents])
