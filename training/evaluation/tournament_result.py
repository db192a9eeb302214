"""What a tournament returns."""

import dataclasses
import os
import re
from typing import Any

from cabriola.training.evaluation.results import Pairing, Share, Standing
from cabriola.training.evaluation.tournament_tables import TournamentTables
from cabriola.training.reports.report import PAGE, Report, Result, agents_note, from_starts
from cabriola.training.reports.saving import RESULTS

REPORT_FILES = (
    RESULTS,
    "ratings.csv",
    "head_to_head.csv",
    *(f"{name}.{kind}" for name in ("ratings", "head_to_head", "seats") for kind in ("svg", "pdf")),
    PAGE,
)

_SUFFIX = re.compile(r"\.safetensors(?=$|:)")  # Settings may follow it.


@dataclasses.dataclass(frozen=True)
class TournamentResult(Result):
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
    starts: int = 0
    """How many starts the games were played from, or 0 for new deals."""

    def report(self) -> Report:
        names, folder = _short_names([agent.name for agent in self.agents])
        tables = TournamentTables(
            self.agents, self.pairings, self.seats, names, self.anchor, self.pays_own_returns
        )
        endings = ", ".join(f"{count:,} {ending}" for ending, count in self.endings.items())
        options = ", ".join(f"{key}={value}" for key, value in self.options.items())
        summary = (
            f"{self.games:,} games of {self.game}{from_starts(self.starts)} for {len(self.seats)} players, "
            f"on {self.deals:,} {'deal' if self.deals == 1 else 'deals'} from seed {self.seed}: "
            f"{endings}{agents_note(self.shipped, self.saw_hidden_cards)}."
        )
        return Report(
            f"Tournament of {self.game}",
            [
                tables.ratings(),
                tables.head_to_head(),
                tables.pairs(),
                tables.pairs_by_ending(),
                tables.nash() if len(self.seats) == 2 else tables.alone(),
                tables.seats(),
                tables.endings(list(self.endings)),
            ],
            tables.figures,
            headline=tables.headline(),
            summary=f"{summary} The checkpoints are in {folder}." if folder else summary,
            settings=f"Options: {options}.",
        )


def _short_names(names: list[str]) -> tuple[dict[str, str], str]:
    """What people read for each name, and the folder that the checkpoints share, which that leaves out."""
    paths = [name for name in names if _SUFFIX.search(name)]
    head, separator, _ = os.path.commonprefix(paths).rpartition(os.sep)  # noqa: RUF071 - cut at a separator
    whole = {name: name for name in names}
    short = whole | {path: _SUFFIX.sub("", path.removeprefix(head + separator)) for path in paths}
    return (whole, "") if len(paths) < 2 or len(set(short.values())) < len(short) else (short, head)
