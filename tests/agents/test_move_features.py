"""Move features come from the observation alone, and say what the rules say."""

import numpy as np
import pytest
from reference.playing import positions

from cabriola.agents import load_agent
from cabriola.envs import load_game
from cabriola.envs.animouv.heuristics import features
from cabriola.envs.moves import move_features


def decisions(game):
    states = positions(game, 4, load_agent("greedy", game), limit=90)
    return [state.clone() for state in states if state.current_player() >= 0]


def features_of(states):
    observations = np.array([state.observation_tensor() for state in states])
    return move_features(states[0].game, observations, np.array([s.legal_actions_mask() for s in states]))


@pytest.mark.parametrize("players", [2, 3])
def test_animouv_features_match_what_the_moves_do(players):
    states = decisions(load_game("animouv", players=players))
    expected = []
    for state in states:
        me, made = state.current_player(), [event for event in state.events if event >= 0]
        for action in state.legal_actions():
            after = state.clone()
            after.apply_action(action)
            wins = after.scores()[me] > state.scores()[me]
            threatens = not wins and after.record[0].ready >> state.record[0].card[me] & 1
            undoes = bool(made) and divmod(action, 36) == divmod(made[-1], 36)[::-1]
            expected.append([wins, threatens, undoes, len(made) >= players and action == made[-players]])
    columns = [features.WINS, features.THREATENS, features.UNDOES, features.REPEATS]
    assert features_of(states).features[:, columns].tolist() == expected
    assert np.any(expected, axis=0).all()


@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_a_position_has_the_same_features_alone_and_in_a_batch(name):
    states = decisions(load_game(name, players=3))
    together = features_of(states)
    assert np.isfinite(together.features).all()
    for index in range(0, len(states), 7):
        np.testing.assert_equal(
            tuple(together.select(np.array([index]))[0]), tuple(features_of([states[index]]))
        )
