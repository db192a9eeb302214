"""Animouv's rules and rulings, in positions worked out on paper.

Cards used here: 0 is {0, 1, 3}, 1 is {1, 2, 4}, 5 is {5, 6, 8}, 6 is {6, 7, 9} and 19 is {4, 7, 11}.
"""

import itertools

import pytest
from reference.animouv import CARDS, name, squares_of
from reference.playing import model_of, positions, replayed
from reference.variants import ANIMOUV, label

from cabriola.agents import load_agent
from cabriola.envs import aec_env, load_game

RING = ". . . . . ./. 0 1 2 3 ./. 4 . . 5 ./. 6 . . 7 ./. 8 9 10 11 ./. . . . . ."
# Moving animal 1 from b2 to b1 lines up card 0 along the top. Card 19 stands on a diagonal.
ONE_STEP = "0 . 3 . . ./. 1 . . . ./. . . . . ./2 . 4 . 5 ./. 6 . 7 . 8/9 . 10 . 11 ."
# Moving animal 1 from b3 to c3 lines up cards 0 and 1 at once, on the two diagonals.
CROSS = ". . . . . ./. 0 . 2 . ./. 1 . . . ./. 4 . 3 . ./. . . . . 5/6 7 8 9 10 11"


def position(picture, cards=(5, 6), **options):
    rows = [row.split() for row in picture.split("/")]
    board = ["".join("." if mark == "." else "#" for mark in row) for row in rows]
    game = load_game("animouv", players=len(cards), board=board, **options)
    return replayed(game, [*(int(mark) for row in rows for mark in row if mark != "."), *cards])


def play(state, *texts):
    for text in texts:
        state.apply_action(state.string_to_action(text))
    return state


def ends(state, origin):
    moves = (state.action_to_string(action).split("-") for action in state.legal_actions())
    return {end for start, end in moves if start == origin}


def path(state, move):
    columns = len(state.game.get_parameters()["board"][0])
    return [
        name(divmod(square, columns)) for square in state.game.move_path(state, state.string_to_action(move))
    ]


def seen(state, seat, part):
    return state.game.observation_layout.split(state.observation_tensor(seat))[part]


def test_set_up_places_the_animals_in_reading_order_then_deals_by_seat():
    state = load_game("animouv", players=3).new_initial_state()
    for left in range(12, 0, -1):  # The last animal has a chance node too.
        assert state.chance_outcomes() == [(animal, 1 / left) for animal in range(left)]
        state.apply_action(left - 1)
    for left in (24, 23, 22):
        assert state.chance_outcomes() == [(card, 1 / left) for card in range(left)]
        state.apply_action(left - 1)
    animals = seen(state, 0, "animals")
    assert animals[11, 1, 1] == animals[7, 2, 1] == animals[6, 2, 4] == animals[0, 4, 4] == 1
    assert [seen(state, seat, "my_card").argmax() for seat in range(3)] == [23, 22, 21]
    assert state.current_player() == 0


def test_the_cards():
    assert (CARDS[0], CARDS[11], CARDS[12], CARDS[23]) == ([0, 1, 3], [11, 0, 2], [0, 4, 9], [11, 3, 8])
    assert sorted(itertools.chain(*CARDS)) == sorted(list(range(12)) * 6)
    for card, animals in enumerate(CARDS):
        state = position(RING, (card, (card + 1) % 24))
        assert (seen(state, 0, "my_tokens") == seen(state, 0, "animals")[animals].sum(axis=0)).all()


def test_an_action_is_from_times_squares_plus_to():
    assert position(RING).string_to_action("b2-f2") == 7 * 36 + 11


def test_a_step_goes_to_a_free_square_beside_and_never_diagonally():
    assert ends(position(ONE_STEP), "b2") == {"b1", "a2", "c2", "b3"}
    assert ends(position(ONE_STEP), "a1") == {"b1", "a2"}


def test_a_jump_passes_a_whole_run_and_captures_nothing():
    state = position(RING)
    assert ends(state, "b2") == {"b1", "a2", "f2", "b6"}
    assert seen(play(state, "b2-f2"), 0, "occupied").sum() == 12


def test_a_jump_must_land_on_the_board():
    assert ends(position("0 1 2 3/4 . . 5/6 . . 7/8 9 10 11"), "a1") == set()


