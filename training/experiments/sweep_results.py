"""What a sweep returns, with its table and curves. Users' pickles find `Point` and `Run` here too."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from cabriola.storage.text import folder_name
from cabriola.training.evaluation.measures import MEAN_SCORE, measure_columns
from cabriola.training.experiments.variants import Point, Run, Variant
from cabriola.training.reports.columns import Column, IntervalColumn
from cabriola.training.reports.report import Report, Result, agents_note
from cabriola.training.reports.tables import Table

if TYPE_CHECKING:
    from cabriola.training.reports.plots import Plot

_CSV_ORDER = (
    *("opponent", "seeds", "steps", "win_share", "mean_score", "diverged", "seconds"),
    *("format_version", "mean_return"),
)
_INTERVALS = {"win_share": "ci95", "mean_score": "mean_score_ci95", "mean_return": "return_ci95"}
"""The fields of a `Point` that are plotted, each with the field that holds its interval."""


@dataclasses.dataclass(frozen=True)
class SweepResult(Result):
    """What `sweep` returns: the results of each variant of a config."""

    config: str
    overrides: dict[str, Any]
    variants: list[Variant]

    def report(self) -> Report:
        by_returns = any(variant.pays_own_returns for variant in self.variants)
        keys = list(self.variants[0].settings)
        point_columns = [
            Column("steps", shown=False),
            *measure_columns(by_returns),
            MEAN_SCORE,
            IntervalColumn("mean_score", ".2f", value=lambda row: row.mean_score_ci95),
        ]
        has_labels = any(variant.label for variant in self.variants)
        names = [
            *([Column("label")] if has_labels else []),
            *map(_setting_column, keys),
            Column("opponent", heading="against"),
        ]
        columns = [
            *names,
            Column("seeds", "d", text=_seeds_text),
            *(column.only_where(lambda row: row.opponent) for column in point_columns),
        ]
        final_rows, curve_rows, difference_rows = [], [], []
        for variant in self.variants:
            own = [_row(variant, opponent, point) for opponent, point in variant.final.items()]
            final_rows += own or [_row(variant, None, None)]
            for opponent, curve in variant.curves.items():
                curve_rows += [_row(variant, opponent, point) for point in curve]
            difference_rows += [_row(variant, *entry) for entry in (variant.differences or {}).items()]
        order = (*keys, *_CSV_ORDER)
        final = Table(
            f"Final checkpoints, as means over the seeds{agents_note({}, self.saw_hidden_cards)}",
            [*columns, Column("diverged", shown=False), Column("seconds", ",.0f")],
            final_rows,
            "Bands and intervals are 95% intervals for the mean over the seeds. "
            "Seconds are one run's training.",
            figure="curves",
            csv_file="results.csv",
            csv_order=order,
        )
        differences = Table(
            f"Differences from {_name(self.variants[0])}, seed by seed",
            [*names, *point_columns],
            difference_rows,
            "Where an interval holds 0, these seeds do not tell the two variants apart.",
            csv_file="differences.csv",
            shown=bool(difference_rows),
        )
        curves = Table("", columns, curve_rows, csv_file="curves.csv", csv_order=order, shown=False)
        return Report(
            f"Sweep of {self.config}",
            [final, differences, curves],
            lambda: _figures(self.variants, by_returns) if curve_rows else {},
            settings=f"Every variant has {label(self.overrides)}." if self.overrides else "",
        )


def label(settings: Mapping[str, Any]) -> str:
    """The variant with these `settings`, in words."""
    return ", ".join(f"{key}={_text(value)}" for key, value in settings.items()) or "base"


def _name(variant: Variant) -> str:
    return variant.label or label(variant.settings)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _setting_column(key: str) -> Column:
    def value(row: SimpleNamespace) -> Any:
        setting = row.settings[key]
        return setting if isinstance(setting, int | float) else _text(setting)

    return Column(key, heading=key, value=value, text=lambda row: _text(row.settings[key]))


def _seeds_text(row: SimpleNamespace) -> str:
    return f"{row.seeds} ({row.diverged} diverged)" if row.diverged else str(row.seeds)


def _row(variant: Variant, opponent: str | None, point: Point | None) -> SimpleNamespace:
    """A variant whose runs all diverged has no `opponent` and no `point`."""
    fields = vars(point) if point else {}
    return SimpleNamespace(
        label=variant.label, settings=variant.settings, opponent=opponent, **fields, **_cost(variant.runs)
    )


def _cost(runs: Sequence[Run]) -> dict[str, Any]:
    seconds = [run.seconds for run in runs if run.seconds is not None]
    return {
        "seeds": len(seconds),
        "diverged": len(runs) - len(seconds),
        "seconds": np.mean(seconds) if seconds else None,
    }


def _figures(variants: Sequence[Variant], by_returns: bool) -> dict[str, "Plot"]:
    """One figure with all the curves, and each of its panels by itself."""
    from cabriola.training.reports.plots import Panel, curves_plot

    def panel(opponent: str, measure: str) -> Panel:
        def column(point: Point) -> list[float]:
            mean, band = getattr(point, measure), getattr(point, _INTERVALS[measure])
            return [point.steps, mean, *(band or (mean, mean))]

        curves = {
            _name(variant): np.transpose(list(map(column, variant.curves[opponent])))
            for variant in variants
            if opponent in variant.curves
        }
        title = f"{measure.replace('_', ' ').capitalize()} against {opponent}"
        return Panel(title, measure == "win_share", curves)

    measures = ("mean_return", "win_share") if by_returns else ("win_share", "mean_score")
    opponents = dict.fromkeys(name for variant in variants for name in variant.curves)
    labels = list(map(_name, variants))
    figures = {
        "curves": curves_plot(labels, [[panel(name, each) for each in measures] for name in opponents])
    }
    for number, opponent in enumerate(opponents, 1):
        for measure in measures:  # The number keeps apart names that a file's name cannot.
            name = f"curves-{number}-{folder_name(opponent)}-{measure}"
            figures[name] = curves_plot(labels, [[panel(opponent, measure)]])
    return figures
