"""The page itself, played with the mouse, the keyboard, two tabs and a phone's screen."""

import re
import threading

import pytest
from browsing import (
    LAPTOP,
    PHONE,
    button,
    click_move,
    greedy_move,
    in_sight,
    is_to,
    lit,
    play_until,
    return_to,
    secrets_drawn,
    set_pace,
    thing,
    wait_for,
    wait_for_version,
)
from playwright.sync_api import expect

from cabriola.agents import Agent
from cabriola.envs import load_game
from cabriola.envs.drawing.picture import picture_of
from cabriola.scripts.web.lobby import Lobby

SHORT = load_game("animouv", stall_limit=8)
DOUBLE_CLICKS = [{"again_after": 0.06, "count": 2}, {"again_after": 0.25, "count": 1}]


def fits(page, size):
    return page.evaluate("document.documentElement.scrollWidth") <= size["width"]


# Playing


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size", "option", "value"),
    [("animouv", LAPTOP, "lock_last_moved", True), ("goat_n_goat", PHONE, "claim_margin", 0)],
    ids=["animouv", "goats"],
)
def test_a_whole_game(site, name, size, option, value):
    lobby = site.serve(Lobby(seed=1))
    page = site.open_tab(size)
    page.check(f"#games [value={name}]")
    page.select_option("#players", "3")
    for seat, player in enumerate(["greedy", "human", "greedy"]):
        page.locator("#seats select").nth(seat).select_option(player)
    expect(page.locator("#seat-0-note")).to_contain_text("Easy")
    page.select_option(f"[name={option}]", str(value).lower())
    page.person.click(button(page, "Deal"))
    wait_for_version(page, 0)
    set_pace(page, "at once")

    session = lobby.browser_game.session
    assert session.record.agents == ("greedy", "human", "greedy")
    assert session.state.game == load_game(name, players=3, **{option: value})
    while page.wait_for_selector("#game:not([data-waiting-for=agent])") and not session.over:
        click_move(page, lobby, greedy_move(session.state))

    wait_for(page, "nothing")
    totals = page.locator("#scores tr td:last-child").all_inner_texts()
    assert totals == [str(score).replace("-", "\N{MINUS SIGN}") for score in session.state.scores()]
    assert ("you" in page.inner_text("#headline").lower()) == (session.state.returns()[1] > 0)
    assert page.locator("#log li").count() == session.record.moves and fits(page, size)
    page.person.click(button(page, "Play again"))
    wait_for(page, "move")
    assert lobby.browser_game.session is not session


@pytest.mark.slow
def test_a_token_shows_where_it_can_go_and_opponents_move_one_by_one(site):
    lobby = site.serve(Lobby("animouv", ["human", "random", "random"], seed=0))
    page, state = site.open_tab(), lobby.browser_game.session.state
    set_pace(page, "when I click")
    expect(page.locator("#undo")).to_be_disabled()
    moves = [state.action_to_string(action).split("-") for action in state.legal_actions()]
    for square in ("b2", "e4"):
        page.person.click(thing(page, square))
        assert lit(page, "target") == {end for start, end in moves if start == square}
    page.person.click(thing(page, "a1"))
    assert not lit(page, "target") and not lobby.browser_game.session.log

    click_move(page, lobby, state.string_to_action("b2-b1"))
    for moves_made in (1, 2):
        expect(page.locator("#log li")).to_have_count(moves_made)
        assert page.inner_text("#last-move").startswith(f"Seat {moves_made - 1} moved")
        page.person.click(button(page, "Next move"))
    expect(page.locator("#headline")).to_have_text("Your turn to move")

    table = page.inner_html("#panels")
    page.reload()
    expect(page.locator("#log li")).to_have_count(3)
    assert page.inner_html("#panels") == table
    page.person.click(button(page, "Undo"))
    expect(page.locator("#log li")).to_have_count(0)
    expect(page.locator("#message")).to_contain_text("dealt afresh")

    page.person.click(button(page, "New game"))
    expect(page.locator("#setup-fate")).to_contain_text("stays in Saved games")
    page.person.click(button(page, "Deal"))
    expect(page.locator("#setup")).to_be_hidden()
    assert page.inner_text("#message") == ""


