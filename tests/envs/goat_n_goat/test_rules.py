"""The rules and rulings of Goat 'n' Goat, in positions worked out on paper."""

from collections import Counter

import numpy as np
import pytest
from reference.goat_n_goat import GOATS

from cabriola.envs import load_game

COPIES = [10, 8, 5, 3, 2]


def play(state, script):
    """Moves are set apart by commas, and goats that chance draws by spaces."""
    for phrase in script.split(","):
        for text in phrase.split() if state.is_chance_node() else [phrase]:
            state.apply_action(state.string_to_action(text))
    return state


def position(script, **options):
    return play(load_game("goat_n_goat", **options).new_initial_state(), script)


def moves(state):
    return {state.action_to_string(action) for action in state.legal_actions()}


def seen(state, part, seat=0):
    return state.game.observation_layout.split(state.observation_tensor(seat))[part]


def goats(shares):
    return " ".join(np.repeat(GOATS, (shares * COPIES).round().astype(int).ravel()))


def four_blues(**options):
    """Seat 0 has just put a fourth goat on its blue flock, and has yet to take."""
    return position(
        "B1 B1 R1, G1 G1 G2 G2, B2 B2 R2 R2 R3 R3, play B1 B1, take B2, R4, play G1, take R2, R4, "
        "play R1, take B2, G3, play G1, take R2, G3, play B2 B2",
        **options,
    )


def drain(state, until, claim=False):
    """Play low, draw low, and claim or not, until the deck holds `until` goats at a chance node."""
    while not (state.is_chance_node() and round(84 * seen(state, "deck_size")[0]) == until):
        legal = state.legal_actions()
        if state.is_chance_node():
            state.apply_action(min(legal, key=lambda goat: goat % 5))
        else:
            state.apply_action(legal[-1] if "pass" in moves(state) and not claim else legal[0])
    return state


def finish_turn(state):
    seat, made = state.current_player(), []
    while state.current_player() == seat:
        made.append(state.action_to_string(state.legal_actions()[-1]))
        state.apply_action(state.legal_actions()[-1])
    return made


def test_the_deck():
    state = load_game("goat_n_goat").new_initial_state()
    assert state.chance_outcomes() == [(goat, COPIES[goat % 5] / 84) for goat in range(15)]
    assert state.action_to_string(7) == "G3"
    assert 4 not in play(state, "R5 R5").legal_actions()


def test_set_up_deals_each_seat_in_full_and_then_the_row():
    hands = ["R1 R1 R1", "R2 R2 R2 R2", "G1 G1 G1 G1", "G2 G2 G2 G2 G2", "B1 B1 B1 B1 B1"]
    state = position(", ".join([*hands, "R3 R4 R5 B3 B4 B5"]), players=5)
    assert [goats(seen(state, "hand", seat)) for seat in range(5)] == hands
    assert goats(seen(state, "row")) == "R3 R4 R5 B3 B4 B5" and state.current_player() == 0
    assert (seen(state, "mountains") == 1).all() and not seen(state, "flocks").any()


def test_the_action_ids():
    state = position("R1 R1 R1, G1 G1 G1 G1, B1 B1 B1 B1 B1 B1")
    texts = [state.action_to_string(action) for action in range(state.game.num_distinct_actions())]
    assert Counter(text.split()[0] for text in set(texts)) == {
        "play": 550,
        "take": 15,
        "discard": 15,
        "claim": 21,
        "pass": 1,
    }
    expected = ["play B1", "play R5 R5 G5 G5 B5 B5", "take R1", "discard R1", "claim R3", "claim G3", "pass"]
    assert [texts[action] for action in (0, 549, 550, 565, 580, 587, 601)] == expected


def test_a_play_is_any_goats_of_one_value():
    state = position("R2 B2 G3, G1 G1 G1 G1, B1 B1 B1 B1 B1 B1")
    assert moves(state) == {"play R2", "play B2", "play R2 B2", "play G3"}
    assert state.string_to_action(" PLAY b2  r2") == state.string_to_action("play R2 B2")


def test_the_value_says_how_many_to_take_and_the_refill_comes_last():
    state = position("R2 R2 B2, G1 G1 G1 G1, R1 B1 B1 B1 B1 B1, play R2 R2 B2")
    assert goats(seen(state, "flocks")[0]) == "R2 R2 B2" and moves(state) == {"take R1", "take B1"}
    assert moves(play(state, "take R1")) == {"take B1"}  # Still a decision, and the row is not refilled.
    assert play(state, "take B1, G5").is_chance_node()
    assert play(state, "G5").current_player() == 1 and goats(seen(state, "hand")) == "R1 B1"
    assert goats(seen(state, "known", 1)[1]) == "R1 B1"


@pytest.mark.parametrize(
    ("second", "flocks", "score"),
    [("R1", "R1 B2", -2), ("R2", "R2 R2 R2 B2", 0), ("R3", "R2 R2 R3 B2", 0), ("G1", "R2 R2 G1 B2", 0)],
)
def test_only_a_lower_goat_turns_its_own_flock_into_penalties(second, flocks, score):
    state = position(f"R2 R2 B2, G1 G1 G1 G1, {second} B1 B1 B1 B1 B1, play R2 R2 B2, take {second}, take B1")
    play(state, f"G5 G5, play G1, take B1, G4, play {second}")
    assert goats(seen(state, "flocks")[0]) == flocks and state.scores() == [score, 0]
    assert not seen(state, "discards").any()


