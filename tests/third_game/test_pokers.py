"""The two example games, which pay their own returns."""

import numpy as np
import pyspiel
import pytest

from cabriola.envs import BatchEnv, load_game
from third_game.pokers import KuhnPoker as Kuhn
from third_game.pokers import LeducPoker as Leduc


@pytest.mark.parametrize(("poker", "nodes", "information_states"), [(Kuhn, 58, 12), (Leduc, 9457, 936)])
def test_the_whole_tree_agrees_with_openspiel(poker, nodes, information_states):
    game, reference, views = poker(), pyspiel.load_game(poker.name), []
    for size in ("num_distinct_actions", "max_chance_outcomes", "max_game_length"):
        assert getattr(game, size)() == getattr(reference, size)()
    for bound in ("min_utility", "max_utility", "utility_sum"):
        assert getattr(game, bound)() == getattr(reference, bound)()

    def walk(ours, theirs):
        assert ours.current_player() == theirs.current_player()
        assert ours.legal_actions() == theirs.legal_actions() and ours.returns() == theirs.returns()
        if ours.is_chance_node():
            assert np.allclose(ours.chance_outcomes(), theirs.chance_outcomes())
        elif not ours.is_terminal():
            texts = theirs.information_state_string(), ours.information_state_string()
            views.append((*texts, ours.observation_tensor().tobytes()))
        count = 1
        for action in ours.legal_actions():
            child = ours.clone()
            child.apply_action(action)
            count += walk(child, theirs.child(action))
        return count

    assert walk(game.new_initial_state(), reference.new_initial_state()) == nodes
    # Each of the three tells as many positions apart as all together do, so they make one partition.
    assert [len(set(kind)) for kind in (views, *zip(*views, strict=True))] == [information_states] * 4


@pytest.mark.parametrize("poker", [Kuhn, Leduc])
@pytest.mark.parametrize("reward", ["outcome", "score"])
def test_the_rewards_are_the_chips(poker, reward):
    batch, paid = BatchEnv(poker(), 256, reward=reward), set()
    batch.reset()
    for _ in range(30):
        step = batch.step(batch.random_actions())
        assert np.array_equal(step.reward, step.returns * step.done[:, None])
        paid.update(step.reward.ravel().tolist())
    assert (min(paid), max(paid)) == (batch.game.min_utility(), batch.game.max_utility())


def test_a_game_without_payoffs_has_the_bounds_of_a_win():
    game = load_game("animouv", players=3)
    assert not game.pays_own_returns and Kuhn().pays_own_returns
    assert (game.min_utility(), game.max_utility(), game.utility_sum()) == (-0.5, 1, 0)
