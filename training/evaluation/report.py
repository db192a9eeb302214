"""A tournament's result for people and spreadsheets."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cabriola.envs.files.atomic import write_atomically
from cabriola.envs.files.text import printable
from cabriola.envs.jit import Array
from cabriola.training.jobs.output_folder import RESULTS, write_json
from cabriola.training.reports.page import page
from cabriola.training.reports.tables import Table, csv_text, percent_range

if TYPE_CHECKING:
    from cabriola.training.evaluation.results import Pairing, Share, Standing, TournamentResult

_SUFFIX = ".safetensors"


def text(result: TournamentResult) -> str:
    shown, summary = _for_display(result)
    return "\n\n".join([printable(summary), *(table.text() for table in _tables(shown).values())])


def save(result: TournamentResult, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / RESULTS, result.to_dict())
    write_atomically(folder / "ratings.csv", csv_text(list(map(_rating_row, _ranked(result)))))
    write_atomically(folder / "head_to_head.csv", csv_text(list(_pairing_rows(result))))
    shown, summary = _for_display(result)
    plots = _plots(shown)
    sections = [(table, plots.get(name)) for name, table in _tables(shown).items()]
    options = ", ".join(f"{key}={value}" for key, value in result.options.items())
    summary = f"{summary} Options: {options}."
    write_atomically(folder / "report.html", page(f"Tournament of {result.game}", summary, sections))


def _for_display(result: TournamentResult) -> tuple[TournamentResult, str]:
    """The result with checkpoints named from the folder that they share, and a summary that gives it."""
    paths = [agent.name for agent in result.agents if agent.name.endswith(_SUFFIX)]
    head, separator, _ = os.path.commonprefix(paths).rpartition(os.sep)  # noqa: RUF071 - cut at a separator
    names = {agent.name: agent.name for agent in result.agents}
    names |= {path: path.removeprefix(head + separator).removesuffix(_SUFFIX) for path in paths}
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
        f"on {result.deals:,} deals from seed {result.seed}: {endings}."
    )


def _ranked(result: TournamentResult) -> list[Standing]:
    return sorted(result.agents, key=lambda agent: -agent.rating)


def _matrix(result: TournamentResult, alone: bool = False) -> Array:
    """Each agent's win share against each other, by rank."""
    ranks = {agent.name: rank for rank, agent in enumerate(_ranked(result))}
    shares = np.full((len(ranks), len(ranks)), np.nan)
    for pairing in result.pairings:
        first, second = (ranks[name] for name in pairing.agents)
        both = [pairing.win_share, 1 - pairing.win_share]
        if alone and pairing.alone:
            both = [share.win_share for share in pairing.alone]
        shares[first, second], shares[second, first] = both
    return shares


def _tables(result: TournamentResult) -> dict[str, Table]:
    ranked, players = _ranked(result), len(result.seats)
    tables = {
        "ratings": Table(
            f"Ratings, with {result.anchor} at 0",
            ["#", "agent", "rating", "95% interval", "win share", "95% interval", "mean score"],
            [
                [
                    str(rank),
                    agent.name,
                    f"{agent.rating:z.0f}",
                    "-" if agent.name == result.anchor else "{:z.0f} to {:z.0f}".format(*agent.rating_ci95),
                    *_cells(agent),
                    f"{agent.mean_score:.2f}",
                ]
                for rank, agent in enumerate(ranked, 1)
            ],
            "A lead of 400 points means odds of ten to one. Intervals are for the gap to the agent at 0.",
            labels=2,
        ),
        "head_to_head": _grid(
            "Head to head",
            "The row's win share against the column, over all seats. Between equals it is 50%.",
            ranked,
            _matrix(result),
        ),
    }
    if players == 2:
        tables["nash"] = Table(
            "Nash averaging",
            ["agent", "weight", "win share against the mixture"],
            [[agent.name, f"{agent.nash_weight:.1%}", f"{agent.nash_win_share:.1%}"] for agent in ranked],
            "The weights are the mixture that no entrant beats. Several of them mean a cycle or a tie.",
        )
    else:
        tables["alone"] = _grid(
            f"Alone against {players - 1}",
            f"The row in one seat and the column in the others. Between equals it is {1 / players:.1%}.",
            ranked,
            _matrix(result, alone=True),
        )
    tables["seats"] = Table(
        "Seat advantage",
        ["seat", "win share", "95% interval"],
        [[str(seat), *_cells(share)] for seat, share in enumerate(result.seats)],
        f"Seat 0 starts. A fair seat wins {1 / players:.1%}. Uneven pairs pull every seat towards that.",
    )
    if len(result.endings) > 1:
        tables["endings"] = Table(
            "By how the games ended",
            ["ending", "agent", "games", "win share", "95% interval"],
            [
                [ending, agent.name, f"{share.games:,}", *_cells(share)]
                for ending in result.endings
                for agent in ranked
                if (share := agent.by_ending.get(ending))
            ],
            "The same games, split by their ending. The players' moves decide which games end which way.",
            labels=2,
        )
    return tables


def _cells(share: Share | Standing) -> list[str]:
    return [f"{share.win_share:.1%}", percent_range(share.ci95)]


def _grid(title: str, note: str, ranked: list[Standing], shares: Array) -> Table:
    ranks = [str(rank) for rank in range(1, len(ranked) + 1)]
    rows = [
        [rank, agent.name, *("-" if np.isnan(share) else f"{share:.1%}" for share in row)]
        for rank, agent, row in zip(ranks, ranked, shares, strict=True)
    ]
    return Table(title, ["#", "agent", *(f"v {rank}" for rank in ranks)], rows, note, labels=2)


def _plots(result: TournamentResult) -> dict[str, str]:
    # matplotlib is slow to load.
    from cabriola.training.reports.plots import head_to_head_plot, interval_plot

    ranked, seats = _ranked(result), result.seats
    names = [agent.name for agent in ranked]
    return {
        "ratings": interval_plot(
            names,
            [agent.rating for agent in ranked],
            [agent.rating_ci95 for agent in ranked],
            "rating",
            par=0,
        ),
        "head_to_head": head_to_head_plot(names, _matrix(result)),
        "seats": interval_plot(
            [f"seat {seat}" for seat in range(len(seats))],
            [share.win_share for share in seats],
            [share.ci95 for share in seats],
            "win share",
            par=1 / len(seats),
            is_share=True,
        ),
    }


def _rating_row(agent: Standing) -> dict[str, Any]:
    return {
        "agent": agent.name,
        "rating": agent.rating,
        "rating_low": agent.rating_ci95[0],
        "rating_high": agent.rating_ci95[1],
        "games": agent.games,
        "win_share": agent.win_share,
        "win_share_low": agent.ci95[0],
        "win_share_high": agent.ci95[1],
        "mean_score": agent.mean_score,
        "nash_weight": agent.nash_weight,
        "nash_win_share": agent.nash_win_share,
    }


def _pairing_rows(result: TournamentResult) -> Iterator[dict[str, Any]]:
    """Both ways round: a row for all of a pair's games, and one for each way that they ended."""
    for pairing in result.pairings:
        shares: dict[str, Pairing | Share] = {"all": pairing, **pairing.by_ending}
        for side in (0, 1):
            for ending, share in shares.items():
                low, middle, high = sorted(abs(side - value) for value in (share.win_share, *share.ci95))
                yield {
                    "agent": pairing.agents[side],
                    "opponent": pairing.agents[1 - side],
                    "ending": ending,
                    "games": share.games,
                    "win_share": middle,
                    "win_share_low": low,
                    "win_share_high": high,
                }
