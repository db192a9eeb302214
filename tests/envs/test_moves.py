"""Move features come from the observation alone, and say what the rules say."""

import random

import numpy as np
import pytest
from reference.networks import opinionated
from reference.playing import positions

from cabriola.agents import load_agent
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.envs import load_game
from cabriola.envs.animouv.heuristics.lookahead import MOVES_AT_ONCE
from cabriola.envs.columns import Columns
from cabriola.envs.jit.digest import kernel_digest
from cabriola.envs.kernels import MoveFeatures
from cabriola.envs.moves import implied_masks, move_features


def decisions(game):
    states = positions(game, 4, load_agent("greedy", game), limit=90)
    return [state.clone() for state in states if state.current_player() >= 0]


def features_of(states, feature_set="v0"):
    observations = np.array([state.observation_tensor() for state in states])
    masks = np.array([state.legal_actions_mask() for state in states])
    return move_features(states[0].game, observations, masks, feature_set=feature_set)


def named(states, feature_set, *names):
    """The moves' features with these names."""
    columns = list(map(states[0].game.feature_sets[feature_set].move_names.index, names))
    return features_of(states, feature_set).features[:, columns]


@pytest.mark.parametrize("feature_set", ["v0", "events", "v1"])
@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_every_feature_has_a_name_of_its_own(name, players, feature_set):
    spec = load_game(name, players=players).feature_sets[feature_set]
    assert len(set(spec.position_names)) == len(spec.position_names) == spec.position_size
    assert len(set(spec.move_names)) == len(spec.move_names) == spec.move_size


def test_a_cached_kernel_is_not_reused_once_its_column_has_moved():
    def digest(*names):
        columns = Columns(*names)
        return kernel_digest(lambda row: row[columns.wins], (), "any machine")

    assert digest("wins", "fork") == digest("wins", "fork") != digest("fork", "wins")


def test_a_set_can_be_built_from_plain_sizes():
    ours = load_game("animouv").move_features
    plain = MoveFeatures(16, 24, ours.read_observation, ours.describe)
    assert plain == ours._replace(position_names=(), move_names=())


@pytest.mark.parametrize(
    ("name", "feature_set", "column", "truth"),
    [
        ("animouv", "events", "card_{}_mine", lambda s, card: s.card[s.player] == card),
        ("animouv", "events", "card_{}_near", lambda s, card: s.near >> card & 1),
        ("animouv", "v1", "card_{}_distance", lambda s, card: s.distance[card] / 4),
        ("animouv", "v1", "card_{}_seat_0_times_farther", lambda s, card: s.clues[s.player, 1, card] / 4),
        ("goat_n_goat", "events", "goat_{}_in_row", lambda s, goat: s.row[goat] / 2),
        ("goat_n_goat", "events", "goat_{}_seat_2_known", lambda s, goat: s.known[(s.player + 2) % 3, goat]),
    ],
)
def test_a_cards_feature_lies_where_its_name_says(name, feature_set, column, truth):
    states = decisions(game := load_game(name, players=3))
    names, cards = game.feature_sets[feature_set].position_names, range(game.max_chance_outcomes())
    found = features_of(states, feature_set).position[:, [names.index(column.format(card)) for card in cards]]
    assert found.any()
    assert found.tolist() == [[truth(state.record[0], card) for card in cards] for state in states]


def test_a_colours_feature_lies_where_its_name_says():
    states = decisions(load_game("goat_n_goat"))
    expected = [
        state.child(action).record[0].flock_size[state.current_player()] / 5
        for state in states
        for action in state.legal_actions()
    ]
    found = named(states, "v1", *(f"colour_{colour}_flock_size" for colour in range(3)))
    assert found.any() and found == pytest.approx(np.array(expected))


@pytest.mark.parametrize("players", [2, 3])
def test_animouv_features_match_what_the_moves_do(players):
    states = decisions(load_game("animouv", players=players))
    expected = []
    for state in states:
        me, made = state.current_player(), [event for event in state.events if event >= 0]
        for action in state.legal_actions():
            after = state.child(action)
            wins = after.scores()[me] > state.scores()[me]
            threatens = not wins and after.record[0].ready >> state.record[0].card[me] & 1
            undoes = bool(made) and divmod(action, 36) == divmod(made[-1], 36)[::-1]
            expected.append([wins, threatens, undoes, len(made) >= players and action == made[-players]])
    for feature_set in ("v0", "v1"):
        assert named(states, feature_set, "wins", "threatens", "undoes", "repeats").tolist() == expected
    assert np.any(expected, axis=0).all()


