"""Bradley-Terry ratings on the Elo scale, with bootstrap intervals."""

import choix
import numpy as np

from cabriola.envs.jit import Array
from cabriola.training.evaluation.intervals import TAILS

ELO_SCALE = 400 / np.log(10)


def rate(
    deal_shares: Array, agents: int, anchor: int, rng: np.random.Generator, draws: int = 1000
) -> tuple[Array, Array]:
    """Each agent's rating and its 95% interval, with the anchor at 0.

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
        return choix.ilsr_pairwise_dense(wins, initial_params=start, max_iter=10_000, tol=1e-4)

    strengths = fit(np.ones(deals), np.full((agents, agents), prior), None)
    redrawn = np.array(
        [
            fit(rng.exponential(size=(deals,)), rng.gamma(prior, size=(agents, agents)), strengths)
            for _ in range(draws)
        ]
    )
    intervals = np.quantile(redrawn - redrawn[:, [anchor]], TAILS, axis=0).T
    return ELO_SCALE * (strengths - strengths[anchor]), ELO_SCALE * intervals
