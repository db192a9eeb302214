"""A tournament's tables and figures. A column that is added here is printed, on the page and in the CSV."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from cabriola.training.evaluation.intervals import Interval
from cabriola.training.evaluation.measures import MEAN_SCORE, measure_columns, reply_columns
from cabriola.training.evaluation.results import Pairing, Share, Standing
from cabriola.training.reports.columns import RETURN_STYLE, SHARE_STYLE, Column, IntervalColumn, number_range
from cabriola.training.reports.tables import Table

if TYPE_CHECKING:
    from cabriola.training.reports.plots import Plot

_RATINGS_ORDER = (
    *("agent", "rating", "games", "win_share", "mean_score", "nash_weight", "nash_win_share"),
    *("format_version", "mean_return", "nash_return"),
)
_BY_ENDING = ("agent", "opponent", "ending", "games", "win_share")
_PAIRS_ORDER = (
    *_BY_ENDING,
    *("format_version", "mean_return", "rating_difference", "alone_win_share", "alone_mean_return"),
)


class TournamentTables:
    """Makes each table. People read the `short_names`, while CSV has the whole ones."""

    def __init__(
        self,
        agents: Sequence[Standing],
        pairings: Sequence[Pairing],
        seats: Sequence[Share],
        short_names: Mapping[str, str],
        anchor: str,
        by_returns: bool,
    ) -> None:
        self._seats, self._names, self._anchor, self._by_returns = seats, short_names, anchor, by_returns
        self._ranked = sorted(agents, key=lambda agent: -agent.rating)
        self._ranks = {agent.name: rank for rank, agent in enumerate(self._ranked)}
        self._sides = [side for pairing in pairings for side in (pairing, _swapped(pairing))]
        self._ranked_sides = sorted(self._sides, key=self._ranks_of)
        self._objective = "mean return" if by_returns else "win share"
        self._rating_style = RETURN_STYLE if by_returns else "z.0f"

        self._measures = measure_columns(by_returns)
        self._rank = Column("#", value=lambda row: self._ranks[row.name] + 1, saved=False)
        self._agent = Column("agent", value=lambda row: row.name, text=lambda row: short_names[row.name])
        self._pair = [
            Column("agent", value=lambda row: row.agents[0], text=lambda row: short_names[row.agents[0]]),
            Column(
                "opponent", "", "against", lambda row: row.agents[1], lambda row: short_names[row.agents[1]]
            ),
        ]

    def headline(self) -> str:
        """Who is best, and whether the interval of its lead over the next agent excludes 0."""
        top = next(side for side in self._sides if self._ranks_of(side) == (0, 1))
        best, second = (self._names[name] for name in top.agents)
        style, interval = self._rating_style, top.rating_difference_ci95
        unit = "in mean return" if self._by_returns else "rating points"
        lead = (
            f"{top.rating_difference:{style}} {unit}, with a 95% interval of {number_range(interval, style)}"
        )
        if interval[0] > 0:
            return f"{best} is best, and its lead over the next, {second}, is clear: {lead}."
        return f"{best} is rated highest, but its lead over the next, {second}, may be chance: {lead}."

    def ratings(self) -> Table:
        """A row for each agent, from the best down."""
        style = self._rating_style
        columns = [
            self._rank,
            self._agent,
            Column("rating", style),
            IntervalColumn(
                "rating",
                style,
                value=lambda row: row.rating_ci95,
                text=lambda row: "-" if row.name == self._anchor else number_range(row.rating_ci95, style),
            ),
            *self._measures,
            MEAN_SCORE,
            *(
                Column(name, shown=False)
                for name in ("games", "nash_weight", "nash_win_share", "nash_return")
            ),
            *reply_columns(self._ranked),
        ]
        scale = (
            "A rating is the agent's mean return less that of the agent at 0."
            if self._by_returns
            else "A lead of 400 points means odds of ten to one."
        )
        return Table(
            f"Ratings{' by mean return' if self._by_returns else ''}, with {self._names[self._anchor]} at 0",
            columns,
            self._ranked,
            f"{scale} Each interval is for the gap to the agent at 0, "
            "so two that overlap need not mean a tie. To compare two agents, see Every pair.",
            figure="ratings",
            csv_file="ratings.csv",
            csv_order=_RATINGS_ORDER,
        )

    def head_to_head(self) -> Table:
        """A grid of each agent's result against each other."""
        means = {side.agents: side.objective(self._by_returns)[0] for side in self._sides}
        style = RETURN_STYLE if self._by_returns else SHARE_STYLE

        def against(name: str) -> Column:
            return Column(f"v {self._ranks[name] + 1}", style, value=lambda row: means.get((row.name, name)))

        note = f"The row's {self._objective} against the column, over all seats."
        return Table(
            f"Head to head, by {self._objective}",
            [self._rank, self._agent, *map(against, self._ranks)],
            self._ranked,
            note if self._by_returns else f"{note} Between equals it is 50%.",
            figure="head_to_head",
        )

    def pairs(self) -> Table:
        """A row for each pair, from the side of the better agent."""
        style = self._rating_style
        columns = [
            *self._pair,
            *self._measures,
            Column("rating_difference", style, "rating lead"),
            IntervalColumn("rating_difference", style, value=lambda row: row.rating_difference_ci95),
        ]
        return Table(
            "Every pair",
            columns,
            [
                side
                for side in self._ranked_sides
                if self._ranks[side.agents[0]] < self._ranks[side.agents[1]]
            ],
            "What the higher-rated agent got from the pair's own games, "
            "and its lead in rating, from all games.",
        )

    def pairs_by_ending(self) -> Table:
        """`pairs` for CSV: both ways round, with a row for all of a pair's games and one for each ending."""

        def rows() -> Iterator[SimpleNamespace]:
            for side in self._sides:
                yield _row(side, ending="all", is_total=True)
                for ending, share in side.by_ending.items():
                    yield _row(share, agents=side.agents, ending=ending, is_total=False)

        def of_alone(column: Column) -> Column:
            def value(row: Any) -> Any:
                return row.alone and column.value_in(row.alone[0])

            return dataclasses.replace(column, name=f"alone_{column.name}", value=value)

        columns = [
            column if column.name in _BY_ENDING else column.only_where(lambda row: row.is_total)
            for column in (
                *self.pairs().columns,
                Column("ending"),
                Column("games"),
                *map(of_alone, self._measures),
            )
        ]
        return Table(
            "", columns, list(rows()), csv_file="head_to_head.csv", csv_order=_PAIRS_ORDER, shown=False
        )

    def nash(self) -> Table:
        """For two players: the best mixture of the agents, and how each does against it."""
        name, style = ("nash_return", RETURN_STYLE) if self._by_returns else ("nash_win_share", ".1%")
        return Table(
            "Nash averaging",
            [
                self._agent,
                Column("nash_weight", ".1%", "weight"),
                Column(name, style, f"{self._objective} against the mixture"),
            ],
            self._ranked,
            "The weights are the mixture that no entrant beats. Several of them mean a cycle or a tie.",
        )

    def alone(self) -> Table:
        """For more players: each agent by itself against a table of each other."""
        players = len(self._seats)
        return Table(
            f"Alone against {players - 1}",
            [*self._pair, *self._measures],
            [_row(side.alone[0], agents=side.agents) for side in self._ranked_sides if side.alone],
            f"The agent in one seat and its opponent in the others. "
            f"Between equals it wins {1 / players:.1%}.",
        )

    def seats(self) -> Table:
        """A row for each seat."""
        fair = 1 / len(self._seats)
        return Table(
            "Seat advantage",
            [Column("seat"), *self._measures],
            [_row(share, seat=seat) for seat, share in enumerate(self._seats)],
            f"Seat 0 starts. A fair seat wins {fair:.1%}. Uneven pairs pull every seat towards that.",
            figure="seats",
        )

    def endings(self, endings: Sequence[str]) -> Table:
        """A row for each of the `endings` and each agent. It is shown if there are several."""
        return Table(
            "By how the games ended",
            [Column("ending"), self._agent, Column("games", ","), *self._measures],
            [
                _row(share, ending=ending, name=agent.name)
                for ending in endings
                for agent in self._ranked
                if (share := agent.by_ending.get(ending))
            ],
            "The same games, split by their ending. The players' moves decide which games end which way.",
            shown=len(endings) > 1,
        )

    def figures(self) -> dict[str, "Plot"]:
        """Each figure, by its name."""
        from cabriola.training.reports.plots import head_to_head_plot, interval_plot

        names, is_share = [self._names[name] for name in self._ranks], not self._by_returns
        grid = np.full((len(names), len(names), 3), np.nan)
        for side in self._sides:
            grid[self._ranks_of(side)] = np.hstack(side.objective(self._by_returns))
        means, intervals = zip(*(seat.objective(self._by_returns) for seat in self._seats), strict=True)
        seats = [f"seat {seat}" for seat in range(len(means))]
        return {
            "ratings": interval_plot(
                names,
                [agent.rating for agent in self._ranked],
                [agent.rating_ci95 for agent in self._ranked],
                "rating" if is_share else f"mean return, less that of {self._names[self._anchor]}",
                par=0,
            ),
            "head_to_head": head_to_head_plot(names, grid, f"the row's {self._objective}", is_share),
            "seats": interval_plot(seats, means, intervals, self._objective, float(np.mean(means)), is_share),
        }

    def _ranks_of(self, side: Pairing) -> tuple[int, int]:
        return self._ranks[side.agents[0]], self._ranks[side.agents[1]]


def _swapped(pairing: Pairing) -> Pairing:
    """The same games from the second agent's side. Its `by_ending` still has the first one's returns."""
    return Pairing(
        agents=pairing.agents[::-1],
        games=pairing.games,
        win_share=1 - pairing.win_share,
        ci95=_subtracted(pairing.ci95, 1),
        mean_return=pairing.opponent_mean_return,
        return_ci95=pairing.opponent_return_ci95,
        mean_scores=pairing.mean_scores[::-1],
        alone=pairing.alone and pairing.alone[::-1],
        by_ending={
            ending: dataclasses.replace(share, win_share=1 - share.win_share, ci95=_subtracted(share.ci95, 1))
            for ending, share in pairing.by_ending.items()
        },
        opponent_mean_return=pairing.mean_return,
        opponent_return_ci95=pairing.return_ci95,
        rating_difference=0 - pairing.rating_difference,  # A plain minus would give CSV a -0.0.
        rating_difference_ci95=_subtracted(pairing.rating_difference_ci95, 0),
    )


def _subtracted(interval: Interval, total: float) -> Interval:
    return total - interval[1], total - interval[0]


def _row(fields: Any, **more: Any) -> SimpleNamespace:
    return SimpleNamespace(**vars(fields), **more)
