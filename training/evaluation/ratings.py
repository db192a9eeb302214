"""One number for the strength of each agent, with an interval for the difference between any two."""

import itertools
import threading
from typing import NamedTuple

import choix
import numpy as np

from cabriola.envs.jit import Array
from cabriola.training.evaluation.intervals import TAILS, Interval, difference_interval

ELO_SCALE = 400 / np.log(10)

_FITTING = threading.Lock()
"""choix changes the warning filters while it works, and they belong to all threads."""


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

    def fit(weights: Array, imagined_wins: Array, start: Array | None) -> Array:
        wins = imagined_wins * (1 - np.eye(agents))
        won = deal_shares @ weights
        wins[firsts, seconds] += won
        wins[seconds, firsts] += np.maximum(weights.sum() - won, 0)
        with _FITTING:
            return choix.ilsr_pairwise_dense(wins, initial_params=start, max_iter=10_000, tol=1e-4)

    strengths = fit(np.ones(deals), np.full((agents, agents), prior), None)
    redrawn = np.array(
        [
            fit(rng.exponential(size=(deals,)), rng.gamma(prior, size=(agents, agents)), strengths)
            for _ in range(draws)
        ]
    )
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


def _differences(values: Array) -> Array:
    return values[..., :, None] - values[..., None, :]