@pytest.mark.slow
def test_the_panels_give_rules_advice_and_belief_with_names_as_text(site, valuer):
    lobby = site.serve(Lobby("animouv", ["human", valuer()], hint=valuer(), seed=0))
    page = site.open_tab()
    expect(page.locator("#rules")).to_contain_text("unbroken run")
    for words in ("share a side", "grey squares", "click only the square where the chain ends"):
        assert words in page.inner_text("#rules")
    page.person.click(button(page, "Advice"))
    expect(page.locator("#belief")).to_contain_text("23 possible cards")
    expect(page.locator("#value")).to_contain_text("\N{MINUS SIGN}")
    expect(page.locator("#opinion")).to_contain_text("not a chance of winning")
    second = page.locator(".suggestion").nth(1)
    move = second.get_attribute("value")
    second.hover()
    assert second.inner_text().endswith("25%") and lit(page, "previewed") == set(move.split("-"))

    page.person.click(second)
    expect(page.locator("#log li")).to_have_count(2)
    assert move in lobby.browser_game.session.log[0]
    assert "<i>valuer" in page.text_content("#log") and "<i>valuer" in page.text_content("#panels")
    page.person.click(button(page, "Saved games"))
    expect(page.locator("#saved-games")).to_contain_text("<i>valuer")
    assert not page.locator("i").count()


@pytest.mark.slow
def test_a_goat_on_its_way_to_the_hand_catches_no_click(site):
    lobby = site.serve(Lobby("goat_n_goat", ["human", "greedy"], seed=0))
    play_until(lobby, lambda game: is_to("take")(game) and game.session.state.record[0].takes_left >= 2)
    page = site.open_tab()
    click_move(page, lobby, lobby.browser_game.session.state.legal_actions()[0])
    beneath = page.locator("#panels [data-route]").evaluate(
        """goat => {
            goat.animate({translate: ["0 -98px", "0 -98px"]}, 60000);
            const box = goat.getBoundingClientRect();
            const hit = document.elementFromPoint(box.x + box.width / 2, box.y + 20);
            return hit.closest("[data-click]").dataset.click;
        }"""
    )
    assert beneath.startswith("row")


@pytest.mark.parametrize(
    ("name", "mark"), [("animouv", "Wins a card"), ("goat_n_goat", "flock, which costs")]
)
def test_advice_marks_a_move_that_wins_a_card_or_loses_a_flock(site, name, mark):
    def marked_moves(state):
        picture = picture_of(state, state.current_player())
        return [action for action in state.legal_actions() if mark.lower() in "".join(picture.stakes(action))]

    class Bold(Agent):
        def act(self, state):
            return marked_moves(state)[0]

    lobby = site.serve(Lobby(name, ["human", "random"], hint=Bold(), seed=0))
    play_until(lobby, lambda game: game.waiting_for == "move" and marked_moves(game.session.state))
    page = site.open_tab()
    page.person.click(button(page, "Advice"))
    assert mark in page.inner_text(".suggestion")


def test_an_agent_that_fails_is_reported_and_not_asked_again(site, valuer):
    broken, calls = valuer(), []
    broken.act = lambda state: calls.append(state) or 0
    site.serve(Lobby("animouv", [broken, "human"], seed=0))
    page = site.open_tab()
    expect(page.locator("#message")).to_contain_text("made a bad move")
    expect(button(page, "Next move")).to_be_focused()
    assert len(calls) == 1


# A shared screen