def test_a_chain_may_turn_and_stop_anywhere_but_takes_no_steps():
    state = position("0 1 . . . ./. . 2 . . ./. . . 3 . ./. . . . . ./. . . . 4 5/6 7 8 9 10 11")
    assert ends(state, "a1") == {"a2", "c1", "c3", "e3"}
    assert path(state, "a1-e3") == ["a1", "c1", "c3", "e3"]
    assert path(state, "a1-a2") == ["a1", "a2"]


def test_a_step_is_not_followed_by_a_jump():
    state = position("0 . 1 . . ./. . . . . ./. . . . . ./. . . . . ./. . 2 3 4 5/6 7 8 9 10 11")
    assert ends(state, "a1") == {"b1", "a2"}


def test_the_start_is_free_during_a_chain_and_is_no_place_to_end():
    # Were b1 still taken, the chain could jump back from d1 over c1 and b1 to a1, and on to a3.
    state = position(". 0 1 . . ./2 . . . . ./. . . . . ./. . . . . ./. . . 3 4 5/6 7 8 9 10 11")
    assert ends(state, "b1") == {"a1", "b2", "d1"}
    with pytest.raises(ValueError, match="may not end where it began"):
        state.string_to_action("b1-b1")


@pytest.mark.parametrize(
    ("top", "move", "score"),
    [
        ("0 . 3 . . ./. 1 . . . ./. . . . . .", "b2-b1", 1),
        ("3 . . . . ./. 0 . . . ./1 . . . . .", "b2-a2", 1),
        ("1 . . . . ./. 3 . . . ./. 0 . . . .", "b3-c3", 1),
        (". . 1 . . ./. 0 . . . ./. 3 . . . .", "b3-a3", 1),
        ("0 1 . . 3 ./. . . . . ./. . . . . .", "e1-d1", 0),
        ("0 1 . . . ./. . 3 . . ./. . . . . .", "c2-b2", 0),
        (". . . . 0 1/. . . . . ./3 . . . . .", "a3-a2", 0),
    ],
    ids=["row", "column", "diagonal", "other diagonal", "gap", "corner", "round the edge"],
)
def test_a_card_needs_three_consecutive_squares_in_any_order(top, move, score):
    state = position(f"{top}/. . . . . ./. . . 2 4 5/6 7 8 9 10 11", (0, 6))
    assert play(state, move).scores() == [score, 0]


def test_other_tokens_may_stand_beyond_the_line():
    state = position("2 0 . 3 4 ./. . 1 . . ./. . . . . ./. . . . . ./. . . . . 5/6 7 8 9 10 11", (0, 6))
    assert play(state, "c2-c1").scores() == [1, 0]


def test_only_the_end_of_a_chain_counts():
    picture = "1 2 . 4 . ./. . 0 . . ./. . 3 . . ./. . . . . ./. . . . . 5/6 7 8 9 10 11"
    assert path(position(picture), "a1-e1") == ["a1", "c1", "e1"]
    assert play(position(picture, (0, 6)), "a1-c1").scores() == [1, 0]
    assert play(position(picture, (0, 6)), "a1-e1").scores() == [0, 0]


def test_a_card_is_won_whoever_moved():
    state = play(position(ONE_STEP, (5, 0)), "b2-b1")
    assert state.scores() == [0, 1] and len(state.chance_outcomes()) == 22
    play(state, "card 9")
    assert seen(state, 1, "my_card")[9] == seen(state, 0, "won")[0] == 1 and state.current_player() == 1


def test_winners_draw_in_turn_order_from_the_mover():
    state = play(position(CROSS, (0, 5, 1)), "f5-f4", "f4-f3", "b3-c3")
    assert state.scores() == [1, 0, 1]
    play(state, "card 20", "card 21")
    assert [seen(state, seat, "my_card").argmax() for seat in range(3)] == [21, 5, 20]
    assert state.current_player() == 0


def test_a_card_that_is_aligned_when_dealt_waits_for_the_next_move():
    picture = "0 1 3 . . ./. . . . . ./. . . . . ./. . . . . ./. . . 2 4 5/6 7 8 9 10 11"
    assert position(picture, (0, 6)).scores() == [0, 0]
    assert play(position(picture, (0, 6)), "f5-f4").scores() == [1, 0]
    assert play(position(picture, (0, 6)), "a1-a2").scores() == [0, 0]


