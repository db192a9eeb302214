"""The readers of move strings and of saved states."""

import functools
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.playing import fingerprint, positions, replayed
from reference.variants import ANIMOUV, GOAT_N_GOAT, VARIANTS, label

from cabriola.envs import load_game

FIXTURES = Path(__file__).parents[1] / "fixtures"

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.integers(-2, 30) | st.floats() | st.text(max_size=8),
    lambda values: st.lists(values, max_size=4) | st.dictionaries(st.text(max_size=8), values, max_size=3),
    max_leaves=6,
)
words = st.sampled_from(
    [
        "play",
        "take",
        "discard",
        "claim",
        "pass",
        "card",
        "ant",
        "R1",
        "G2",
        "B3",
        "B9",
        "R0",
        "a1",
        "b2",
        "h8",
        "i9",
        "-",
        "7",
        "-1",
    ]
)


@functools.cache
def sample_states():
    games = ANIMOUV[0], ANIMOUV[5], ANIMOUV[7], GOAT_N_GOAT[0], GOAT_N_GOAT[7]
    return [state.clone() for game in games for state in positions(game, seed=0, limit=60)]


states = st.deferred(lambda: st.sampled_from(sample_states()))


@pytest.mark.parametrize("game", [*ANIMOUV[::3], ANIMOUV[5], GOAT_N_GOAT[0]], ids=label)
def test_every_action_has_its_own_name(game):
    state = next(s for s in positions(game, seed=0) if not s.is_chance_node())
    actions = range(game.num_distinct_actions())
    assert len({state.action_to_string(action) for action in actions}) == len(actions)


@given(states, st.data())
def test_a_move_is_read_in_any_case_and_spacing(state, data):
    if not state.is_terminal():
        action, gap = (
            data.draw(st.sampled_from(state.legal_actions())),
            data.draw(st.text(" \t\r\n", min_size=1)),
        )
        recase = data.draw(st.sampled_from([str, str.upper, str.lower, str.title]))
        text = gap + recase(state.action_to_string(action)).replace(" ", gap) + gap
        assert state.string_to_action(text) == action


@given(states, st.text() | st.lists(words, max_size=4).map(" ".join))
def test_any_text_is_a_legal_move_or_refused(state, text):
    def letters(text):
        return sorted(filter(str.isalnum, text.casefold()))

    try:
        action = state.string_to_action(text)
    except ValueError as error:
        assert len(str(error)) < 400
    else:
        assert action in state.legal_actions() and letters(state.action_to_string(action)) == letters(text)


def check_read_or_refused(game, text):
    try:
        state = game.deserialize_state(text)
    except ValueError as error:
        assert len(str(error)) < 600
    else:
        assert json.dumps(state.history()) == json.dumps(json.loads(text.lstrip("\ufeff"))["history"])
        assert fingerprint(state) == fingerprint(replayed(game, state.history()))


@given(states, st.sampled_from(["top", "options", "history"]), json_values, st.data())
def test_a_saved_state_with_an_edited_value_is_legal_or_refused(state, level, value, data):
    saved = json.loads(state.serialize())
    holder = saved.get(level) or saved
    holder[data.draw(st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder)))))] = (
        value
    )
    check_read_or_refused(state.game, json.dumps(saved))


@given(states, st.text(max_size=3), st.data())
def test_a_saved_state_with_edited_text_is_legal_or_refused(state, patch, data):
    text = state.serialize()
    start = data.draw(st.integers(0, len(text)))
    check_read_or_refused(state.game, text[:start] + patch + text[start + data.draw(st.integers(0, 9)) :])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"format": "other"}, "not a Cabriola state"),
        ({"version": 2}, "newer"),
        ({"version": True}, "its version is True"),
        ({"game": "goat_n_goat"}, "of the game 'goat_n_goat'"),
        ({"options": {"players": 3}}, "other options"),
        ({"options": {"self": 3}}, "unknown animouv option"),
        ({"history": "012"}, "list"),
        ({"history": [0, 1, 1]}, "entry 2"),
        ({"history": [0, True]}, "entry 1"),
        ({"history": [0, 1.0]}, "entry 1"),
        ({"history": [-1]}, "entry 0"),
    ],
)
def test_a_wrong_saved_state_names_the_cause(edit, message):
    game = load_game("animouv")
    with pytest.raises(ValueError, match=message):
        game.deserialize_state(json.dumps(json.loads(game.new_initial_state().serialize()) | edit))


def test_a_state_that_was_saved_before_an_option_existed_has_its_default():
    game = load_game("animouv")
    *_, state = positions(game, seed=0, limit=20)
    saved = json.loads(state.serialize())
    del saved["options"]["stall_limit"]
    assert fingerprint(game.deserialize_state(json.dumps(saved))) == fingerprint(state)
    with pytest.raises(ValueError, match="other options"):
        load_game("animouv", stall_limit=7).deserialize_state(json.dumps(saved))


def test_what_is_no_saved_state_is_refused():
    cases = [
        ("", "JSON"),
        ("[" * 10**6, "JSON"),
        ("9" * 10**5, "JSON"),
        (" " * 10**7, "limit"),
        (b"{}", "text"),
    ]
    for text, message in cases:
        with pytest.raises(ValueError, match=message):
            load_game("animouv").deserialize_state(text)


@pytest.mark.parametrize("game", VARIANTS, ids=label)
def test_a_saved_state_survives_a_text_editor(game):
    *_, state = positions(game, seed=0, limit=40)
    text = "\ufeff" + json.dumps(json.loads(state.serialize()), indent=2, sort_keys=True).replace(
        "\n", "\r\n"
    )
    assert fingerprint(game.deserialize_state(text)) == fingerprint(state)


@pytest.mark.parametrize(
    ("name", "last_moves", "scores"),
    [("animouv", ["b2-b1", "card 9"], [0, 1]), ("goat_n_goat", ["take R3", "claim B3"], [3, 0])],
)
def test_version_1_saved_states_still_open(name, last_moves, scores):
    text = (FIXTURES / f"state-v1-{name}.json").read_text()
    state = load_game(name, **json.loads(text)["options"]).deserialize_state(text)
    assert state.history_strings()[-2:] == last_moves and state.scores() == scores
