"""Our own `Game` and `State` answer OpenSpiel's calls as OpenSpiel does."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python import observation
from open_spiel.python.algorithms import generate_playthrough
from own_games.pokers import LeducPoker
from reference.playing import fingerprint, mid_game, positions, replayed

import cabriola.envs.openspiel  # noqa: F401 - registers the games
from cabriola.envs import Game, State, load_game

# These serve simultaneous moves, mean-field games, C++ observers, and OpenSpiel's JSON form of a position.
NOT_FOR_US = {
    *("apply_actions", "apply_actions_with_legality_checks", "make_observer"),
    *("distribution_support", "mean_field_population", "update_distribution"),
    *("new_initial_state_for_population", "starting_state", "starting_state_str", "to_dict", "to_json"),
}
QUESTIONS = [
    *("get_type", "is_chance_node", "is_terminal", "is_player_node", "is_simultaneous_node"),
    *("is_mean_field_node", "is_initial_state", "is_initial_non_chance_state", "move_number", "history_str"),
    *("num_players", "num_distinct_actions", "rewards", "returns"),
]


@pytest.mark.parametrize(("ours", "theirs"), [(Game, pyspiel.Game), (State, pyspiel.State)])
def test_no_method_is_missing(ours, theirs):
    names = {name for name in dir(theirs) if not name.startswith("_") and "struct" not in name}
    assert names - set(dir(ours)) <= NOT_FOR_US


@pytest.mark.parametrize("seed", range(4))
def test_a_state_answers_as_the_compiled_leduc_does(seed):
    reference = pyspiel.load_game("leduc_poker")
    for ours in positions(LeducPoker(), seed):
        theirs = replayed(reference, ours.history())
        for question in QUESTIONS:
            assert getattr(ours, question)() == getattr(theirs, question)(), question
        assert ours.full_history() == [(entry.player, entry.action) for entry in theirs.full_history()]
        for player in (0, 1, pyspiel.PlayerId.CHANCE, pyspiel.PlayerId.TERMINAL):
            assert ours.legal_actions(player) == theirs.legal_actions(player)
            assert ours.legal_actions_mask(player).tolist() == theirs.legal_actions_mask(player)
        for seat in (0, 1):
            assert ours.player_return(seat) == ours.player_reward(seat) == theirs.player_return(seat)


def test_a_game_answers_as_the_bridge_does(name):
    ours = load_game(name, players=3)
    theirs = pyspiel.load_game(ours.serialize())
    assert theirs.game == ours and ours.serialize() == theirs.serialize() and ours.to_string() == str(ours)
    for question in (
        *("max_chance_nodes_in_history", "max_history_length", "max_move_number", "policy_tensor_shape"),
        *(
            "observation_tensor_size",
            "observation_tensor_layout",
            "min_utility",
            "max_utility",
            "utility_sum",
        ),
    ):
        assert getattr(ours, question)() == getattr(theirs, question)(), question
    assert ours.get_type().short_name == theirs.get_type().short_name
    assert [state.history() for state in ours.new_initial_states()] == [[]]
    state = mid_game(ours)
    assert theirs.action_to_string(0, 5) == ours.action_to_string(0, 5) == state.action_to_string(5)
    assert state.get_game() is ours and state.to_string() == replayed(theirs, state.history()).to_string()
    observer = observation.make_observation(ours)
    observer.set_from(state, 1)
    assert np.array_equal(observer.tensor, state.observation_tensor(1))


def test_names_take_every_call_form():
    state = replayed(LeducPoker(), [0, 1])
    names = state.action_to_string(2), state.action_to_string(action=2), state.action_to_string(1, 2)
    assert set(names) == {"raise"} and state.action_to_string(player=-1, action=2) == "queen of spades"
    read = state.string_to_action
    assert read("raise") == read(text="raise") == read(0, "raise") == read(player=0, text="raise") == 2
    for call in (
        lambda: read(1, "raise"),
        lambda: state.legal_actions(2),
        lambda: state.action_to_string(0, None),
    ):
        with pytest.raises(ValueError, match=r"player|action"):
            call()
    with pytest.raises(TypeError):
        state.action_to_string()


def test_undo_takes_back_what_child_plays(name):
    for state in positions(load_game(name), seed=0, limit=25):
        before, player, action = fingerprint(state), state.current_player(), state.legal_actions()[-1]
        child = state.child(action)
        after = fingerprint(child)
        assert child.history() == [*state.history(), action] and fingerprint(state) == before
        with pytest.raises(ValueError, match="does not end with"):
            child.undo_action(1 - abs(player), action)
        assert fingerprint(child) == after
        child.undo_action(player, action)
        assert fingerprint(child) == before
    with pytest.raises(ValueError, match="does not end with"):
        state.game.new_initial_state().undo_action(-1, 0)


def test_the_information_state_tensor_says_what_to_use(name):
    for game in (load_game(name), pyspiel.load_game(f"cabriola_{name}")):
        state = replayed(game, mid_game(load_game(name)).history())
        for call in (
            state.information_state_tensor,
            lambda state=state: state.information_state_tensor(0),
            game.information_state_tensor_shape,
            game.information_state_tensor_size,
        ):
            with pytest.raises(NotImplementedError, match="Use observation_tensor"):
                call()


@pytest.mark.parametrize("game", ["cabriola_animouv(stall_limit=6)", "cabriola_goat_n_goat(mountains=3/)"])
def test_the_playthrough_generator_runs(game):
    text = generate_playthrough.playthrough(game, None, seed=0)
    assert "IsTerminal() = True" in text and "InformationStateString(1)" in text
