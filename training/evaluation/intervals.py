"""95% confidence intervals."""

import numpy as np
from scipy import special

from cabriola.envs import Game
from cabriola.envs.jit import Array

Interval = tuple[float, float]

TAILS = (0.025, 0.975)
SHARE_BOUNDS = (0.0, 1.0)

# Each end of an interval imagines one more deal, won by this much towards its own side.
_IMAGINED_DEAL = 0.75


def win_share_interval(deal_shares: Array, weights: Array | None = None) -> Interval:
    """An interval for the mean of each deal's win share. `weights` says how many games each deal counts.

    The games of one deal are not independent, so a deal is one sample. The ends are quantiles of the beta
    distribution that has the mean and variance of a Bayesian bootstrap over the deals. The imagined deal
    gives a width to results that do not vary, such as 200 wins of 200.
    """
    weights = np.ones(len(deal_shares)) if weights is None else weights
    share = float(np.average(deal_shares, weights=weights))
    deals = weights.sum() ** 2 / np.sum(weights**2)
    variance = deals * np.sum((weights * (deal_shares - share)) ** 2) / weights.sum() ** 2

    def end(tail: float, imagined_win: float) -> float:
        mean = (deals * share + imagined_win) / (deals + 1)
        spread = (deals * (variance + share**2) + imagined_win) / (deals + 1) - mean**2
        flips = mean * (1 - mean) * (deals + 2) / spread - 1
        return float(special.betaincinv(mean * flips, (1 - mean) * flips, tail))

    return min(share, end(TAILS[0], 1 - _IMAGINED_DEAL)), max(share, end(TAILS[1], _IMAGINED_DEAL))


def mean_interval(deal_means: Array, bounds: Interval, weights: Array | None = None) -> Interval:
    """`win_share_interval` for any result that lies within `bounds`, such as a return.

    `deal_means` has each deal's mean result, and `weights` how many games each deal counts.
    """
    # Where a bound is infinite or does not hold, the results themselves are all there is to go by.
    extremes = [*filter(np.isfinite, bounds), float(deal_means.min()), float(deal_means.max())]
    least, most = min(extremes), max(extremes)
    mean = float(np.average(deal_means, weights=weights))
    scaled = (deal_means - least) / ((most - least) or 1)
    low, high = (least + end * (most - least) for end in win_share_interval(scaled, weights))
    return min(mean, low), max(mean, high)


def difference_interval(first: Array, second: Array, bounds: Interval) -> Interval:
    """An interval for the mean of `first` less that of `second`, two results within `bounds` for each deal.

    The difference is taken deal by deal, so luck that the two share cancels.
    """
    width = bounds[1] - bounds[0]
    return mean_interval(first - second, (-width, width))


def return_bounds(game: Game) -> Interval:
    """The lowest and the highest return that a seat can get in `game`."""
    return float(game.min_utility()), float(game.max_utility())


def margin_of_mean(samples: Array) -> Array:
    """Half the width of Student's interval for the mean of two or more `samples`, along the first axis."""
    count = len(samples)
    return special.stdtrit(count - 1, TAILS[1]) * np.std(samples, axis=0, ddof=1) / np.sqrt(count)
