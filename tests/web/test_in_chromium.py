"""The page itself, played by clicking."""

import os
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from cabriola.agents import load_agent
from cabriola.envs.drawing.picture import picture_of
from cabriola.scripts.web.lobby import Lobby
from cabriola.scripts.web.server import open_server

LAPTOP, PHONE = {"width": 1366, "height": 720}, {"width": 360, "height": 740}
PATIENCE_MILLISECONDS = 180_000  # A first move may compile kernels.


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        give_up = pytest.fail if os.environ.get("CABRIOLA_REQUIRE_BROWSER") else pytest.skip
        give_up("the browser tests need chromium on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Serves a lobby and opens its page, which must raise no error and load nothing from elsewhere."""
    servers, problems, context = [], [], browser.new_context()
    context.set_default_timeout(PATIENCE_MILLISECONDS)

    def open_page(lobby, size=LAPTOP):
        server = open_server(lobby, 0)
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        address, page = f"http://127.0.0.1:{server.port}/", context.new_page()
        assert server.socket.getsockname()[0] == "127.0.0.1"
        page.set_viewport_size(size)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "status of 4" in line.text or problems.append(line.text))
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page.goto(address)
        return page

    yield open_page
    context.close()
    for server in servers:
        server.shutdown()
    assert not problems


def thing(page, key):
    return page.locator(f'#panels [data-click="{key}"]:not(.picked)').last


def lit(page, kind):
    return set(page.eval_on_selector_all(f"#panels .{kind}", "all => all.map(one => one.dataset.click)"))


def set_pace(page, label):
    page.click("[data-tab=moves]")
    page.select_option("#pace", label=label)


def wait_for_version(page, version):
    page.wait_for_function("v => document.getElementById('game').dataset.version >= v", arg=version)


def click_move(page, lobby, action):
    state, version = lobby.browser_game.session.state, lobby.browser_game.version
    gesture = picture_of(state, state.current_player()).gesture(action)
    for key in gesture.clicks:
        box = thing(page, key).bounding_box()  # Only the left of a card shows in a fanned hand.
        page.mouse.click(box["x"] + box["width"] / 4, box["y"] + box["height"] / 2)
    if gesture.any_order or not gesture.clicks:
        page.locator("#buttons button", has_text=state.action_to_string(action)).click()
    wait_for_version(page, version + 1)
    assert lobby.browser_game.session.state.events[len(state.events)] == action


@pytest.mark.parametrize(
    ("name", "size"), [("animouv", LAPTOP), ("goat_n_goat", PHONE)], ids=["animouv", "goats"]
)
def test_a_whole_game(visit, name, size):
    lobby = Lobby(seed=1)
    page = visit(lobby, size)
    page.check(f"#games [value={name}]")
    page.select_option("#players", "3")
    for seat, player in enumerate(["greedy", "human", "greedy"]):
        page.locator("#seats select").nth(seat).select_option(player)
    page.click("#deal")
    set_pace(page, "at once")
    page.evaluate("scrollTo(0, 0)")

    session = lobby.browser_game.session
    assert session.record.agents == ("greedy", "human", "greedy")
    me = load_agent("greedy", session.state.game)
    while page.wait_for_selector("#game:not([data-waiting-for=agent])") and not session.over:
        click_move(page, lobby, me.act(session.state))

    expect(page.locator("#instruction")).to_have_text(f"Final scores: {str(session.state.scores())[1:-1]}.")
    assert page.inner_text("#headline").startswith("You") == (session.state.returns()[1] > 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    page.get_by_text("Play again").click()
    expect(page.locator("#game")).to_have_attribute("data-waiting-for", "move")
    assert lobby.browser_game.session is not session


def test_a_token_shows_where_it_can_go_and_opponents_move_one_by_one(visit):
    lobby = Lobby("animouv", ["human", "random", "random"], seed=0)
    page, state = visit(lobby), lobby.browser_game.session.state
    set_pace(page, "when I click")
    moves = [state.action_to_string(action).split("-") for action in state.legal_actions()]
    for square in ("b2", "e4"):
        thing(page, square).click()
        assert lit(page, "target") == {end for start, end in moves if start == square}
    thing(page, "a1").click()
    assert not lit(page, "target") and not lobby.browser_game.session.log

    thing(page, "b2").press("Enter"), thing(page, "b1").press(" ")
    for moves_made in (1, 2):
        expect(page.locator("#log li")).to_have_count(moves_made)
        assert page.inner_text("#last-move").startswith(f"Seat {moves_made - 1} moved")
        page.get_by_text("Next move").click()
    expect(page.locator("#headline")).to_have_text("Your turn to move")

    table = page.inner_html("#panels")
    page.reload()
    expect(page.locator("#log li")).to_have_count(3)
    assert page.inner_html("#panels") == table
    page.click("#undo")
    expect(page.locator("#log li")).to_have_count(0)


def test_the_panels_give_rules_advice_and_belief_with_names_as_text(visit, valuer):
    lobby = Lobby("animouv", ["human", valuer()], hint=valuer(), seed=0)
    page = visit(lobby)
    expect(page.locator("#rules")).to_contain_text("jumps over an unbroken run")
    page.click("[data-tab=advice]")
    expect(page.locator("#belief")).to_contain_text("23 possible cards")
    expect(page.locator("#value")).to_contain_text("\N{MINUS SIGN}")
    second = page.locator(".suggestion").nth(1)
    move, share = second.inner_text().split()
    second.hover()
    assert share == "25%" and lit(page, "previewed") == set(move.split("-"))

    second.click()
    expect(page.locator("#log li")).to_have_count(2)
    assert move in lobby.browser_game.session.log[0]
    assert "<i>valuer" in page.text_content("#log") and "<i>valuer" in page.text_content("#panels")
    assert not page.locator("i").count()


def test_two_people_share_the_screen_and_a_stale_tab_catches_up(visit):
    lobby = Lobby("animouv", ["human", "human"], seed=0)
    page, stale = visit(lobby), visit(lobby)
    wait_for_version(stale, 0), wait_for_version(page, 0)
    click_move(page, lobby, lobby.browser_game.session.state.legal_actions()[0])
    thing(stale, "e5").click(), thing(stale, "e6").click()
    stale.get_by_text("Hide my cards").click()
    expect(stale.locator("#panels svg")).to_have_count(0)
    stale.get_by_text("Show my cards").click()
    expect(stale.locator("#game")).to_have_attribute("data-waiting-for", "move")
    assert len(lobby.browser_game.session.log) == 1


def test_an_agent_that_fails_is_reported_and_not_asked_again(visit, valuer):
    broken, calls = valuer(), []
    broken.act = lambda state: calls.append(state) or 0
    page = visit(Lobby("animouv", [broken, "human"], seed=0))
    expect(page.locator("#message")).to_contain_text("made a bad move")
    expect(page.get_by_text("Next move")).to_be_visible()
    assert len(calls) == 1
