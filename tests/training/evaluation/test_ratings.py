import choix
import numpy as np
import pytest

from cabriola.training.evaluation.ratings import _fit_bradley_terry

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize("agents", [2, 3, 12])
def test_the_fit_of_many_draws_at_once_agrees_with_choix(agents):
    wins = np.random.default_rng(0).gamma(0.5, 20, (20, agents, agents)) * (1 - np.eye(agents))
    expected = [choix.ilsr_pairwise_dense(each, max_iter=10_000) for each in wins]
    assert _fit_bradley_terry(wins, np.zeros(agents)) == pytest.approx(np.array(expected), abs=1e-3)
