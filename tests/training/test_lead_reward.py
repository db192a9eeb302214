import numpy as np
import pytest

from cabriola.envs import BatchEnv, load_game
from cabriola.training.lead import lead_rewards, leads


def test_the_leading_rival_counts_for_more():
    before = leads(np.array([5, 9, 1]))[0]
    assert before == pytest.approx(5 - 2 * np.log(np.exp(4.5) + np.exp(0.5)))
    assert before - leads(np.array([5, 10, 1]))[0] > 0.95
    assert before - leads(np.array([5, 9, 2]))[0] < 0.05


def test_with_two_players_it_is_the_score_reward_also_as_games_end():
    batch, ends = BatchEnv(load_game("goat_n_goat"), 16, reward="score"), 0
    batch.reset()
    for _ in range(200):
        before = batch.records["score"][:, :2].copy()
        step = batch.step(batch.random_actions())
        assert lead_rewards(batch, before) == pytest.approx(step.reward)
        ends += step.reward[step.done].any()
    assert ends
