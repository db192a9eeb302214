"""Animouv's lock, and a deck and names of one's own, from the checks to the notation and the spellings."""

import json

import numpy as np
import pytest
from reference.animouv import CARDS
from reference.playing import mid_game, replayed
from reference.variants import LOPSIDED, NAMES, SCATTERED

from cabriola.envs import load_game
from cabriola.envs.moves import implied_masks
from cabriola.envs.openspiel_types import to_options, to_parameters
from cabriola.scripts.commands.options import game_from
from cabriola.training.config.loading import load_config

OWN = load_game("animouv", lock_last_moved=True, cards=SCATTERED, animals=NAMES)
BY_NAME = [[NAMES[animal] for animal in card] for card in SCATTERED]


def after(*moves, players=2, **options):
    """The animals start in reading order, so the ant is on b2."""
    state = replayed(load_game("animouv", players=players, **options), [*range(12), *range(12, 12 + players)])
    for move in moves:
        state.apply_action(state.string_to_action(move))
    return state


def origins(state):
    return {state.action_to_string(action)[:2] for action in state.legal_actions()}


@pytest.mark.parametrize("players", [2, 4])
def test_the_lock_lasts_one_turn_and_the_token_can_still_be_jumped(players):
    state = after("b2-b1", players=players, lock_last_moved=True)
    assert origins(after("b2-b1", players=players)) - origins(state) == {"b1"}
    assert "locked: ant on b1" in state.observation_string(1)
    with pytest.raises(ValueError, match="the ant on b1 has just moved, so it is locked for this turn"):
        state.string_to_action("b1-a1")
    assert "b1" in origins(after("b2-b1", "c2-c1", players=players, lock_last_moved=True))
    assert after("c2-c1", "e5-e6", "b2-b1", "c1-a1", players=players, lock_last_moved=True).history()


@pytest.mark.parametrize("observation", ["full", "basic"])
@pytest.mark.parametrize("moves", [[], ["b2-a2", "e5-e6", "a2-a1"]], ids=["first move", "in the corner"])
def test_an_observation_tells_which_token_is_locked(moves, observation):
    state = after(*moves, players=3, lock_last_moved=True, observation=observation)
    (mask,) = implied_masks(state.game, state.observation_tensor()[None])
    assert mask.tolist() == state.legal_actions_mask().tolist()


def test_the_default_game_reads_as_it_did():
    assert repr(load_game("animouv", cards=CARDS, lock_last_moved=False)) == "animouv(players=2)"
    assert str(after()).splitlines()[:3] == [
        "   a   b   c   d   e   f",
        "1  .   .   .   .   .   .",
        "2  .  ant bee cat dog  .",
    ]


def test_a_deck_may_be_written_by_name_by_number_or_as_an_array():
    mixed = [[a.upper(), b, NAMES.index(c)] for a, b, c in BY_NAME]
    for cards in (BY_NAME, mixed, np.array(SCATTERED), tuple(map(tuple, SCATTERED))):
        game = load_game("animouv", lock_last_moved=True, cards=cards, animals=NAMES)
        assert game == OWN and json.loads(json.dumps(game.get_parameters()))["cards"] == SCATTERED


def test_a_new_deck_needs_no_new_kernels():
    assert load_game("animouv", cards=LOPSIDED).engine is OWN.engine is load_game("animouv").engine


@pytest.mark.parametrize(
    ("card", "reason"),
    [
        ([1, 1, 2], "shows an animal twice"),
        (["bee", 1, 2], "shows an animal twice"),
        ([3, 0, 1], "same animals as card 0"),
        ([1, 2], "list of 3 animals, not of 2"),
        ("ant", "list of 3 animals, not 'ant'"),
        ([1, 2, 12], "from 0 to 11, not 12"),
        ([1, 2, True], "from 0 to 11, not True"),
        ([1, 2, "foxx"], "unknown animal 'foxx'. Did you mean 'fox'"),
    ],
)
def test_a_wrong_card_is_named(card, reason):
    with pytest.raises(ValueError, match=f"card 17 .*{reason}"):
        load_game("animouv", cards=[*CARDS[:17], card, *CARDS[18:]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cards": CARDS[1:]}, "list of 24 cards, not of 23"),
        ({"cards": None}, "list of 24 cards, not None"),
        ({"lock_last_moved": 1}, "true or false"),
        ({"animals": "abcdefghijkl"}, "list of 12 names"),
        ({"animals": [*NAMES[:11], "Polar-Bear"]}, "'polar bear' and 'Polar-Bear'"),
        *(
            ({"animals": [*NAMES[:11], bad]}, "name 11 must be")
            for bad in ("", " ", 7, "7", "a\n", "\x1b[2J", "x" * 41)
        ),
    ],
)
def test_other_wrong_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        load_game("animouv", **options)


def test_names_are_the_notation_and_change_nothing_else():
    state = mid_game(OWN)
    plain = replayed(load_game("animouv", lock_last_moved=True, cards=SCATTERED), state.history())
    assert state.observation_tensor().tolist() == plain.observation_tensor().tolist()
    assert state.history_strings()[:12] == [NAMES[animal] for animal in state.history()[:12]]
    assert all(name in state.observation_string() for name in NAMES)
    assert [OWN.new_initial_state().string_to_action(name) for name in NAMES] == list(range(12))
    assert OWN.deserialize_state(state.serialize()).history() == state.history()


def test_the_openspiel_spelling():
    parameters = to_parameters(OWN.get_parameters())
    assert parameters["cards"].startswith("11+10+6/11+9+6/")
    assert to_options(parameters, OWN.defaults) == OWN.get_parameters()
    assert to_options({"cards": "ant+bee+3/1+2+4"}, OWN.defaults) == {"cards": [["ant", "bee", 3], [1, 2, 4]]}
    pyspiel = pytest.importorskip("pyspiel")
    import cabriola.envs.openspiel  # noqa: F401

    spiel_game = pyspiel.load_game(OWN.serialize())
    assert spiel_game.game == pyspiel.load_game(str(spiel_game)).game == OWN


def test_the_command_lines_and_a_configs_spelling(tmp_path):
    values = {"lock_last_moved": "true", "cards": json.dumps(BY_NAME), "animals": json.dumps(NAMES)}
    assert game_from("animouv", [f"{key}={value}" for key, value in values.items()], None) == OWN
    options = "".join(f"  {key}: {value}\n" for key, value in values.items())
    (tmp_path / "own.yaml").write_text(f"game: animouv\noptions:\n{options}")
    assert load_game("animouv", **load_config(tmp_path / "own.yaml")[0].options) == OWN
