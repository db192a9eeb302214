"""What the page says is true and in sight, and covers nothing, whatever became of the file or the server."""

import pytest
from browsing import LAPTOP, PHONE, button, in_sight, is_to, play_until, return_to, thing, wait_for
from playwright.sync_api import expect

from cabriola.envs import load_game
from cabriola.scripts.web.lobby import Lobby
from cabriola.scripts.web.saved_games import FILES_A_PAGE

SHORT = load_game("animouv", stall_limit=8)
PHONE_WITH_TOOLBARS = {"width": 375, "height": 553}


def begun(site, game="animouv"):
    """A served game in which both seats have moved, and its file."""
    lobby = site.serve(Lobby(game, ["human", "greedy"], hint="expert", seed=0))
    play_until(lobby, lambda game: len(game.session.log) == 2)
    return lobby, lobby.browser_game.file.path


def overlap(page, *selectors):
    a, b = (page.locator(selector).first.bounding_box() for selector in selectors)
    sides = (("x", "width"), ("y", "height"))
    return all(a[at] < b[at] + b[size] and b[at] < a[at] + a[size] for at, size in sides)


def test_on_a_phone_the_longest_prompt_leaves_the_hand_in_sight(site):
    lobby = site.serve(Lobby(load_game("goat_n_goat", players=5), ["human"] + ["greedy"] * 4, seed=0))
    play_until(lobby, lambda game: is_to("play")(game) and game.view()["warning"])
    page = site.open_tab(PHONE_WITH_TOOLBARS)
    page.person.click(page.locator("[data-click^=hand]").first)
    for tab in ("Rules", "Advice"):
        page.person.click(button(page, tab))
        page.evaluate("scrollTo(0, 0)")
        assert not overlap(page, "#prompt", "#panels svg") and in_sight(page, "#buttons button")


def test_undos_notice_covers_neither_its_button_nor_the_board(site):
    begun(site)
    page = site.open_tab()
    page.person.click(button(page, "Undo"))
    expect(page.locator("#message")).to_contain_text("dealt afresh")
    for size in ({**LAPTOP, "width": 900}, PHONE):
        page.set_viewport_size(size)
        assert not overlap(page, "#message", "header") and not overlap(page, "#message", "#panels svg")
        assert in_sight(page, "#message, #undo")


def test_a_long_list_of_saved_games_shows_its_errors(site):
    _, path = begun(site)
    for number in range(FILES_A_PAGE - 2):
        path.with_stem(f"copy-{number}").write_bytes(path.read_bytes())
    path.with_stem("damaged").write_text("?")
    page = site.open_tab(PHONE)
    page.person.click(button(page, "Saved games"))
    page.wait_for_selector("dialog[open]")
    assert in_sight(page, "#unreadable")
    path.unlink()
    page.person.click(button(page, path.name))
    expect(page.locator("#saved-problem")).to_contain_text("no such saved game")
    assert in_sight(page, "#saved-problem")


def test_a_game_whose_file_is_deleted_is_not_called_saved(site):
    _, path = begun(site)
    page = site.open_tab()
    path.unlink()
    page.person.click(button(page, "New game"))
    page.wait_for_selector("dialog[open]")
    assert "will not be kept" in page.inner_text("#setup-fate")
    page.keyboard.press("Escape"), return_to(page)
    expect(page.locator("#file")).to_contain_text("Not saved")

    page.person.click(thing(page, "b2")), page.person.click(page.locator("#panels .target").first)
    expect(page.locator("#message")).to_contain_text("saved its own game there again")
    assert path.exists() and page.text_content("#file") == f"Saved in {path}"


@pytest.mark.parametrize(("next_game", "is_deleted"), [(None, True), ("goat_n_goat", False)])
def test_after_a_restart_a_game_is_called_listed_only_if_it_is(site, next_game, is_deleted):
    _, path = begun(site)
    page = site.open_tab()
    if is_deleted:
        path.unlink()
    site.serve(Lobby(next_game)), return_to(page)
    message = page.locator("[role=alert]", has_text="out of date").inner_text()
    assert ("is in Saved games" in message, "not among" in message) == (not is_deleted, is_deleted)


@pytest.mark.slow
def test_a_review_goes_on_after_a_restart(site):
    lobby, _ = begun(site, SHORT)
    play_until(lobby, lambda game: game.session.over)
    page = site.open_tab()
    page.person.click(button(page, "Review this game"))
    expect(page.locator("#disputed")).to_contain_text("expert disagrees")
    page.wait_for_selector("#advised")
    site.stop()
    page.select_option("#adviser", "greedy")
    expect(page.locator("#disputed")).to_contain_text("does not answer")
    page.person.click(page.locator("#next"))
    expect(page.locator("#message")).to_contain_text("does not answer")
    assert page.input_value("#step") == "1"

    site.serve(Lobby()), return_to(page)
    expect(page.locator("#disputed")).to_contain_text("greedy disagrees")
    page.person.click(page.locator("#next"))
    expect(page.locator("#headline")).to_contain_text("Before move 2 ")
    assert not page.inner_text("#message") and not page.locator("dialog[open]").count()

    site.stop()
    page.person.click(button(page, "Close review"))
    expect(page.locator("#no-game")).to_contain_text("does not answer")


@pytest.mark.parametrize(("dialog", "choice"), [("New game", "Deal"), ("Saved games", "animouv-1")])
def test_a_second_tab_can_replace_a_game_that_agents_are_playing(site, dialog, choice):
    lobby, _ = begun(site)
    lobby.start("goat_n_goat", ["random", "random"], {})
    site.context.add_init_script("localStorage.pace = 'manual'")
    page, watched = site.open_tab(), lobby.browser_game
    page.person.click(button(page, dialog))
    page.wait_for_selector("dialog[open]")
    watched.move_agent(), return_to(page)
    expect(page.locator("#log li")).to_have_count(1)
    assert page.locator("dialog[open] [role=alert]").all_text_contents() == [""]
    watched.move_agent()
    page.person.click(button(page, choice))
    page.wait_for_selector("dialog[open]", state="detached")
    assert lobby.browser_game is not watched and not page.inner_text("#message")


def test_a_tab_catches_up_with_moves_from_the_terminal(site, cabriola):
    lobby, path = begun(site)
    page, state = site.open_tab(), lobby.browser_game.session.state
    cabriola("play", "--resume", path, typed=[state.action_to_string(state.legal_actions()[0])])
    page.person.click(thing(page, "b2")), page.person.click(page.locator("#panels .target").first)
    expect(page.locator("#message")).to_contain_text("the game had moved on. Your click changed nothing")
    wait_for(page, "move")
    assert page.locator("#log li").count() == 4 and list(path.parent.iterdir()) == [path]