@pytest.mark.parametrize("lock", [False, True])
def test_animouvs_sets_of_cards_are_those_that_the_moves_leave(lock):
    states, expected = decisions(load_game("animouv", players=3, lock_last_moved=lock))[::5], []
    for state in states:
        before = state.record[0]
        mine = 1 << before.card[state.current_player()]
        for action in state.legal_actions():
            after = state.child(action).record[0]
            near = after.near & ~after.aligned
            closer = sum(1 << card for card in range(24) if after.distance[card] < before.distance[card])
            sets = after.ready & near, near, after.aligned, closer, near & ~before.near
            expected.append([mine, *(cards & ~mine for cards in sets)])
    assert named(states, "v1", "mine", "threats", "near", "gifts", "closer", "set_up").tolist() == expected
    assert np.any(expected, axis=0).all()


def test_the_evidence_on_cards_is_the_same_whichever_card_the_mover_holds():
    game, compared = load_game("animouv", lock_last_moved=True), 0
    size = 24 * game.feature_sets["v1"].card_size
    for seed, state in enumerate(decisions(game)):
        twin = state.resample_from_infostate(1 - state.current_player(), random.Random(seed).random)
        mine, other = (each.record[0].card[state.current_player()] for each in (state, twin))
        # A card that the rival has ruled out for itself is the exception: its holder is not told so.
        if mine != other and not state.record[0].ruled_out[1 - state.current_player()] & (
            1 << mine | 1 << other
        ):
            first, second = features_of([state, twin], "v1").position[:, -size:]
            assert first.tolist() == second.tolist()
            compared += 1
    assert compared > 20


def test_goats_of_any_colour_are_judged_alike():
    game = load_game("goat_n_goat", players=3)
    agent, compared = NetworkAgent(game, opinionated(game, {"name": "move_scorer", "features": "v1"})), 0
    recoloured = str.maketrans("RGB", "GBR")
    state, twin = game.new_initial_state(), game.new_initial_state()
    for action in decisions(game)[-1].history():
        if not state.is_chance_node():
            theirs = agent.action_probabilities(twin)
            for each, probability in agent.action_probabilities(state).items():
                same = twin.string_to_action(state.action_to_string(each).translate(recoloured))
                assert theirs[same] == pytest.approx(probability, abs=1e-4)
                compared += 1
        twin.apply_action(twin.string_to_action(state.action_to_string(action).translate(recoloured)))
        state.apply_action(action)
    assert compared > 100


@pytest.mark.parametrize("feature_set", ["v0", "v1"])
@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_a_position_has_the_same_features_alone_and_in_a_batch(name, feature_set):
    states = decisions(load_game(name, players=3))
    together = features_of(states, feature_set)
    assert np.isfinite(together.features).all()
    for index in range(0, len(states), 7):
        np.testing.assert_equal(
            tuple(together.select(np.array([index]))[0]), tuple(features_of([states[index]], feature_set))
        )


@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_any_finite_observation_gets_finite_features(name):
    game, rng = load_game(name, players=4), np.random.default_rng(0)
    true = np.array([state.observation_tensor() for state in decisions(game)])
    seen = np.where(rng.random(true.shape) < 0.02, rng.choice([-1e30, 0, 0.4, 1, 1e30], true.shape), true)
    masks = implied_masks(game, seen)
    moves = move_features(game, seen, masks, np.flatnonzero(masks.any(axis=1)), "v1")
    assert (
        len(moves.position) > 20 and np.isfinite(moves.position).all() and np.isfinite(moves.features).all()
    )


@pytest.mark.parametrize("lock", [False, True])
def test_a_threat_is_judged_by_every_reply(lock):
    game, compared = load_game("animouv", lock_last_moved=lock), []
    for state in decisions(game):
        card = state.record[0].card[state.current_player()]
        rows = named([state], "v1", "threatens", "unstoppable", "survives_random")
        for action, (threatens, *judged) in zip(state.legal_actions(), rows, strict=True):
            threat = state.child(action)
            if not threatens:
                assert not any(judged)
            elif threat.current_player() >= 0 and len(answers := threat.legal_actions()) <= MOVES_AT_ONCE:
                survives = [threat.child(answer).record[0].ready >> card & 1 for answer in answers]
                assert judged == pytest.approx([min(survives), np.mean(survives)])
                compared.append(np.mean(survives))
    assert len(compared) > 50 and 0 < np.mean(compared) < 1


def test_a_move_grows_stale_in_a_loop():
    state = decisions(load_game("animouv"))[0]
    closer, gifts = named([state], "v1", "closer", "gifts").T
    index = np.flatnonzero((closer > 0) & (gifts == 0))[0]
    action, staleness = state.legal_actions()[index], []
    origin, target = divmod(action, 36)
    for _ in range(9):
        staleness.append(named([state], "v1", "staleness")[index, 0])
        state = state.child(action).child(target * 36 + origin)
    assert staleness == [0, 0.25, 0.5, 0.5, 0.75, 0.75, 0.75, 0.75, 1]