def test_a_card_that_is_aligned_when_drawn_waits_for_the_next_move():
    state = play(position(CROSS, (0, 5)), "b3-c3", "card 1")
    assert state.scores() == [1, 0] and seen(state, 1, "possible")[1, 1] == 1
    assert play(state, "f5-f4").scores() == [2, 0]


def test_a_card_that_stood_aligned_is_ruled_out():
    state = position(ONE_STEP)
    assert seen(state, 0, "possible")[1].tolist() == [card != 5 for card in range(24)]
    play(state, "b2-b1", "b1-b2")
    assert seen(state, 0, "possible")[1].tolist() == [card not in (0, 5, 19) for card in range(24)]


def test_a_stall_ends_the_game_as_it_stands_and_ties_share_the_win():
    state = play(position(CROSS, (0, 5, 1), stall_limit=2), "b3-c3", "card 20", "card 21", "f5-f4")
    assert seen(state, 0, "stall") == 0.5 and state.returns() == [0, 0, 0]
    assert play(state, "f4-f3").is_terminal() and state.returns() == [0.25, -0.5, 0.25]


def test_a_win_on_the_last_allowed_move_resets_the_count():
    state = play(position(ONE_STEP, (0, 6), stall_limit=2), "e4-e3", "b2-b1", "card 20")
    assert state.current_player() == 0 and seen(state, 0, "stall") == 0


def test_a_stall_is_a_termination():
    env = aec_env("animouv", stall_limit=1)
    env.reset(seed=0)
    while not any(env.terminations.values()):
        env.step(env.game_state.legal_actions()[0])
    assert sum(env.game_state.scores()) < 24 and not any(env.truncations.values())


def test_the_last_card_goes_to_the_first_winner_and_seats_without_one_keep_moving():
    game = ANIMOUV[4]
    for seed in range(500):
        short = None
        for state in positions(game, seed, load_agent("greedy", game, seed=seed), limit=5000):
            if state.is_chance_node() and len(state.legal_actions()) == 1 and sum(state.scores()) > 20:
                short = state.clone()
        if short:
            break
    model = model_of(short)
    assert "too few cards for the winners" in model.reached
    last = short.legal_actions()[0]
    short.apply_action(last)
    assert seen(short, model.drawers[0], "my_card")[last] == 1 and short.current_player() == model.turn
    assert state.is_terminal() and sum(state.scores()) == 24


def test_finding_a_cards_draw_searches_the_history_once_however_long_it_is_held():
    class History(list):
        searches = 0

        def index(self, *arguments):
            self.searches += 1
            return super().index(*arguments)

    state = play(position(ONE_STEP, (0, 6)), "e4-e3", "e3-e4", "b2-b1", "card 20")
    events = History(state.events)
    for move in ["e4-e3", "e3-e4"] * 20:
        events.append(play(state, move).history()[-1])
        assert [state.game.secret_events(state.record[0], events, seat) for seat in (0, 1)] == [[17], [13]]
    assert events.searches == 2


def test_a_draw_in_one_history_is_not_mistaken_for_that_in_another():
    late = play(position(ONE_STEP, (0, 6)), "b2-b1", "card 20")
    early, swapped = (replayed(late.game, [*late.history()[:12], *cards]) for cards in [(20, 6), (6, 20)])
    found = [s.game.secret_events(s.record[0], s.events, 0) for s in (late, early, swapped, late)]
    assert found == [[15], [12], [12], [15]]


@pytest.mark.parametrize("game", ANIMOUV[::2] + ANIMOUV[5::2], ids=label)
def test_move_path_is_a_shortest_legal_way(game):
    decisions = [state.clone() for state in positions(game, seed=0, limit=60) if state.current_player() >= 0]
    assert decisions
    for state in decisions[::20]:
        model = model_of(state)
        for move in model.moves():
            squares, (start, end) = squares_of("-".join(path(state, move))), squares_of(move)
            assert (squares[0], squares[-1], len(squares) - 1) == (start, end, model.distances(start)[end])
            for here, there in itertools.pairwise(squares):
                steps, jumps = model.hops(here, set(model.at.values()) - {start})
                assert there in (jumps if len(squares) > 2 else jumps | steps)
