"""One number for the strength of each agent, with an interval for the difference between any two."""

import itertools
from typing import NamedTuple

import numpy as np

from cabriola.envs.jit import Array
from cabriola.training.evaluation.intervals import TAILS, Interval, difference_interval

ELO_SCALE = 400 / np.log(10)

_TOLERANCE = 1e-4
_MAX_ITERATIONS = 10_000


class Ratings(NamedTuple):
    """`differences[i, j]` is agent i's rating less agent j's, and `intervals[i, j]` its 95% interval."""

    differences: Array
    intervals: Array


def rate_by_wins(deal_shares: Array, agents: int, rng: np.random.Generator, draws: int = 1000) -> Ratings:
    """Bradley-Terry ratings of `agents` agents on the Elo scale, with `draws` bootstrap draws from `rng`.

    `deal_shares` has a row for each pair of `itertools.combinations` and a column for each deal: the win
    share of the pair's first agent. The prior is one drawn deal for each agent, spread over its opponents.
    The bootstrap is the Bayesian one, which reweights whole deals and the prior with them. Resampling
    would give 200 wins of 200 an interval of no width.
    """
    firsts, seconds = np.triu_indices(agents, 1)
    deals, prior = deal_shares.shape[1], 0.5 / (agents - 1)

    def count_wins(weights: Array, prior_wins: Array) -> Array:
        wins = prior_wins * (1 - np.eye(agents))
        won = deal_shares @ weights
        wins[firsts, seconds] += won
        wins[seconds, firsts] += np.maximum(weights.sum() - won, 0)
        return wins

    observed = count_wins(np.ones(deals), np.full((agents, agents), prior))
    (strengths,) = _fit_bradley_terry(observed[None], np.zeros(agents))
    drawn = [
        count_wins(rng.exponential(size=(deals,)), rng.gamma(prior, size=(agents, agents)))
        for _ in range(draws)
    ]
    redrawn = _fit_bradley_terry(np.array(drawn), strengths)
    intervals = np.moveaxis(np.quantile(_differences(redrawn), TAILS, axis=0), 0, -1)
    return Ratings(ELO_SCALE * _differences(strengths), ELO_SCALE * intervals)


def rate_by_returns(deal_returns: Array, bounds: Interval) -> Ratings:
    """Mean returns as ratings, for a game that pays its own.

    `deal_returns` has a row for each agent and a column for each deal: its mean return over all opponents,
    which lies within `bounds`.
    """
    intervals = np.zeros((len(deal_returns), len(deal_returns), 2))
    for first, second in itertools.permutations(range(len(deal_returns)), 2):
        intervals[first, second] = difference_interval(deal_returns[first], deal_returns[second], bounds)
    return Ratings(_differences(deal_returns.mean(axis=1)), intervals)


def _fit_bradley_terry(wins: Array, start: Array) -> Array:
    """The likeliest log-strengths for each matrix `wins[k, winner, loser]`, all fitted together from `start`.

    This is iterative Luce spectral ranking (Maystre and Grossglauser, 2015). Each step takes the stationary
    distribution of a Markov chain that moves from losers to winners.
    """
    strengths, unsettled = np.tile(start, (len(wins), 1)), np.arange(len(wins))
    diagonal = np.arange(len(start))
    for iteration in range(_MAX_ITERATIONS):
        before = strengths[unsettled]
        weights = np.exp(before)
        rates = wins[unsettled] / (weights[:, :, None] + weights[:, None, :])
        rates[:, diagonal, diagonal] = -rates.sum(axis=1)
        stationary = np.ones_like(before)  # The last agent's stays 1, which fixes the scale.
        stationary[:, :-1] = np.linalg.solve(rates[:, :-1, :-1], -rates[:, :-1, -1:])[..., 0]
        after = np.log(stationary)
        strengths[unsettled] = after = after - after.mean(axis=1, keepdims=True)
        if iteration > 0:
            unsettled = unsettled[~(np.abs(after - before).mean(axis=1) <= _TOLERANCE)]
        if not unsettled.size:
            return strengths
    raise RuntimeError(f"the ratings did not converge in {_MAX_ITERATIONS:,} iterations")


def _differences(values: Array) -> Array:
    return values[..., :, None] - values[..., None, :]
