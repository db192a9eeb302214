"""From a tournament's games to its numbers."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cabriola.envs import Game
from cabriola.envs.engine.returns import win_shares
from cabriola.envs.jit import Array
from cabriola.envs.rng import spread_seed
from cabriola.training.evaluation.intervals import Interval, return_bounds
from cabriola.training.evaluation.measures import measure
from cabriola.training.evaluation.nash import nash_mixture
from cabriola.training.evaluation.pairing import lineups
from cabriola.training.evaluation.ratings import rate_by_returns, rate_by_wins
from cabriola.training.evaluation.results import Pairing, Share, Standing
from cabriola.training.evaluation.tournament_result import TournamentResult

_BOOTSTRAP_SEED = 3


class Outcomes(NamedTuple):
    """The axes are the pair, the deal, the lineup and, but for `endings`, the seat."""

    returns: Array
    scores: Array
    endings: Array


class _Payoffs(NamedTuple):
    """What an agent or a seat got from each game. The axes are the pair, the deal and the lineup."""

    wins: Array
    returns: Array
    """The sum of the returns of its seats."""
    seats: Array
    """How many seats it held."""
    endings: Array

    def share(self, bounds: Interval, counted: Array | bool = True) -> Share:
        """The means over the `counted` games, in which a seat's return lies within `bounds`."""
        games, wins, returns, seats = (
            values.sum(axis=(0, 2), where=counted) for values in (np.ones(self.wins.shape), *self[:3])
        )
        games, wins, returns, seats = (by_deal[games > 0] for by_deal in (games, wins, returns, seats))
        return Share(int(games.sum()), **vars(measure(wins, returns, bounds, games, seats)))

    def by_ending(self, bounds: Interval) -> dict[str, Share]:
        return {each: self.share(bounds, self.endings == each) for each in np.unique(self.endings).tolist()}


def summarise(
    game: Game,
    names: list[str],
    outcomes: Outcomes,
    anchor: str,
    seed: int,
    originals: list[int] | None = None,
) -> TournamentResult:
    """The result of a tournament of `game` between the agents called `names`, from its `outcomes`.

    `anchor` is the name of the agent rated 0, and `seed` fixes the bootstrap. Agents with the same number in
    `originals` are copies of one.
    """
    players, bounds, endings = game.num_players(), return_bounds(game), outcomes.endings
    pairs = np.array(list(itertools.combinations(range(len(names)), 2)))
    shares = win_shares(outcomes.returns)
    # From here on, the last axis is the side: the pair's first or second agent.
    seated = np.eye(2)[lineups(players)]
    wins = np.einsum("pdls,lsa->pdla", shares, seated).clip(0, 1)
    returns = np.einsum("pdls,lsa->pdla", outcomes.returns, seated)
    seats = np.broadcast_to(seated.sum(axis=1), wins.shape)
    mean_scores = np.einsum("pdls,lsa->pa", outcomes.scores, seated) / seats.sum(axis=(1, 2))

    def payoffs(some_pairs: Array | list[int], sides: Array | list[int]) -> _Payoffs:
        own = (some_pairs, slice(None), slice(None), sides)
        return _Payoffs(wins[own], returns[own], seats[own], endings[some_pairs])

    by_agent = [payoffs(*np.nonzero(pairs == index)) for index in range(len(names))]
    if game.pays_own_returns:
        deal_returns = [own.returns.sum(axis=(0, 2)) / own.seats.sum(axis=(0, 2)) for own in by_agent]
        ratings = rate_by_returns(np.array(deal_returns), bounds)
    else:
        rng = np.random.default_rng(spread_seed(seed, 1, _BOOTSTRAP_SEED))
        ratings = rate_by_wins(wins[..., 0].mean(axis=2), len(names), rng)
    nash = (
        _nash_averages(game, wins, returns, originals or range(len(names)))
        if players == 2
        else [(None, None, None)] * len(names)
    )

    def standing(index: int) -> Standing:
        gap = index, names.index(anchor)
        return Standing(
            name=names[index],
            rating=float(ratings.differences[gap]),
            rating_ci95=tuple(ratings.intervals[gap].tolist()),
            mean_score=float(mean_scores[pairs == index].mean()),
            nash_weight=nash[index][0],
            nash_win_share=nash[index][1],
            nash_return=nash[index][2],
            by_ending=by_agent[index].by_ending(bounds),
            **vars(by_agent[index].share(bounds)),
        )

    def pairing(index: int) -> Pairing:
        first, second, gap = payoffs([index], [0]), payoffs([index], [1]), tuple(pairs[index])
        opponent = second.share(bounds)
        return Pairing(
            agents=(names[gap[0]], names[gap[1]]),
            mean_scores=tuple(mean_scores[index].tolist()),
            alone=None
            if players == 2
            else (first.share(bounds, first.seats == 1), second.share(bounds, second.seats == 1)),
            by_ending=first.by_ending(bounds),
            opponent_mean_return=opponent.mean_return,
            opponent_return_ci95=opponent.return_ci95,
            rating_difference=float(ratings.differences[gap]),
            rating_difference_ci95=tuple(ratings.intervals[gap].tolist()),
            **vars(first.share(bounds)),
        )

    def seat_share(seat: int) -> Share:
        own = _Payoffs(shares[..., seat], outcomes.returns[..., seat], np.ones(endings.shape), endings)
        return own.share(bounds)

    kinds, counts = np.unique(endings, return_counts=True)
    return TournamentResult(
        game=game.name,
        options=game.get_parameters(),
        games=endings.size,
        deals=endings.shape[1],
        seed=seed,
        anchor=anchor,
        agents=[standing(index) for index in range(len(names))],
        pairings=[pairing(index) for index in range(len(pairs))],
        seats=[seat_share(seat) for seat in range(players)],
        endings=dict(zip(kinds.tolist(), counts.tolist(), strict=True)),
        pays_own_returns=game.pays_own_returns,
    )


def _nash_averages(
    game: Game, wins: Array, returns: Array, originals: Sequence[int]
) -> list[tuple[float | None, ...]]:
    """Each agent's weight in the equilibrium, and its win share and return against it."""
    agents = len(originals)

    def antisymmetric(by_pair: Array) -> Array:
        upper = np.zeros((agents, agents))
        upper[np.triu_indices(agents, 1)] = by_pair
        return upper - upper.T

    share_leads = antisymmetric(wins[..., 0].mean(axis=(1, 2)) - 0.5)
    return_leads = antisymmetric((returns[..., 0] - returns[..., 1]).mean(axis=(1, 2)) / 2)
    scale = np.abs(return_leads).max() or 1  # The solvers' tolerances are for numbers near 1.
    mixture = nash_mixture(return_leads / scale if game.pays_own_returns else share_leads, originals)
    columns = np.column_stack([mixture, 0.5 + share_leads @ mixture, return_leads @ mixture])
    return list(map(tuple, columns.round(6).tolist()))
