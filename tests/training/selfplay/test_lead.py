import numpy as np
import pytest
from tiny_runs import rows, train_tiny

from cabriola.envs import BatchEnv, load_game
from cabriola.training.selfplay.lead import lead_rewards, leads


def lead(*scores):
    return leads(np.array(scores))[0]


def test_the_leading_rival_and_a_close_game_count_for_more():
    assert lead(4, 4, 4) == pytest.approx(0)
    assert lead(7, 4, 4) == pytest.approx(3 * np.pi / 4)
    assert lead(5, 6, 0) - lead(5, 7, 0) > 10 * (lead(5, 6, 0) - lead(5, 6, 1)) > 0
    assert lead(5, 4) - lead(4, 4) > 5 * (lead(14, 4) - lead(13, 4)) > 0


def test_a_games_rewards_add_up_to_its_final_leads():
    batch, paid, ends = BatchEnv(load_game("goat_n_goat", players=3), 8), np.zeros((8, 3)), 0
    batch.reset()
    for _ in range(300):
        before = batch.records["score"][:, :3].copy()
        step = batch.step(batch.random_actions())
        paid += lead_rewards(batch, before)
        assert paid[step.done] == pytest.approx(leads(step.scores[step.done]), abs=1e-4)
        paid[step.done], ends = 0, ends + step.done.sum()
    assert ends >= 8


def test_a_small_safe_lead_pays_for_little_but_the_first_point():
    one, ten = leads(np.array([[1, 0], [10, 0]]), safe_lead=0.5)[:, 0]
    assert one > 0.7 * ten and lead(1, 0) < 0.3 * lead(10, 0)


def test_the_safe_lead_reaches_training(tmp_path):
    plain, same, small = (
        rows(train_tiny(tmp_path / str(number), {"reward": "lead", "total_steps": 300, **keys}).parent)
        for number, keys in enumerate([{}, {"safe_lead": 3}, {"safe_lead": 0.5}])
    )
    assert plain == same != small


def test_a_variant_has_a_safe_lead_of_its_own(tmp_path):
    keys = {"reward": "lead", "safe_lead": 0.5, "total_steps": 600}
    inherited, same, other = (
        rows(train_tiny(tmp_path / str(number), {**keys, "variants": [variant]}).parent)
        for number, variant in enumerate([{}, {"safe_lead": 0.5}, {"safe_lead": 3}])
    )
    assert inherited == same != other
    assert other[0] == inherited[0]  # The first rollout is not the variant's.


@pytest.mark.parametrize("value", [0, "wide", None])
def test_a_variants_safe_lead_is_checked(tmp_path, value):
    with pytest.raises(ValueError, match=r"variants.*safe_lead"):
        train_tiny(tmp_path, {"variants": [{"safe_lead": value}]})
