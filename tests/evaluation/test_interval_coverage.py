"""Simulations with a known truth: 95% intervals must hold it about 95% of the time."""

import functools

import numpy as np
import pytest
from scipy import special, stats

from cabriola.training.evaluation.intervals import win_share_interval
from cabriola.training.evaluation.ratings import ELO_SCALE, rate
from cabriola.training.experiments.sweep_results import summarise_variant
from cabriola.training.run.curves import Evaluation, RunLog


@functools.cache
def interval_of(counts):
    """From how many deals were won twice, once and never."""
    return win_share_interval(np.repeat([1, 0.5, 0], counts))


def coverage(share, deals, correlation):
    """The two games of a deal are each won with probability `share`, and have that correlation."""
    both = share**2 + correlation * share * (1 - share)
    odds = np.clip([both, 2 * (share - both), 1 - 2 * share + both], 0, 1)
    matches = np.random.default_rng(0).multinomial(deals, odds, 2000)
    low, high = np.transpose([interval_of(tuple(counts)) for counts in matches])
    return np.mean((low <= share) & (share <= high))


@pytest.mark.parametrize("deals", [100, 500])
@pytest.mark.parametrize(
    ("share", "correlation"), [(0.5, -0.6), (0.5, 0), (0.5, 1), (0.7, 0), (0.7, 0.5), (0.1, 0), (0.9, 1)]
)
def test_win_shares(share, correlation, deals):
    assert 0.935 <= coverage(share, deals, correlation) <= 0.98


@pytest.mark.parametrize("deals", [10, 100, 500])
@pytest.mark.parametrize("correlation", [0, 1])
@pytest.mark.parametrize("share", [0.002, 0.97, 0.99, 0.995, 0.999])
def test_lopsided_win_shares(share, correlation, deals):
    assert coverage(share, deals, correlation) >= 0.935


def test_200_wins_of_200_are_as_sure_as_an_exact_test_on_their_deals():
    low, high = win_share_interval(np.ones(100))
    assert high == 1
    assert low == pytest.approx(stats.binomtest(100, 100).proportion_ci().low, abs=0.01)


def test_deals_that_count_unequally():
    rng, held = np.random.default_rng(0), []
    for _ in range(1000):
        games = rng.integers(1, 7, 150)
        low, high = win_share_interval(rng.binomial(games, rng.beta(3, 1, 150)) / games, games)
        held.append(low <= 0.75 <= high)
    assert 0.93 <= np.mean(held) <= 0.98


@pytest.mark.parametrize(
    ("truth", "most"), [((0, 60, -150), 0.985), ((0, 900, -1100), 1)], ids=["close", "lopsided"]
)
def test_ratings(truth, most):
    rng, truth, held = np.random.default_rng(0), np.array(truth), []
    firsts, seconds = np.triu_indices(3, 1)
    chances = special.expit((truth[firsts] - truth[seconds]) / ELO_SCALE)
    for _ in range(120):
        low, high = rate(rng.binomial(2, chances[:, None], (3, 100)) / 2, 3, 0, rng, draws=150)[1].T
        held.append(((low <= truth) & (truth <= high))[1:])
    assert 0.91 <= np.mean(held) <= most


def test_a_rating_after_200_wins_of_200_is_finite_and_doubtful():
    ratings, intervals = rate(np.zeros((1, 100)), 2, 0, np.random.default_rng(0))
    assert ratings[0] == 0
    assert 500 < intervals[1, 0] < ratings[1] < intervals[1, 1] - 500 < 3000


def test_a_long_ladder_of_total_wins_keeps_its_order():
    rng = np.random.default_rng(0)
    rungs, (firsts, seconds) = rng.permutation(64), np.triu_indices(64, 1)
    wins = np.repeat((rungs[firsts] > rungs[seconds])[:, None], 200, axis=1).astype(float)
    ratings, intervals = rate(wins, 64, 0, rng, draws=10)
    assert ratings.argsort().tolist() == rungs.argsort().tolist()
    assert np.isfinite(intervals).all()


@pytest.mark.parametrize(("share", "spread", "most"), [(0.6, 0.1, 0.975), (0.9995, 0, 1)])
def test_means_over_seeds(share, spread, most):
    rng, held = np.random.default_rng(0), []
    for _ in range(500):
        shares = rng.binomial(200, rng.uniform(share - spread, share + spread, 5)) / 200
        logs = {i: ("run", RunLog(1, 1, {"x": [Evaluation(1, each, 0)]})) for i, each in enumerate(shares)}
        low, high = summarise_variant({}, 100, logs).final["x"].ci95
        held.append(low <= share <= high)
    assert 0.92 <= np.mean(held) <= most
