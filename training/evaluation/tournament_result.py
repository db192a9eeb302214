"""What a tournament returns: its tables, CSV files and figures."""

import dataclasses
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from cabriola.envs.jit import Array
from cabriola.storage.folders import as_path
from cabriola.storage.formats import json_text
from cabriola.storage.text import printable
from cabriola.training.evaluation.intervals import Interval
from cabriola.training.evaluation.results import Pairing, Share, Standing
from cabriola.training.reports.page import page
from cabriola.training.reports.saving import RESULTS, save_reports
from cabriola.training.reports.tables import (
    CSV_VERSION,
    RETURN_STYLE,
    SHARE_STYLE,
    Table,
    agents_note,
    as_json,
    csv_text,
    interval_columns,
    measure_cells,
    measure_header,
    number_range,
)

if TYPE_CHECKING:
    from cabriola.training.reports.plots import Plot

REPORT_FILES = (
    RESULTS,
    "ratings.csv",
    "head_to_head.csv",
    *(f"{name}.{kind}" for name in ("ratings", "head_to_head", "seats") for kind in ("svg", "pdf")),
    "report.html",
)

_SUFFIX = re.compile(r"\.safetensors(?=$|:)")  # Settings may follow it.


@dataclasses.dataclass(frozen=True)
class TournamentResult:
    """What `tournament` returns: the agents' ratings, and their results against each other."""

    game: str
    options: dict[str, Any]
    games: int
    deals: int
    seed: int
    anchor: str
    agents: list[Standing]
    """In the order given."""
    pairings: list[Pairing]
    seats: list[Share]
    endings: dict[str, int]
    pays_own_returns: bool
    shipped: dict[str, str] = dataclasses.field(default_factory=dict)
    """By name, the generation behind each agent that uses a shipped checkpoint."""
    saw_hidden_cards: list[str] = dataclasses.field(default_factory=list)
    """The agents that were given the true cards."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values: what `cabriola tournament --json` prints."""
        return as_json(self)

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write results.json, the CSV files, each figure as SVG and PDF, and report.html to `folder`.

        Without `force`, it replaces no file that holds anything else.
        """
        save_reports(as_path(folder), self.reports(), force)

    def reports(self) -> dict[str, bytes | str]:
        """The content of each file that `save` writes, by its name."""
        shown, summary = _for_display(self)
        plots = _plots(shown)
        sections = [
            (table, plots[name].svg if name in plots else None) for name, table in _tables(shown).items()
        ]
        options = ", ".join(f"{key}={value}" for key, value in self.options.items())
        return {
            RESULTS: json_text(self.to_dict()),
            "ratings.csv": csv_text(list(map(_rating_row, _ranked(self)))),
            "head_to_head.csv": csv_text(list(_pairing_rows(self))),
            **{file: content for name, plot in plots.items() for file, content in plot.files(name).items()},
            "report.html": page(f"Tournament of {self.game}", f"{summary} Options: {options}.", sections),
        }

    def __str__(self) -> str:
        shown, summary = _for_display(self)
        return "\n\n".join([printable(summary), *(table.text() for table in _tables(shown).values())])


@dataclasses.dataclass(frozen=True)
class _Side:
    """A pairing from the side of one of its agents."""

    agent: str
    opponent: str
    overall: Share
    alone: Share | None
    rating_difference: float
    rating_difference_ci95: Interval


def _sides(pairing: Pairing) -> tuple[_Side, _Side]:
    first, second = pairing.agents
    games, share, alone = pairing.games, pairing.win_share, pairing.alone or (None, None)
    own = Share(games, share, pairing.ci95, pairing.mean_return, pairing.return_ci95)
    other = Share(
        games,
        1 - share,
        _subtracted(pairing.ci95, 1),
        pairing.opponent_mean_return,
        pairing.opponent_return_ci95,
    )
    lead, interval = pairing.rating_difference, pairing.rating_difference_ci95
    return (
        _Side(first, second, own, alone[0], lead, interval),
        _Side(second, first, other, alone[1], 0 - lead, _subtracted(interval, 0)),
    )


def _subtracted(interval: Interval, total: float) -> Interval:
    return total - interval[1], total - interval[0]


def _for_display(result: TournamentResult) -> tuple[TournamentResult, str]:
    """The result with checkpoints named from the folder that they share, and a summary that gives it."""
    paths = [agent.name for agent in result.agents if _SUFFIX.search(agent.name)]
    head, separator, _ = os.path.commonprefix(paths).rpartition(os.sep)  # noqa: RUF071 - cut at a separator
    names = {agent.name: agent.name for agent in result.agents}
    names |= {path: _SUFFIX.sub("", path.removeprefix(head + separator)) for path in paths}
    if len(paths) < 2 or len(set(names.values())) < len(names):
        return result, _summary(result)
    shown = dataclasses.replace(
        result,
        anchor=names[result.anchor],
        agents=[dataclasses.replace(agent, name=names[agent.name]) for agent in result.agents],
        pairings=[
            dataclasses.replace(each, agents=(names[each.agents[0]], names[each.agents[1]]))
            for each in result.pairings
        ],
    )
    return shown, _summary(result) + (f" The checkpoints are in {head}." if head else "")


def _summary(result: TournamentResult) -> str:
    endings = ", ".join(f"{count:,} {ending}" for ending, count in result.endings.items())
    return (
        f"{result.games:,} games of {result.game} for {len(result.seats)} players, "
        f"on {result.deals:,} deals from seed {result.seed}: {endings}{agents_note(result)}."
    )


def _ranked(result: TournamentResult) -> list[Standing]:
    return sorted(result.agents, key=lambda agent: -agent.rating)


def _ranked_sides(result: TournamentResult) -> dict[tuple[int, int], _Side]:
    """Every ordered pair by the two agents' ranks, which count from 0."""
    ranks = {agent.name: rank for rank, agent in enumerate(_ranked(result))}
    sides = (side for pairing in result.pairings for side in _sides(pairing))
    return dict(sorted(((ranks[side.agent], ranks[side.opponent]), side) for side in sides))


