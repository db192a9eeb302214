"""The rows of a tournament's result: for an agent, a pair of agents and a part of the games."""

import dataclasses

from cabriola.agents.text_agent import ReplyCounts
from cabriola.training.evaluation.intervals import Interval
from cabriola.training.evaluation.measures import Measures


@dataclasses.dataclass(frozen=True)
class Share(Measures):
    """What an agent or a seat won in some of the games."""

    games: int


@dataclasses.dataclass(frozen=True)
class Standing(Measures):
    """An agent's results over all its opponents. Between equals it wins 0.5, for any number of players."""

    name: str
    rating: float
    """On the Elo scale, or in a game that pays its own returns, its mean return less the anchor's."""
    rating_ci95: Interval
    games: int
    mean_score: float
    nash_weight: float | None
    """Its part in the best mixture of the entrants. `None` for more than two players."""
    nash_win_share: float | None
    """Its win share against that mixture."""
    by_ending: dict[str, Share]
    nash_return: float | None
    """Half its lead in return over the mixture, which in a zero-sum game is its mean return."""
    replies: ReplyCounts | None = None
    """How well its replies could be read, if it is or holds a `TextAgent`."""


@dataclasses.dataclass(frozen=True)
class Pairing(Measures):
    """The games between two agents. The measures are the first agent's."""

    agents: tuple[str, str]
    games: int
    mean_scores: tuple[float, float]
    alone: tuple[Share, Share] | None
    """What each of the two won alone against a table of the other. `None` for two players."""
    by_ending: dict[str, Share]
    opponent_mean_return: float
    opponent_return_ci95: Interval
    rating_difference: float
    """The first agent's rating less the second's. Ratings come from the games against all opponents."""
    rating_difference_ci95: Interval
