import numpy as np
import pytest

from cabriola.agents.networks.modules import build_network
from cabriola.envs import BatchEnv, load_game
from cabriola.training.selfplay.advantages import per_seat_advantages
from cabriola.training.selfplay.rollout import SeatRolloutBuffer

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


def test_advantages_match_those_worked_out_on_paper():
    side_by_side = [np.stack([array] * len(CASES), axis=1) for array in (PLAYER, VALUE, REWARD)]
    done = np.array([[step == end for end, _ in CASES] for step in range(6)])
    advantage, known = per_seat_advantages(*side_by_side, done, 0.5, 0.5)
    assert np.where(known, advantage, None).T.tolist() == [expected for _, expected in CASES]


def test_a_loser_is_not_credited_with_the_winners_last_move():
    player, reward = np.array([[0], [1], [2]]), np.array([[[0, 0, 0]], [[0, 0, 0]], [[-0.5, -0.5, 1]]])
    advantage, known = per_seat_advantages(player, np.zeros((3, 1)), reward, player == 2, 0.9, 0.9)
    assert known.all()
    assert advantage[:, 0].tolist() == [-0.5, -0.5, 1]


@pytest.mark.parametrize(("end", "expected"), CASES)
def test_the_buffer_holds_only_the_learners_known_decisions(end, expected):
    game = load_game("goat_n_goat")
    network, seen = build_network(game, {"name": "mlp", "hidden": [1]}), BatchEnv(game, 1).reset()
    moves = network.list_moves(seen.observation, seen.action_mask)
    buffer = SeatRolloutBuffer(network, 6, 1)
    buffer.start(np.random.default_rng(0))
    for step in range(6):
        if PLAYER[step] == 0:
            buffer.add_decisions(step, np.array([0]), moves, moves.action[:1], np.zeros(1), VALUE[[step]])
        buffer.add_results(step, PLAYER[[step]], REWARD[[step]], np.array([step == end]))
    buffer.finish(0.5, 0.5)
    own = [step for step in range(6) if PLAYER[step] == 0 and expected[step] is not None]
    assert buffer.advantages.tolist() == [expected[step] for step in own]
    assert buffer.returns.tolist() == [expected[step] + VALUE[step] for step in own]
    assert [len(samples.actions) for samples in buffer.get(2)] == [len(own)]  # Never a lone sample.
