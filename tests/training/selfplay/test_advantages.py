import numpy as np
import pytest

from cabriola.training.selfplay.advantages import NO_DECISION, generalised_advantages, seat_transitions

# Both seats move twice in a row, and both are paid on the other's turn.
PLAYER = np.array([0, 0, 1, 0, 1, 1])
VALUE = np.array([1.0, 2, 3, 4, 5, 6])
REWARD = np.array([(1.0, 0), (0, 2), (4, 1), (0, -1), (2, 0), (-8, 8)])

# With gamma = lambda = 1/2, an advantage is: rewards + next value / 2 - value + next advantage / 4.
# Each case has the step that ends the game, and the advantages. None stands for unknown.
ENDS_WITH_THE_ROLLOUT = (
    5,
    [
        1 + 2 / 2 - 1 + 1.5 / 4,
        (0 + 4) + 4 / 2 - 2 - 10 / 4,
        (1 - 1) + 5 / 2 - 3 - 1.5 / 4,
        (0 + 2 - 8) - 4,
        0 + 6 / 2 - 5 + 2 / 4,
        8 - 6,
    ],
)
OUTLASTS_THE_ROLLOUT = (
    None,
    [1 + 2 / 2 - 1 + 4 / 4, (0 + 4) + 4 / 2 - 2, (1 - 1) + 5 / 2 - 3 - 2 / 4, None, 0 + 6 / 2 - 5, None],
)
ENDS_IN_THE_MIDDLE = (2, [1 + 2 / 2 - 1 + 2 / 4, (0 + 4) - 2, 1 - 3, None, 0 + 6 / 2 - 5, None])
CASES = [ENDS_WITH_THE_ROLLOUT, OUTLASTS_THE_ROLLOUT, ENDS_IN_THE_MIDDLE]


def advantages(player, learner_moved, value, reward, done, gamma, gae_lambda):
    """The learner's, in order of step and game, with None for those that are not known."""
    reward, ended, following = seat_transitions(player, learner_moved, reward.astype(np.float32), done)
    known, value = ended | (following != NO_DECISION), value[learner_moved].astype(np.float32)
    return np.where(known, generalised_advantages(reward, value, following, known, gamma, gae_lambda), None)


def test_advantages_match_those_worked_out_on_paper():
    player, value, reward = (np.stack([array] * len(CASES), axis=1) for array in (PLAYER, VALUE, REWARD))
    done = np.array([[step == end for end, _ in CASES] for step in range(6)])
    found = advantages(player, player >= 0, value, reward, done, 0.5, 0.5)
    assert found.reshape(6, -1).T.tolist() == [expected for _, expected in CASES]


def test_a_loser_is_not_credited_with_the_winners_last_move():
    player, reward = np.array([[0], [1], [2]]), np.array([[[0, 0, 0]], [[0, 0, 0]], [[-0.5, -0.5, 1]]])
    found = advantages(player, player >= 0, np.zeros((3, 1)), reward, player == 2, 0.9, 0.9)
    assert found.tolist() == [-0.5, -0.5, 1]


@pytest.mark.parametrize(("end", "expected"), CASES)
def test_a_frozen_opponents_moves_pay_the_learner_but_are_not_its_decisions(end, expected):
    player, done = PLAYER[:, None].copy(), np.arange(6)[:, None] == end
    found = advantages(player, player == 0, VALUE[:, None], REWARD[:, None], done, 0.5, 0.5)
    assert found.tolist() == [expected[step] for step in range(6) if PLAYER[step] == 0]
