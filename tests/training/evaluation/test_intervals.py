"""Simulations with a known truth: 95% intervals must hold it about 95% of the time."""

import functools

import numpy as np
import pytest
from scipy import special, stats

from cabriola.envs import load_game
from cabriola.training.evaluation.intervals import (
    SHARE_BOUNDS,
    difference_interval,
    mean_interval,
    win_share_interval,
)
from cabriola.training.evaluation.ratings import ELO_SCALE, rate_by_returns, rate_by_wins
from cabriola.training.experiments.variants import summarise_variant
from cabriola.training.run.curves import Evaluation, RunLog

pytestmark = pytest.mark.usefixtures("in_empty_folder")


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


def share_held(intervals, truth):
    low, high = np.transpose(intervals)
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize("deals", [100, 500])
@pytest.mark.parametrize("chances", [(0.25, 0.25, 0.25, 0.25), (0.6, 0.2, 0.2), (0.1, 0.05, 0.85)])
def test_differences_between_win_shares(chances, deals):
    wins = np.random.default_rng(0).multinomial(len(chances), chances, (1000, deals)) / len(chances)
    intervals = [difference_interval(match[:, 0], match[:, 1], SHARE_BOUNDS) for match in wins]
    assert 0.935 <= share_held(intervals, chances[0] - chances[1]) <= 0.995


@pytest.mark.parametrize("deals", [100, 500])
@pytest.mark.parametrize(
    ("payoffs", "odds", "most"),
    [
        ((-2, -1, 1, 2), (0.2, 0.25, 0.35, 0.2), 0.98),
        ((-13, -5, -1, 1, 5, 13), (0.02, 0.1, 0.4, 0.3, 0.13, 0.05), 0.98),
        ((-1, 100), (0.995, 0.005), 1),
    ],
    ids=["small pots", "some large pots", "a rare jackpot"],
)
def test_mean_returns(payoffs, odds, most, deals):
    matches = np.random.default_rng(0).choice(payoffs, (1000, deals), p=odds)
    intervals = [mean_interval(match, (payoffs[0], payoffs[-1])) for match in matches]
    assert 0.935 <= share_held(intervals, np.dot(payoffs, odds)) <= most


def test_differences_between_mean_returns_cancel_the_luck_that_they_share():
    rng, truth = np.random.default_rng(0), np.array([0.1, -0.1])
    luck, play = rng.choice([-1, 1], (1000, 1, 500)), rng.uniform(-0.9, 0.9, (1000, 2, 500))
    intervals = [rate_by_returns(match, (-2, 2)).intervals[0, 1] for match in truth[:, None] + luck + play]
    assert 0.935 <= share_held(intervals, 0.2) <= 0.98
    assert np.diff(intervals).max() < 0.6 * 2 * 1.96 * np.sqrt(
        2 * (1 + 0.27) / 500
    )  # That of unpaired samples.


@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0, 1)])
def test_bounds_that_say_nothing_or_are_wrong_give_way_to_the_returns(bounds):
    returns = np.tile([-5.0, 1, 9], 50)
    assert mean_interval(returns, bounds) == mean_interval(returns, (-5, 9))


def test_a_return_that_cannot_vary_has_no_doubt():
    assert mean_interval(np.full(5, 3.0), (3, 3)) == (3, 3)


@pytest.mark.parametrize(
    ("truth", "most"), [((0, 60, -150), 0.985), ((0, 900, -1100), 1)], ids=["close", "lopsided"]
)
@pytest.mark.slow
def test_differences_between_ratings(truth, most):
    rng, truth, held = np.random.default_rng(0), np.array(truth), []
    firsts, seconds = np.triu_indices(3, 1)
    gaps = truth[firsts] - truth[seconds]
    chances = special.expit(gaps / ELO_SCALE)
    for _ in range(120):
        intervals = rate_by_wins(rng.binomial(2, chances[:, None], (3, 100)) / 2, 3, rng, draws=150).intervals
        low, high = intervals[firsts, seconds].T
        held.append((low <= gaps) & (gaps <= high))
    assert 0.91 <= np.mean(held) <= most
    assert np.mean(held, axis=0).min() >= 0.9


def test_a_rating_after_200_wins_of_200_is_finite_and_doubtful():
    differences, intervals = rate_by_wins(np.zeros((1, 100)), 2, np.random.default_rng(0))
    low, high = intervals[1, 0]
    assert 500 < low < differences[1, 0] < high - 500 < 3000


def test_a_long_ladder_of_total_wins_keeps_its_order():
    rng = np.random.default_rng(0)
    rungs, (firsts, seconds) = rng.permutation(64), np.triu_indices(64, 1)
    wins = np.repeat((rungs[firsts] > rungs[seconds])[:, None], 200, axis=1).astype(float)
    differences, intervals = rate_by_wins(wins, 64, rng, draws=10)
    assert differences[:, 0].argsort().tolist() == rungs.argsort().tolist()
    assert np.isfinite(intervals).all()


@pytest.mark.parametrize(("share", "spread", "most"), [(0.6, 0.1, 0.975), (0.9995, 0, 1)])
def test_means_over_seeds(share, spread, most):
    rng, held = np.random.default_rng(0), []
    for _ in range(500):
        shares = rng.binomial(200, rng.uniform(share - spread, share + spread, 5)) / 200
        logs = {i: ("run", RunLog(1, 1, {"x": [Evaluation(1, each, 0)]})) for i, each in enumerate(shares)}
        low, high = summarise_variant({}, load_game("goat_n_goat"), 200, logs).final["x"].ci95
        held.append(low <= share <= high)
    assert 0.92 <= np.mean(held) <= most