@pytest.mark.slow
@pytest.mark.parametrize(("name", "double"), [*zip(["animouv", "goat_n_goat"], DOUBLE_CLICKS, strict=True)])
def test_no_card_is_drawn_until_its_owner_asks(site, name, double):
    lobby = site.serve(Lobby(seed=8))
    page = site.open_tab(PHONE if name == "animouv" else LAPTOP)
    page.check(f"#games [value={name}]")
    page.locator("#seats select").nth(1).select_option("human")
    page.person.click(button(page, "Deal"), **double)
    wait_for(page, "uncover")
    assert not secrets_drawn(page)
    page.person.click(button(page, "Show my cards"), **double)
    wait_for(page, "move")
    assert secrets_drawn(page) and not lit(page, "picked") and not secrets_drawn(site.open_tab())

    while lobby.browser_game.waiting_for == "move":
        click_move(page, lobby, greedy_move(lobby.browser_game.session.state))
    page.person.click(button(page, "Hide my cards"), **double)
    wait_for(page, "uncover")
    assert not secrets_drawn(page) and page.posts.count("uncover") == 1

    page.person.click(button(page, "Show my cards"))
    wait_for(page, "move")
    page.person.click(page.locator("#resign"))
    page.person.click(page.locator("#really-resign"))
    page.person.click(button(page, "Play again"), **double)
    wait_for(page, "uncover")
    assert not secrets_drawn(page) and page.posts.count("uncover") == 2


def test_the_last_hand_of_a_finished_game_can_be_hidden(site):
    lobby = site.serve(Lobby("goat_n_goat", ["human", "human"], seed=0))
    page = site.open_tab(PHONE)
    page.person.click(button(page, "Show my cards"))
    wait_for(page, "move")
    page.person.click(page.locator("#resign")), page.person.click(page.locator("#really-resign"))
    wait_for(page, "nothing")
    assert secrets_drawn(page) and in_sight(page, "#hide")
    page.person.click(button(page, "Hide my cards"))
    expect(page.locator("#hide")).to_be_hidden()
    assert not secrets_drawn(page) and lobby.browser_game.view()["covered"] and in_sight(page, "#scores")


def posts_sent(page):
    """A round trip first, so that a request which the last gesture began is counted."""
    page.evaluate("fetch('/icon.svg').then(() => new Promise(requestAnimationFrame))")
    return page.posts


def after_a_turn(site, seats, size=LAPTOP):
    """A tab in which seat 0 has moved, and can still see its card."""
    lobby = site.serve(Lobby("animouv", seats, seed=0))
    page = site.open_tab(size)
    page.person.click(button(page, "Show my cards"))
    wait_for(page, "move")
    click_move(page, lobby, greedy_move(lobby.browser_game.session.state))
    assert secrets_drawn(page)
    return page


@pytest.mark.slow
@pytest.mark.parametrize("key", ["Enter", "Space"])
@pytest.mark.parametrize("seats", [["human", "human"], ["human", "greedy", "human"]], ids=len)
def test_no_number_of_presses_of_one_key_shows_the_next_hand(site, seats, key):
    site.context.add_init_script("localStorage.pace = 'manual'")
    page = after_a_turn(site, seats)
    if len(seats) == 3:
        page.keyboard.press(key)  # Next move
    expect(button(page, "Hide my cards")).to_be_focused()
    page.keyboard.press(key)
    wait_for(page, "uncover")
    expect(page.locator("#headline")).to_be_focused()
    for _ in range(3):
        page.keyboard.press(key)
    assert posts_sent(page).count("uncover") == 1 and not secrets_drawn(page)
    page.keyboard.press("Tab"), page.keyboard.press(key)
    wait_for(page, "move")
    assert secrets_drawn(page)


