"""What a match returns."""

import dataclasses
from typing import Any

from cabriola.agents.text_agent import ReplyCounts
from cabriola.training.evaluation.measures import MEAN_SCORE, Measures, measure_columns, reply_columns
from cabriola.training.reports.columns import Column
from cabriola.training.reports.report import Report, Result, agents_note, from_starts
from cabriola.training.reports.tables import Table


@dataclasses.dataclass(frozen=True)
class AgentResult(Measures):
    """One agent's results in a match."""

    name: str
    mean_score: float
    replies: ReplyCounts | None = None
    """How well its replies could be read, if it is or holds a `TextAgent`."""


@dataclasses.dataclass(frozen=True)
class Difference(Measures):
    """The first agent's results less the second's, on the same deals."""

    agents: tuple[str, str]


@dataclasses.dataclass(frozen=True)
class MatchResult(Result):
    """What `evaluate` returns: each agent's results in a match, and the differences between agents."""

    game: str
    options: dict[str, Any]
    games: int
    seed: int
    agents: list[AgentResult]
    endings: dict[str, int]
    """How many games ended in each way."""
    differences: list[Difference]
    """One for each pair of `itertools.combinations(agents, 2)`."""
    pays_own_returns: bool
    starts: int = 0
    """How many starts the games were played from, or 0 for new deals."""

    def report(self) -> Report:
        endings = ", ".join(f"{count:,} {ending}" for ending, count in self.endings.items())
        measures = measure_columns(self.pays_own_returns)
        agents = Table(
            f"{self.games:,} games of {self.game}{from_starts(self.starts)}: {endings}"
            + agents_note(self.shipped, self.saw_hidden_cards),
            [
                Column("agent", value=lambda row: str(row.name)),
                *measures,
                MEAN_SCORE,
                *reply_columns(self.agents),
            ],
            self.agents,
            csv_file="agents.csv",
        )
        differences = Table(
            "Differences, on the same deals",
            [
                Column("agent", value=lambda row: str(row.agents[0])),
                Column("minus", value=lambda row: str(row.agents[1])),
                *measures,
            ],
            self.differences,
            csv_file="differences.csv",
        )
        return Report(f"Match of {self.game}", [agents, differences])
