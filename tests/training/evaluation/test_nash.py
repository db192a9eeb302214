import numpy as np
import pytest

from cabriola.training.evaluation.nash import nash_mixture

pytestmark = pytest.mark.usefixtures("in_empty_folder")

CYCLE = np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0]]) * 0.4


def test_copies_share_their_weight():
    listed = [0, 1, 2, 2]
    assert nash_mixture(CYCLE) == pytest.approx([1 / 3] * 3, abs=1e-6)
    assert nash_mixture(CYCLE[np.ix_(listed, listed)]) == pytest.approx(
        [1 / 3, 1 / 3, 1 / 6, 1 / 6], abs=1e-6
    )


def test_copies_gain_nothing_among_several_equilibria():
    leads = np.array([[0, 0, 0.1], [0, 0, 0.3], [-0.1, -0.3, 0]])  # The first two tie, and beat the third.
    listed = [0, 0, 0, 1, 2]
    assert nash_mixture(leads) == pytest.approx([0.5, 0.5, 0], abs=1e-6)
    assert nash_mixture(leads[np.ix_(listed, listed)]) == pytest.approx([1 / 6] * 3 + [0.5, 0], abs=1e-6)
    assert nash_mixture(np.zeros((3, 3)), [0, 1, 0]) == pytest.approx([0.25, 0.5, 0.25])


def test_known_copies_pool_their_luck():
    listed, luck = [2, 0, 1, 2], np.zeros((4, 4))
    luck[0, 3], luck[0, 1], luck[3, 1] = 0.2, 0.05, -0.05
    assert nash_mixture(CYCLE[np.ix_(listed, listed)] + luck - luck.T, listed) == pytest.approx(
        [1 / 6, 1 / 3, 1 / 3, 1 / 6], abs=1e-6
    )


def test_an_unbeaten_agent_takes_all_and_equals_share():
    assert nash_mixture(np.array([[0, -0.001], [0.001, 0]])).tolist() == [0, 1]
    assert nash_mixture(np.zeros((4, 4))) == pytest.approx([0.25] * 4)


def test_no_agent_beats_the_mixture():
    rng = np.random.default_rng(0)
    for size in rng.integers(2, 20, 40):
        leads = np.triu(rng.choice([-0.5, 0, 0.0025, 0.5, rng.random() - 0.5], (size, size)), 1)
        mixture = nash_mixture(leads - leads.T)
        assert mixture.sum() == pytest.approx(1)
        assert ((leads - leads.T) @ mixture).max() < 1e-5
