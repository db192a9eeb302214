"""From the logs of a sweep's runs to the means of each variant. A seed is one sample."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.storage import legacy
from cabriola.training.evaluation.intervals import (
    SHARE_BOUNDS,
    Interval,
    margin_of_mean,
    mean_interval,
    return_bounds,
)
from cabriola.training.evaluation.measures import Measures
from cabriola.training.run.curves import Evaluation, RunLog

_MANY_DEALS = 100_000


@dataclasses.dataclass(frozen=True)
class Point(Measures):
    """Means over the seeds. With one seed, every interval is `None`."""

    steps: int
    mean_score: float
    mean_score_ci95: Interval | None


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
    label: str | None = None
    differences: dict[str, Point] | None = None
    """By opponent, its final results less the first variant's. The first has `None`."""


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
    means = {name: _mean_curve(curves, game, games) for name, curves in by_opponent.items()}
    return Variant(
        settings, runs, {name: curve[-1] for name, curve in means.items()}, means, game.pays_own_returns
    )


def with_differences(variant: Variant, first: Variant, game: Game, games: int) -> Variant:
    """`variant` with its differences from `first`, seed by seed, since a seed's runs meet the same deals."""
    differences, width = {}, float(np.ptp(return_bounds(game)))
    for name, final in variant.final.items():
        gaps = [
            np.subtract(_final_results(own, name), _final_results(other, name))
            for own, other in zip(variant.runs, first.runs, strict=True)
            if name in own.win_shares and name in other.win_shares
        ]
        if gaps:
            differences[name] = _point(final.steps, np.transpose(gaps), game, games, (-1, 1), (-width, width))
    return dataclasses.replace(variant, differences=differences)


def _final_results(run: Run, opponent: str) -> list[float]:
    return [run.win_shares[opponent], run.mean_scores[opponent], run.mean_returns[opponent]]


def _as_array(curve: list[Evaluation], game: Game, folder: Path) -> Array:
    """A row for each evaluation: the steps, the win share, the mean score and the mean return."""

    def mean_return(evaluation: Evaluation) -> float:
        if evaluation.mean_return is not None:
            return evaluation.mean_return
        if game.pays_own_returns:
            raise ValueError(f"the log in {folder} lacks its mean returns; move it away to train it again")
        return legacy.return_of_share(evaluation.win_share, game.num_players())

    return np.array([(each.steps, each.win_share, each.mean_score, mean_return(each)) for each in curve])


def _mean_curve(curves: list[Array], game: Game, games: int) -> list[Point]:
    """Runs with fixed opponents are evaluated at slightly different steps, so all take the first run's."""
    steps = curves[0][:, 0]
    samples = np.array(
        [[np.interp(steps, curve[:, 0], column) for column in curve.T[1:]] for curve in curves]
    )
    samples[..., -1] = [curve[-1, 1:] for curve in curves]
    return [
        _point(at, results, game, games, SHARE_BOUNDS, return_bounds(game))
        for at, results in zip(steps, samples.T, strict=True)
    ]


def _point(
    steps: float, results: Array, game: Game, games: int, shares_within: Interval, returns_within: Interval
) -> Point:
    """`results` has the seeds' win shares, mean scores and mean returns, in three rows."""
    (shares, scores, returns), deals = results, -(-games // game.num_players())
    measures: dict[str, Any] = {}
    measures["win_share"], measures["ci95"] = _mean_over_seeds(shares, deals, shares_within)
    measures["mean_return"], measures["return_ci95"] = _mean_over_seeds(returns, deals, returns_within)
    return Point(int(steps), *_mean_over_seeds(scores, deals, None), **measures)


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