def test_a_hand_reaches_twelve_and_each_discard_is_a_penalty_shown_to_all():
    state = position("R3 R5 R5, G1 G1 G1 G1, B1 B1 B1 B1 B1 B1")
    for value, other in [("R3", "G1"), ("R5", "G2"), ("R5", None)]:
        play(state, f"play {value}")
        for _ in range(int(value[1])):
            state.apply_action(state.legal_actions()[-1])
        if other:
            if value == "R5":
                assert round(12 * seen(state, "hand_sizes")[0]) == 9
                play(state, "discard B1")
            refill = "B2 B2 B2" if value == "R3" else "R1 R1 R1 R1 R1"
            play(state, f"{refill}, play G1")
            state.apply_action(state.legal_actions()[0])
            play(state, other)
    assert seen(state, "hand_sizes")[0] == 1
    for penalties in range(2, 6):
        assert {move.split()[0] for move in moves(state)} == {"discard"}
        state.apply_action(state.legal_actions()[0])
        assert state.scores() == [-penalties, 0]
    assert state.is_chance_node() and not seen(state, "discards").any()
    assert state.information_state_string(1).endswith(state.history_strings()[-1])


@pytest.mark.parametrize(
    ("options", "claims"),
    [
        ({}, {"claim B3"}),
        ({"claim_margin": 0}, {"claim B3", "claim B4"}),
        ({"mountains": [3, 3]}, {"claim B3"}),
    ],
)
def test_a_claim_comes_after_the_takes_and_needs_value_plus_margin(options, claims):
    assert moves(play(four_blues(**options), "take R3, take R3")) == {*claims, "pass"}


def test_the_claim_is_skipped_when_nothing_can_be_claimed():
    assert play(four_blues(mountains=[4]), "take R3, take R3").is_chance_node()


def test_a_claim_spends_the_whole_flock_and_one_copy_of_the_mountain():
    state = play(four_blues(claim_margin=0, mountains=[3, 3]), "take R3, take R3, claim B3")
    assert state.scores() == [3, 0] and seen(state, "mountains")[:, 0].tolist() == [1, 1, 0.5]
    assert goats(seen(state, "discards")) == "B1 B1 B2 B2" and goats(seen(state, "flocks")[0]) == "R1"


def test_passing_keeps_the_flock():
    state = play(four_blues(), "take R3, take R3, pass")
    assert state.is_chance_node() and state.scores() == [0, 0]
    assert goats(seen(state, "flocks")[0]) == "R1 B1 B1 B2 B2"


def test_one_claim_a_turn():
    state = position(
        "R1 R1 R1, G1 G1 G1 G1, B3 B3 B3 G2 G2 G2, play R1 R1 R1, take B3, pass, R2, play G1, take G2, R2",
        claim_margin=0,
    )
    play(state, "play B3, take B3, take B3, take R2, pass, R4 R4 R4, play G1, take G2, R5")
    play(state, "play B3 B3, take R4, take R4, take R4")
    assert moves(state) == {"claim R3", "claim B3", "pass"}
    assert play(state, "claim R3").is_chance_node()


def test_two_players_stop_at_the_last_card():
    state = drain(load_game("goat_n_goat").new_initial_state(), until=1, claim=True)
    assert seen(state, "discards").any() and [odds for _, odds in state.chance_outcomes()] == [1]
    state.apply_action(state.legal_actions()[0])
    assert state.is_terminal()
    assert state.scores() == (126 * seen(state, "claimed") - 84 * seen(state, "penalties")).round().tolist()


def test_more_players_go_on_with_the_discard_pile_from_the_last_card():
    state = drain(load_game("goat_n_goat", players=3).new_initial_state(), until=1, claim=True)
    discards = goats(seen(state, "discards"))
    state.apply_action(state.legal_actions()[0])
    assert discards and goats(seen(state, "deck")) == discards and not seen(state, "discards").any()
    drain(state, until=1, claim=True).apply_action(state.legal_actions()[0])
    assert state.is_terminal()


def test_an_empty_discard_pile_ends_the_second_pass_at_once():
    state = drain(load_game("goat_n_goat", players=3).new_initial_state(), until=1)
    state.apply_action(state.legal_actions()[0])
    assert state.is_terminal()


def test_the_final_round_gives_each_seat_a_turn_without_refills():
    state = drain(load_game("goat_n_goat", players=4, final_round=True).new_initial_state(), until=1)
    turns = sum(text.startswith("play") for text in state.history_strings())
    state.apply_action(state.legal_actions()[0])
    shortfalls = []
    for later in range(4):
        assert state.current_player() == (turns + later) % 4
        row, made = len(goats(seen(state, "row")).split()), finish_turn(state)
        value, takes = int(made[0][-1]), sum(move.startswith("take") for move in made)
        assert takes == min(value, row)
        shortfalls.append((takes, value))
    assert state.is_terminal()
    assert any(0 < takes < value for takes, value in shortfalls) and shortfalls[-1][0] == 0