def _deciding(result: TournamentResult, share: Share) -> tuple[float, Interval]:
    """The measure that the game is played for, with its interval."""
    if result.pays_own_returns:
        return share.mean_return, share.return_ci95
    return share.win_share, share.ci95


def _measure_name(result: TournamentResult) -> str:
    return "mean return" if result.pays_own_returns else "win share"


def _matrix(result: TournamentResult) -> Array:
    """Each agent's result against each other, by rank. The last axis has the mean and its interval."""
    matrix = np.full((len(result.agents), len(result.agents), 3), np.nan)
    for ranks, side in _ranked_sides(result).items():
        matrix[ranks] = np.hstack(_deciding(result, side.overall))
    return matrix


def _tables(result: TournamentResult) -> dict[str, Table]:
    two_players = len(result.seats) == 2
    tables = {
        "ratings": _ratings_table(result),
        "head_to_head": _head_to_head_table(result),
        "pairs": _pairs_table(result),
        **({"nash": _nash_table(result)} if two_players else {"alone": _alone_table(result)}),
        "seats": _seats_table(result),
    }
    return tables | ({"endings": _endings_table(result)} if len(result.endings) > 1 else {})


def _rating_cells(result: TournamentResult, rating: float, interval: Interval | None) -> list[str]:
    style = RETURN_STYLE if result.pays_own_returns else "z.0f"
    return [f"{rating:{style}}", number_range(interval, style)]


def _ratings_table(result: TournamentResult) -> Table:
    scale = (
        "A rating is the agent's mean return less that of the agent at 0."
        if result.pays_own_returns
        else "A lead of 400 points means odds of ten to one."
    )
    return Table(
        f"Ratings{' by mean return' if result.pays_own_returns else ''}, with {result.anchor} at 0",
        ["#", "agent", "rating", "95% interval", *measure_header(result.pays_own_returns), "mean score"],
        [
            [
                str(rank),
                agent.name,
                *_rating_cells(
                    result, agent.rating, None if agent.name == result.anchor else agent.rating_ci95
                ),
                *measure_cells(agent, result.pays_own_returns),
                f"{agent.mean_score:.2f}",
            ]
            for rank, agent in enumerate(_ranked(result), 1)
        ],
        f"{scale} Its interval is for the gap to that agent.",
        labels=2,
    )


def _head_to_head_table(result: TournamentResult) -> Table:
    ranked, style = _ranked(result), RETURN_STYLE if result.pays_own_returns else SHARE_STYLE
    ranks = [str(rank) for rank in range(1, len(ranked) + 1)]
    rows = [
        [rank, agent.name, *("-" if np.isnan(mean) else f"{mean:{style}}" for mean in row)]
        for rank, agent, row in zip(ranks, ranked, _matrix(result)[..., 0], strict=True)
    ]
    note = f"The row's {_measure_name(result)} against the column, over all seats."
    return Table(
        f"Head to head, by {_measure_name(result)}",
        ["#", "agent", *(f"v {rank}" for rank in ranks)],
        rows,
        note if result.pays_own_returns else f"{note} Between equals it is 50%.",
        labels=2,
    )


def _pairs_table(result: TournamentResult) -> Table:
    return Table(
        "Every pair",
        ["agent", "against", *measure_header(result.pays_own_returns), "rating lead", "95% interval"],
        [
            [
                side.agent,
                side.opponent,
                *measure_cells(side.overall, result.pays_own_returns),
                *_rating_cells(result, side.rating_difference, side.rating_difference_ci95),
            ]
            for (rank, other_rank), side in _ranked_sides(result).items()
            if rank < other_rank
        ],
        "What the higher-rated agent got from the pair's own games, and its lead in rating, from all games.",
        labels=2,
    )