@pytest.mark.slow
@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_show_never_lies_where_the_screen_was_last_pressed(site, size):
    site.context.add_init_script("localStorage.pace = 'manual'")
    page = after_a_turn(site, ["human", "human"], size)
    page.person.click(button(page, "Hide my cards"))
    wait_for(page, "uncover")
    page.person.click_again()
    for _ in range(2):  # Each of its places, pressed while a dialog lies over it.
        box = page.locator("#uncover").bounding_box()
        spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.person.click(button(page, "Saved games"))
        page.wait_for_selector("dialog[open]")
        page.mouse.move(*spot), page.mouse.down()
        page.keyboard.press("Escape"), page.mouse.up()
        assert page.evaluate("([x, y]) => document.elementFromPoint(x, y).id", spot) != "uncover"
        expect(button(page, "Show my cards")).to_be_in_viewport(ratio=1)
    assert posts_sent(page).count("uncover") == 1 and not secrets_drawn(page)


@pytest.mark.slow
def test_hide_works_at_once_while_an_agent_thinks(site):
    thinking, done = threading.Event(), threading.Event()

    class Slow(Agent):
        def act(self, state):
            thinking.set(), done.wait()
            return state.legal_actions()[0]

    try:
        page = after_a_turn(site, ["human", Slow(), "human"], PHONE)
        assert thinking.wait(180)
        page.person.click(button(page, "Hide my cards"))
        expect(page.locator("#panels svg").first).to_be_hidden()
    finally:
        done.set()
    wait_for(page, "uncover")
    expect(page.locator("#panels svg").first).to_be_visible()
    page.person.click_again()
    assert posts_sent(page).count("uncover") == 1 and not secrets_drawn(page)


@pytest.mark.parametrize("by", ["mouse", "keyboard"])
def test_an_old_tab_that_waits_for_one_seat_does_not_show_the_others_card(site, by):
    lobby = site.serve(Lobby("animouv", ["human", "human"], seed=0))
    play_until(lobby, lambda game: game.session.log and game.waiting_for == "uncover")
    page = site.open_tab()
    expect(page.locator("#cover")).to_contain_text("Seat 1")
    play_until(lobby, lambda game: len(game.session.log) == 2 and game.waiting_for == "move")
    show = button(page, "Show my cards")
    page.person.click(show) if by == "mouse" else show.press("Enter")
    expect(page.locator("#message")).to_contain_text("out of date")
    page.person.click_again() if by == "mouse" else page.keyboard.press("Enter")
    assert posts_sent(page).count("uncover") == 1
    assert "Seat 0" in page.inner_text("#cover") and not secrets_drawn(page)


# One gesture does one thing


@pytest.mark.slow
@pytest.mark.parametrize("double", DOUBLE_CLICKS, ids=str)
def test_a_double_click_takes_follows_advice_and_undoes_once(site, double):
    lobby = site.serve(Lobby("goat_n_goat", ["human", "greedy"], hint="greedy", seed=0))
    game = lobby.browser_game
    play_until(lobby, lambda game: is_to("take")(game) and game.session.state.record[0].takes_left >= 3)
    page, moves = site.open_tab(), len(game.session.log)
    click_move(page, lobby, game.session.state.legal_actions()[0], **double)
    page.person.click(button(page, "Advice"))
    page.person.click(page.locator(".suggestion").first, **double)
    expect(page.locator("#log li")).to_have_count(moves + 2)
    page.person.click(button(page, "Undo"), **double)
    expect(page.locator("#log li")).to_have_count(moves + 1)
    assert [name for name in page.posts if name != "advice"] == ["move", "move", "undo"]


@pytest.mark.slow
def test_a_double_click_that_ends_the_game_leaves_the_result(site):
    def a_pass_ends_it(game):
        state = game.session.state
        return is_to("claim")(game) and state.record[0].deck_size <= 6 - state.record[0].row_size

    def never_claim(state):
        actions = state.legal_actions()
        return actions[-1] if state.action_to_string(actions[-1]) == "pass" else greedy_move(state)

    for seed in range(50):
        lobby = Lobby("goat_n_goat", ["human", "greedy"], seed=seed)
        play_until(lobby, lambda game: game.session.over or a_pass_ends_it(game), never_claim)
        if not lobby.browser_game.session.over:
            break
    site.serve(lobby)
    page = site.open_tab()
    expect(page.locator("#warning")).to_contain_text("The deck is down to")
    page.person.click(button(page, "Pass"), again_after=0.2)
    expect(page.locator("#scores")).to_contain_text("Penalties")
    assert page.posts == ["move"]


