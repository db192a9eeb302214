import itertools
import random
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
from reference.playing import mid_game, positions, replayed
from reference.variants import NAMES as ANIMAL_NAMES
from reference.variants import VARIANTS, label

from cabriola.agents import load_agent
from cabriola.envs import load_game
from cabriola.envs.animouv.notation import cell_name, cell_of
from cabriola.envs.drawing.picture import picture_of

NAMES = ["animouv", "goat_n_goat"]


def some_positions(game, count=12):
    """The first and the last of a game, and some on the way, chance nodes included."""
    states = [state.clone() for state in positions(game, 0, load_agent("greedy", game), limit=400)]
    return [states[0], *random.Random(0).sample(states, count), states[-1]]


def having(attribute, svg):
    return ElementTree.fromstring(svg).findall(f".//*[@{attribute}]")


def words(svg):
    return list(ElementTree.fromstring(svg).itertext())


@pytest.mark.parametrize("game", VARIANTS, ids=label)
def test_every_position_is_plain_svg_of_one_size(game):
    sizes = set()
    for state, seat in itertools.product(some_positions(game), (None, game.num_players() - 1)):
        svg = state.to_svg(seat)
        sizes.add(ElementTree.fromstring(svg).get("viewBox"))
        assert not any(part in svg for part in ("href", "url(", " id=", "<style", "nan", 'width="-'))
        ours = set(svg).difference(*game.get_parameters().get("animals", ()))
        assert all(ord(letter) < 0x2300 for letter in ours), "emoji need a system font"
    assert len(sizes) == 1


@pytest.mark.parametrize("game", VARIANTS, ids=label)
def test_a_seats_picture_does_not_depend_on_hidden_cards(game):
    rng, differences = random.Random(0), 0
    opening = [state.clone() for state in positions(game, 1, limit=40)][::6]
    for state in [*opening, *some_positions(game, 6)]:
        for seat in range(game.num_players()):
            twin = state.resample_from_infostate(seat, rng.random)
            assert twin.to_svg(seat) == state.to_svg(seat)
            assert picture_of(twin, seat).belief() == picture_of(state, seat).belief()
            differences += twin.to_svg() != state.to_svg()
    assert differences, "the full table must show what the seats cannot see"


@pytest.mark.parametrize("game", VARIANTS, ids=label)
def test_each_legal_move_has_clicks_of_its_own_on_things_in_the_picture(game):
    for state in (state for state in some_positions(game) if state.current_player() >= 0):
        picture = picture_of(state, state.current_player())
        things = Counter(thing.get("data-click") for thing in having("data-click", picture.to_svg()))
        clicks = [tuple(picture.gesture(action).clicks) for action in state.legal_actions()]
        assert len(set(clicks)) == len(clicks)
        assert all(Counter(keys) <= things for keys in clicks)


def test_a_jump_chain_is_shown_with_every_landing():
    game = load_game("animouv")
    state = mid_game(game)
    action = max(state.legal_actions(), key=lambda action: len(game.move_path(state, action)))
    squares = game.move_path(state, action)
    assert len(squares) > 2
    state.apply_action(action)

    svg = state.to_svg(0)
    assert "-".join(cell_name(cell_of(square, 6)) for square in squares) in svg
    centres = 100 * np.array([(square % 6, square // 6) for square in squares]) + 50
    assert all(f"M{x} {y}Q" in svg for x, y in centres[:-1]), "an arc leaves each square but the last"
    (token,) = having("data-route", svg)
    assert token.get("data-route").split() == [f"{x},{y}" for x, y in centres - centres[-1]]


def test_a_turn_of_goats_is_told_from_its_play_on():
    game = load_game("goat_n_goat", players=3)
    state, tellers = next(s for s in positions(game, 0) if not s.is_chance_node()), []
    for _ in range(12):
        seat, turn = state.current_player(), []
        while state.current_player() == seat:
            turn.append(state.action_to_string(state.legal_actions()[-1]))
            state.apply_action(state.legal_actions()[-1])
        while state.is_chance_node():
            state.apply_action(state.legal_actions()[0])
        told = picture_of(state, 0).last_move().replace(",", "").split()
        assert [word for word in told if word[0] in "RGB"] == [w for move in turn for w in move.split()[1:]]
        tellers.append(int(told[1]))
    assert tellers == [0, 1, 2] * 4


def test_a_play_warns_of_the_penalties_that_it_brings():
    warned = 0
    for state in positions(load_game("goat_n_goat"), 0):
        if state.current_player() >= 0 and state.action_to_string(state.legal_actions()[0]).startswith(
            "play"
        ):
            seat = state.current_player()
            for action in state.legal_actions():
                after = state.clone()
                after.apply_action(action)
                warning = picture_of(state, seat).gesture(action).warning
                lost = int(warning.split()[2]) if warning else 0
                assert lost == state.scores()[seat] - after.scores()[seat]
                warned += bool(warning)
    assert warned


def test_the_belief_favours_the_card_that_a_seat_works_towards():
    game, hits, asked = load_game("animouv"), 0, 0
    for state in positions(game, 0, load_agent("greedy", game)):
        s = state.record[0]
        if state.current_player() == 0 and s.stall >= 2 and s.card[1] >= 0:
            shown = [
                set(g.get("aria-label").split())
                for g in having("aria-label", picture_of(state, 0).belief()[0])
            ]
            held = str(state).split("seat 1:")[1].split("(")[1].split(")")[0]
            hits, asked = hits + (set(held.split()) in shown), asked + 1
    assert hits > 0.7 * asked > 0


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_shows_the_full_table(name):
    state = mid_game(load_game(name))
    assert state._repr_svg_() == state.to_svg() != state.to_svg(0)


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name):
    names = ["<b>&amp;", '"><g a="']
    assert set(names) <= set(words(picture_of(mid_game(load_game(name)), 0, names).to_svg()))


@pytest.mark.parametrize("seat", [-1, 2, 0.0, True, "0"])
def test_a_bad_seat_is_refused(seat):
    with pytest.raises(ValueError, match="player must be a whole number from 0 to 1"):
        mid_game(load_game("animouv")).to_svg(seat)


def test_a_game_without_a_picture_says_so(monkeypatch):
    state = mid_game(load_game("animouv"))
    monkeypatch.setattr(type(state.game), "picture", None)
    assert state._repr_svg_() is None
    with pytest.raises(ValueError, match="has no picture"):
        state.to_svg()


def test_animouv_shows_the_locked_token_and_the_users_names_as_text():
    game = load_game("animouv", lock_last_moved=True, animals=ANIMAL_NAMES)
    state = replayed(game, [*range(12), 0, 1])
    assert "locked" not in state.to_svg(0)
    state.apply_action(state.string_to_action("e2-e1"))
    labels = [part.get("aria-label") for part in having("data-click", state.to_svg(0))]
    assert [text for text in labels if "locked" in text] == ["<b>&amp; on e1, locked"]
    assert {"<b>&amp;", "lion", "polar bear"} <= set(words(state.to_svg(0)))
