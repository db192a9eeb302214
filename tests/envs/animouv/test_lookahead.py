"""Animouv's scripted players and move features, against the plain model making each move in turn."""

import copy
import functools

import numpy as np
import pytest
from reference.animouv import distance_to_line, squares_of
from reference.playing import model_of, positions
from reference.variants import ANIMOUV, LOPSIDED, SMALLEST, label

from cabriola.agents import load_agent
from cabriola.envs import load_game
from cabriola.envs.moves import move_features
from cabriola.training import evaluate

GAMES = [ANIMOUV[0], ANIMOUV[5], *ANIMOUV[-3:]]
every_game = pytest.mark.parametrize("game", GAMES, ids=label)


def as_bits(truths):
    return sum(1 << card for card, truth in enumerate(truths) if truth)


def decisions(game, limit):
    states = positions(game, 1, load_agent("greedy", game, seed=1), limit)
    return [state.clone() for state in states if state.current_player() >= 0]


@functools.cache
def trials(game):
    """Some decisions, each with its model and the model's tokens after every legal move."""
    found = []
    for state in decisions(game, 70)[::11]:
        model, afters = model_of(state), {}
        for action in state.legal_actions():
            after, move = copy.copy(model), state.action_to_string(action)
            after.at = model.after(move)
            if model.locks:
                (after.locked,) = (animal for animal in after.at if after.at[animal] != model.at[animal])
            after.update_reach()
            afters[action] = move, after
        found.append((state, model, afters))
    return found


def described(state, feature_set):
    seen, mask = state.observation_tensor()[None], state.legal_actions_mask()[None]
    return move_features(state.game, seen, mask, feature_set=feature_set)


def test_some_decision_has_more_moves_than_a_word_has_bits():
    assert max(len(afters) for game in GAMES for _, _, afters in trials(game)) > 64


@every_game
def test_the_features_say_what_each_move_does(game):
    column = game.feature_sets["events"].move_names.index
    columns = list(map(column, ["threats", "gifts", "helped", "wins", "ways_to_win"]))
    for state, model, afters in trials(game):
        card, expected = model.card[model.turn], []
        for move, after in afters.values():
            aligned = as_bits(map(after.aligned, range(24)))
            helped = as_bits(model.gain(each, move) > 0 for each in range(24))
            wins = card is not None and after.aligned(card)
            # The lock is over by the mover's next turn, so its own threats ignore it.
            ways = 0 if wins or card is None else min(len(after.finishes(card)), 4) / 2
            expected.append([as_bits(after.ready) & ~aligned, aligned, helped, wins, ways])
        rows = described(state, "events").features
        assert rows[:, columns].tolist() == expected
        assert rows[:, : game.move_features.move_size].tolist() == described(state, "v0").features.tolist()
        assert not rows[rows[:, column("threats")] == 0, column("next_threat")].any()


def greedy_rank(model, move, after, card):
    distance = distance_to_line(*(after.at[animal] for animal in model.cards[card]))
    return after.aligned(card), after.near[card], 0 if after.near[card] else -distance


def blind_rank(model, move, after, card):
    return after.aligned(card), -sum(after.ready)


def undoer_rank(model, move, after, card):
    return after.aligned(card), squares_of(move)[::-1] == model.last_move[model.turn - 1], -sum(after.ready)


@every_game
@pytest.mark.parametrize(
    ("name", "rank"), [("greedy", greedy_rank), ("blind", blind_rank), ("undoer", undoer_rank)]
)
def test_a_script_plays_the_moves_that_its_rule_ranks_highest(game, name, rank):
    for state, model, afters in trials(game):
        ranks = {action: rank(model, *tried, model.card[model.turn]) for action, tried in afters.items()}
        best = [action for action in ranks if ranks[action] == max(ranks.values())]
        assert list(load_agent(name, game).action_probabilities(state)) == best


@pytest.mark.parametrize("name", ["undoer", "blind"])
def test_a_baseline_plays_on_without_a_card(name):
    game = load_game("animouv", players=4, board=SMALLEST, cards=LOPSIDED, stall_limit=1000)
    states = [state for state in decisions(game, 600) if state.record[0].card[state.current_player()] < 0]
    assert states and all(load_agent(name, game).act(state) in state.legal_actions() for state in states)


def test_the_undoer_shuts_greedy_out_only_without_the_lock():
    free, locked = (
        evaluate(load_game("animouv", lock_last_moved=lock), ["greedy", "undoer"], 40).agents[0].mean_score
        for lock in (False, True)
    )
    assert free < 1 < locked


def test_events_never_say_that_a_seat_passed_up_a_locked_move():
    game = load_game("animouv", players=3, lock_last_moved=True)
    states, withheld = decisions(game, 60), 0
    models, column = list(map(model_of, states)), game.feature_sets["events"].position_names.index
    columns = [[column(f"card_{card}_seat_{seat}_passed_up") for card in range(24)] for seat in range(3)]
    for turn in range(3, len(states)):
        said = described(states[turn], "events").position[0, columns] > 0
        for seat in range(3):
            before, after = models[turn - 3 + seat], models[turn - 2 + seat]
            unaligned = ~np.array([after.aligned(card) for card in range(24)])
            true = unaligned & before.ready
            # The lock on the observer's own latest move is out of sight, so some may go unsaid.
            assert (said[seat] == true).all() if seat else (said[seat] <= true).all()
            withheld += (unaligned & before.near & ~true).sum()
    assert withheld


@pytest.mark.parametrize("game", [game for game in ANIMOUV[3:] if "basic" not in repr(game)], ids=label)
def test_the_shipped_checkpoints_play_on_any_board_and_deck(game):
    state = decisions(game, 20)[-1]
    assert list(load_agent("ppo", game).action_probabilities(state)) == state.legal_actions()
