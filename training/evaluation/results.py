"""What a tournament returns."""

import dataclasses
import os
from typing import Any

from cabriola.envs.files.folders import as_path
from cabriola.training.evaluation import report
from cabriola.training.evaluation.intervals import Interval
from cabriola.training.reports.tables import as_json


@dataclasses.dataclass(frozen=True)
class Share:
    """A win share over some of the games."""

    games: int
    win_share: float
    ci95: Interval


@dataclasses.dataclass(frozen=True)
class Standing:
    name: str
    rating: float
    rating_ci95: Interval
    games: int
    win_share: float
    """Its mean over all opponents. Between equals it is 0.5, for any number of players."""
    ci95: Interval
    mean_score: float
    nash_weight: float | None
    """Its part in the best mixture of the entrants. `None` for more than two players."""
    nash_win_share: float | None
    """Its win share against that mixture."""
    by_ending: dict[str, Share]


@dataclasses.dataclass(frozen=True)
class Pairing:
    """The games between two agents. Win shares are the first agent's."""

    agents: tuple[str, str]
    games: int
    win_share: float
    ci95: Interval
    mean_scores: tuple[float, float]
    alone: tuple[Share, Share] | None
    """What each of the two won alone against a table of the other. `None` for two players."""
    by_ending: dict[str, Share]


@dataclasses.dataclass(frozen=True)
class TournamentResult:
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

    def to_dict(self) -> dict[str, Any]:
        """What `cabriola tournament --json` prints."""
        return as_json(self)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write results.json, ratings.csv, head_to_head.csv and report.html."""
        report.save(self, as_path(folder))

    def __str__(self) -> str:
        return report.text(self)