@pytest.mark.slow
def test_an_old_tab_never_acts_on_another_game(site):
    lobby = site.serve(Lobby(SHORT, ["human", "random"], seed=0))
    play_until(lobby, lambda game: game.session.over)
    page, old = site.open_tab(), site.open_tab()
    page.person.click(button(page, "Play again"))
    wait_for(page, "move")
    game = lobby.browser_game
    old.person.click(button(old, "Play again"))
    expect(old.locator("#message")).to_contain_text("another game is on the table")
    assert lobby.browser_game is game

    play_until(lobby, lambda game: len(game.session.log) == 2)
    old.person.click(thing(old, "b2")), old.person.click(thing(old, "b1"))
    expect(old.locator("#message")).to_contain_text("the game had moved on. Your click changed nothing")
    assert old.locator("#log li").count() == len(game.session.log) == 2
    return_to(page)
    expect(page.locator("#log li")).to_have_count(2)


def test_a_press_that_began_before_a_tab_caught_up_does_nothing(site):
    lobby = site.serve(Lobby("animouv", ["human", "random"], seed=0))
    play_until(lobby, lambda game: len(game.session.log) == 2)
    page = site.open_tab()
    play_until(lobby, lambda game: len(game.session.log) == 4)
    page.hover("#undo"), page.mouse.down()
    return_to(page)
    expect(page.locator("#log li")).to_have_count(4)
    page.mouse.up()
    assert not posts_sent(page)


# Coming back


def test_a_browser_needs_the_token_once_and_keeps_it_in_no_cookie(site):
    site.serve(Lobby("animouv", seed=0))
    stranger = site.open_tab(query="")
    expect(stranger.locator("#locked-out")).to_contain_text("open the whole address")
    assert not stranger.locator("#panels svg").count()

    page = site.open_tab()
    assert secrets_drawn(page) and site.token not in page.url and not site.context.cookies()
    assert not secrets_drawn(site.open_tab(query="?token=wrong%0A"))
    assert secrets_drawn(site.open_tab(query=""))


@pytest.mark.slow
def test_a_game_outlives_its_server(site):
    lobby = site.serve(Lobby("animouv", ["human", "greedy"], seed=0))
    page = site.open_tab()
    again = site.serve(Lobby("animouv", ["human", "greedy"], seed=0))  # The same deal, at the same version.
    page.person.click(thing(page, "b2")), page.person.click(thing(page, "b1"))
    expect(page.locator("#message")).to_contain_text("out of date")
    assert not again.browser_game.session.log and not lobby.browser_game.session.log

    play_until(again, lambda game: len(game.session.log) == 4)
    page.reload()
    expect(page.locator("#log li")).to_have_count(4)
    table, restarted = page.inner_html("#panels"), site.serve(Lobby())
    page.person.click(button(page, "Undo"))
    expect(page.locator("#saved-problem")).to_contain_text("restarted")
    page.person.click(button(page, "Carry on"))
    wait_for(page, "move")
    assert page.inner_html("#panels") == table
    click_move(page, restarted, greedy_move(restarted.browser_game.session.state))


