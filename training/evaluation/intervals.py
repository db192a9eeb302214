"""Confidence intervals for win shares."""

import math

import numpy as np

from cabriola.envs.jit import Array

_Z95 = 1.959964
_PRIOR_DEALS = 1.0


def win_share_interval(deal_shares: Array) -> tuple[float, float]:
    """A 95% interval for the mean of each deal's win share.

    The games of one deal are not independent, so a deal is one sample. This is Wilson's interval, on the
    number of coin flips that would vary as much as these deals do. Where they hardly vary, as in 200 wins
    of 200, a deal counts as one flip.
    """
    share, deals = float(np.mean(deal_shares)), len(deal_shares)
    spread, spread_of_flips = float(np.sum((deal_shares - share) ** 2)), deals * share * (1 - share)
    flips = deals * (spread_of_flips + _PRIOR_DEALS) / (spread + _PRIOR_DEALS)
    pull = _Z95**2 / flips
    centre = (share + pull / 2) / (1 + pull)
    radius = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(share, centre - radius)), min(1.0, max(share, centre + radius))