def _nash_table(result: TournamentResult) -> Table:
    rows = [
        [
            agent.name,
            f"{agent.nash_weight:.1%}",
            f"{agent.nash_return:{RETURN_STYLE}}"
            if result.pays_own_returns
            else f"{agent.nash_win_share:.1%}",
        ]
        for agent in _ranked(result)
    ]
    return Table(
        "Nash averaging",
        ["agent", "weight", f"{_measure_name(result)} against the mixture"],
        rows,
        "The weights are the mixture that no entrant beats. Several of them mean a cycle or a tie.",
    )


def _alone_table(result: TournamentResult) -> Table:
    players = len(result.seats)
    return Table(
        f"Alone against {players - 1}",
        ["agent", "against", *measure_header(result.pays_own_returns)],
        [
            [side.agent, side.opponent, *measure_cells(side.alone, result.pays_own_returns)]
            for side in _ranked_sides(result).values()
        ],
        f"The agent in one seat and its opponent in the others. Between equals it wins {1 / players:.1%}.",
        labels=2,
    )


def _seats_table(result: TournamentResult) -> Table:
    fair = 1 / len(result.seats)
    return Table(
        "Seat advantage",
        ["seat", *measure_header(result.pays_own_returns)],
        [
            [str(seat), *measure_cells(share, result.pays_own_returns)]
            for seat, share in enumerate(result.seats)
        ],
        f"Seat 0 starts. A fair seat wins {fair:.1%}. Uneven pairs pull every seat towards that.",
    )


def _endings_table(result: TournamentResult) -> Table:
    return Table(
        "By how the games ended",
        ["ending", "agent", "games", *measure_header(result.pays_own_returns)],
        [
            [ending, agent.name, f"{share.games:,}", *measure_cells(share, result.pays_own_returns)]
            for ending in result.endings
            for agent in _ranked(result)
            if (share := agent.by_ending.get(ending))
        ],
        "The same games, split by their ending. The players' moves decide which games end which way.",
        labels=2,
    )


def _plots(result: TournamentResult) -> dict[str, "Plot"]:
    """Each figure, by the name of its table."""
    from cabriola.training.reports.plots import (
        head_to_head_plot,
        interval_plot,
    )  # matplotlib is slow to load.

    ranked, measure, is_share = _ranked(result), _measure_name(result), not result.pays_own_returns
    names = [agent.name for agent in ranked]
    seat_means, seat_intervals = zip(*(_deciding(result, seat) for seat in result.seats), strict=True)
    return {
        "ratings": interval_plot(
            names,
            [agent.rating for agent in ranked],
            [agent.rating_ci95 for agent in ranked],
            "rating" if is_share else f"mean return, less that of {result.anchor}",
            par=0,
        ),
        "head_to_head": head_to_head_plot(names, _matrix(result), f"the row's {measure}", is_share),
        "seats": interval_plot(
            [f"seat {seat}" for seat in range(len(result.seats))],
            seat_means,
            seat_intervals,
            measure,
            par=float(np.mean(seat_means)),
            is_share=is_share,
        ),
    }


def _rating_row(agent: Standing) -> dict[str, Any]:
    return {
        "agent": agent.name,
        "rating": agent.rating,
        **interval_columns("rating", agent.rating_ci95),
        "games": agent.games,
        "win_share": agent.win_share,
        **interval_columns("win_share", agent.ci95),
        "mean_score": agent.mean_score,
        "nash_weight": agent.nash_weight,
        "nash_win_share": agent.nash_win_share,
        **CSV_VERSION,
        "mean_return": agent.mean_return,
        **interval_columns("mean_return", agent.return_ci95),
        "nash_return": agent.nash_return,
    }


def _pairing_rows(result: TournamentResult) -> Iterator[dict[str, Any]]:
    """Both ways round: a row for all of a pair's games, and one with the win share for each ending."""
    for pairing in result.pairings:
        for is_second, side in enumerate(_sides(pairing)):
            yield _pairing_row(
                side, "all", side.overall.games, side.overall.win_share, side.overall.ci95
            ) | _overall_columns(side)
            for ending, share in pairing.by_ending.items():
                won, interval = share.win_share, share.ci95
                if is_second:
                    won, interval = 1 - won, _subtracted(interval, 1)
                yield _pairing_row(side, ending, share.games, won, interval) | dict.fromkeys(
                    _overall_columns(side)
                )


def _pairing_row(side: _Side, ending: str, games: int, win_share: float, ci95: Interval) -> dict[str, Any]:
    return {
        "agent": side.agent,
        "opponent": side.opponent,
        "ending": ending,
        "games": games,
        "win_share": win_share,
        **interval_columns("win_share", ci95),
        **CSV_VERSION,
    }


def _overall_columns(side: _Side) -> dict[str, Any]:
    alone = side.alone
    return {
        "mean_return": side.overall.mean_return,
        **interval_columns("mean_return", side.overall.return_ci95),
        "rating_difference": side.rating_difference,
        **interval_columns("rating_difference", side.rating_difference_ci95),
        "alone_win_share": alone and alone.win_share,
        **interval_columns("alone_win_share", alone.ci95 if alone else None),
        "alone_mean_return": alone and alone.mean_return,
        **interval_columns("alone_mean_return", alone.return_ci95 if alone else None),
    }