@pytest.mark.slow
@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_stepping_through_a_finished_game_leaves_the_current_one_alone(site, size):
    lobby = site.serve(Lobby(SHORT, ["human", "random"], hint="expert", seed=0))
    play_until(lobby, lambda game: game.session.over)
    log = lobby.browser_game.session.log
    lobby.play_again()
    page, game = site.open_tab(size), lobby.browser_game
    page.person.click(button(page, "Saved games"))
    page.person.click(button(page, "Review"))
    expect(page.locator("#instruction")).to_contain_text(log[0].removeprefix("1. "))
    expect(page.locator("#disputed")).to_contain_text("expert disagrees with")
    page.keyboard.press("Enter"), page.keyboard.press("ArrowRight")
    expect(page.locator("#headline")).to_have_text(f"Before move 3 of {len(log)}")
    expect(page.locator(".suggestion:has(mark)")).to_have_attribute("value", log[2].split()[4])

    worst = page.locator("#disputed button").first
    number = re.match(r"Move (\d+)", worst.inner_text())[1]
    worst.press("Enter")
    expect(page.locator("#headline")).to_contain_text(f"Before move {number} of")
    page.locator("#step").press("End")
    expect(page.locator("#scores")).to_be_visible()
    assert fits(page, size)
    page.person.click(button(page, "Close review"))
    wait_for(page, "move")
    assert lobby.browser_game is game and not page.locator("#log li").count()


# Keyboard and phone


def focused(page):
    return page.evaluate("document.activeElement.dataset.click ?? document.activeElement.textContent")


def press_on(page, wanted):
    """Tab forwards to something, without leaving the table, and press Enter."""
    while (
        focused(page).lower() != wanted.lower()
        or page.evaluate("document.activeElement.ariaPressed") == "true"
    ):
        page.keyboard.press("Tab")
        assert page.evaluate("!document.activeElement.closest('aside, header')"), f"Tab missed {wanted}"
    page.keyboard.press("Enter")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_the_keyboard_goes_to_the_next_thing_and_the_opponent_is_heard(site, name):
    lobby = site.serve(Lobby(name, ["human", "greedy"], seed=0))
    site.context.add_init_script("localStorage.pace = 0")
    page, session = site.open_tab(), lobby.browser_game.session
    for _ in range(8):
        wait_for(page, "move")
        state, version = session.state, lobby.browser_game.version
        gestures = {action: picture_of(state, 0).gesture(action) for action in state.legal_actions()}
        action = [action for action in gestures if list(gestures[action].clicks[:1]) == [focused(page)]][-1]
        for key in gestures[action].clicks:
            press_on(page, key)
        if gestures[action].any_order:
            press_on(page, state.action_to_string(action))
        wait_for_version(page, version + 1)
        assert session.state.events[len(state.events)] == action
    wait_for(page, "move")
    heard = page.locator("#heard[role=log] p").all_inner_texts()
    assert [line.split()[1] for line in heard] == [line.split()[2] for line in session.log][-20:]


def test_a_key_that_is_held_down_takes_one_goat(site):
    lobby = site.serve(Lobby("goat_n_goat", ["human", "greedy"], seed=0))
    play_until(lobby, lambda game: is_to("take")(game) and game.session.state.record[0].takes_left >= 2)
    page, version = site.open_tab(), lobby.browser_game.version
    page.keyboard.down("Enter")
    wait_for_version(page, version + 1)
    page.keyboard.down("Enter")
    assert focused(page).startswith("row") and page.posts == ["move"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_on_a_phone_an_advised_move_and_its_advice_are_in_sight_together(site, name, valuer):
    site.serve(Lobby(name, ["human", "greedy"], hint=valuer(), seed=0))
    page = site.open_tab(PHONE)
    page.person.click(button(page, "Advice"))
    page.mouse.move(0, 0)  # A phone has no pointer to rest on a move that scrolls under it.
    page.wait_for_selector("#advised")
    assert in_sight(page, "#advised") and in_sight(page, "#panels .previewed")
    first = lit(page, "previewed")
    page.locator(".show").last.evaluate("show => (show.scrollIntoView({block: 'end'}), show.click())")
    assert lit(page, "previewed") != first and in_sight(page, "#panels .previewed")
    assert (
        in_sight(page, ".advised-move:last-of-type .suggestion")
        and fits(page, PHONE)
        and "move" not in page.posts
    )
