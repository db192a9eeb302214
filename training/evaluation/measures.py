"""The four measures that every result gives: how they are worked out, and their columns."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from cabriola.envs.jit import Array
from cabriola.training.evaluation.intervals import Interval, mean_interval, win_share_interval
from cabriola.training.reports.columns import RETURN_STYLE, SHARE_STYLE, Column, IntervalColumn

MEAN_SCORE = Column("mean_score", ".2f")
_REPLY_COLUMNS = (
    Column("random_moves", SHARE_STYLE, value=lambda row: row.replies.random_moves / row.replies.moves),
    Column(
        "readable_replies", SHARE_STYLE, value=lambda row: row.replies.readable_replies / row.replies.replies
    ),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Measures:
    """A win share and a mean return, each with its 95% interval. A result's rows inherit them."""

    win_share: float
    ci95: Interval
    mean_return: float
    return_ci95: Interval

    def measures(self) -> dict[str, Any]:
        """The measures alone, by name, to make another row with."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(Measures)}

    def objective(self, by_returns: bool) -> tuple[float, Interval]:
        """The measure that the game is played for, with its interval."""
        return (self.mean_return, self.return_ci95) if by_returns else (self.win_share, self.ci95)


def measure(
    wins: Array, returns: Array, bounds: Interval, games: Array | None = None, seats: Array | None = None
) -> Measures:
    """The measures of an agent, from its total `wins` and `returns` in each deal.

    `games` and `seats` say how many it played and held in each deal, by default one. A seat's return lies
    within `bounds`.
    """
    games, seats = (np.ones(len(wins)) if counts is None else counts for counts in (games, seats))
    return Measures(
        win_share=float(np.average(wins / games, weights=games)),
        ci95=win_share_interval(wins / games, games),
        mean_return=float(returns.sum() / seats.sum()),
        return_ci95=mean_interval(returns / seats, bounds, seats),
    )


def measure_columns(by_returns: bool) -> list[Column]:
    """The columns for rows that have the measures. With `by_returns`, the mean return comes first."""
    shares = [
        Column("win_share", SHARE_STYLE),
        IntervalColumn("win_share", SHARE_STYLE, value=lambda row: row.ci95),
    ]
    returns = [
        Column("mean_return", RETURN_STYLE),
        IntervalColumn("mean_return", RETURN_STYLE, value=lambda row: row.return_ci95),
    ]
    return returns + shares if by_returns else shares + returns


def reply_columns(agents: Sequence[Any]) -> list[Column]:
    """How well the replies could be read, if any of `agents` gave some."""

    def has_replied(agent: Any) -> bool:
        return agent.replies is not None and agent.replies.moves > 0

    return [column.only_where(has_replied) for column in _REPLY_COLUMNS if any(map(has_replied, agents))]
