"""What the tests of the table share: a visitor without a browser, and a person's gestures in one."""

import time

from cabriola.agents import load_agent
from cabriola.envs.drawing.picture import picture_of
from cabriola.scripts.web.lobby import Lobby
from cabriola.scripts.web.server import create_app

TOKEN = "a1" * 24
LAPTOP, PHONE = {"width": 1366, "height": 720}, {"width": 375, "height": 667}


class Visitor:
    """Talks to a server as an up-to-date tab does, in which the cards have been asked for."""

    def __init__(self, *arguments, **keywords):
        self.lobby = Lobby(*arguments, **{"seed": 0, **keywords})
        self.client = create_app(self.lobby, TOKEN).test_client()
        self.client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"

    @property
    def view(self):
        return self.client.get("/api/table").json

    @property
    def state(self):
        return self.lobby.browser_game.session.state

    @property
    def saved(self):
        return self.client.get("/api/saved").json

    def post(self, name, **body):
        if name not in ("review", "opinion", "disputed"):
            game = self.lobby.browser_game
            body = {"game_id": game and game.id, "version": game and game.version, **body}
        return self.client.post(f"/api/{name}", json=body)

    def go_on(self):
        waiting_for = self.lobby.browser_game.waiting_for
        if waiting_for == "move":
            return self.post("move", move=self.state.action_to_string(greedy_move(self.state)))
        return self.post(waiting_for)


def refusal(response):
    assert 400 <= response.status_code < 500
    return response.json["error"]


def greedy_move(state):
    return load_agent("greedy", state.game).act(state)


def play_until(lobby, condition, choose=greedy_move):
    """Moves the server's game on behind the page's back. `choose` plays for the people."""
    game = lobby.browser_game
    while not condition(game):
        state = game.session.state
        if game.waiting_for == "move":
            game.move(state.action_to_string(choose(state)))
        else:
            {"agent": game.move_agent, "cover": game.cover, "uncover": game.uncover}[game.waiting_for]()


def is_to(verb):
    """A condition for `play_until`: a person is to make such a move in Goat 'n' Goat."""

    def condition(game):
        state = game.session.state
        return game.waiting_for == "move" and state.action_to_string(state.legal_actions()[0]).startswith(
            verb
        )

    return condition


# In a browser


class Mouse:
    """Its clicks carry the times at which a person would have made them, however busy the machine is."""

    def __init__(self, page):
        self._input, self._clock = page.context.new_cdp_session(page), 0

    def click(self, target, again_after=None, count=1):
        """`again_after` seconds, click the same spot, which the browser counts as click number `count`."""
        box = target.filter(visible=True).evaluate(
            """thing => {
                thing = thing.querySelector("[data-halo]") ?? thing;
                thing.scrollIntoView({block: "center"});
                return thing.getBoundingClientRect().toJSON();
            }"""
        )
        # Only the left of a card shows in a fanned hand.
        x, y = box["x"] + box["width"] / 4, box["y"] + box["height"] / 2
        self._spot = x, y
        self.click_again()
        if again_after:
            time.sleep(again_after)
            self._clock += again_after
            self._press(x + 2, y + 1, count)

    def click_again(self):
        """On the last spot, too late to count as a double click."""
        self._clock = max(self._clock, time.time()) + 1
        self._press(*self._spot, 1)

    def _press(self, x, y, count):
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": count}
            self._input.send("Input.dispatchMouseEvent", {**event, "timestamp": self._clock})


def thing(page, key):
    return page.locator(f'#panels [data-click="{key}"]:not(.picked)').last


def button(page, name):
    return page.get_by_role("button", name=name).first


def lit(page, kind):
    return set(page.eval_on_selector_all(f"#panels .{kind}", "all => all.map(one => one.dataset.click)"))


def secrets_drawn(page):
    """The things of either game that only a card's owner may see."""
    return page.locator('#panels :is([data-click^="hand"], [aria-description="on your card"])').count()


def in_sight(page, selector):
    """Whether there are such things, and each is on the screen with nothing over its middle."""
    on_top = """all => all.map((one) => {
        const box = one.getBoundingClientRect();
        return one.contains(document.elementFromPoint(box.x + box.width / 4, box.y + box.height / 2));
    })"""
    return set(page.eval_on_selector_all(selector, on_top)) == {True}


def return_to(page):
    page.evaluate("dispatchEvent(new Event('focus'))")


def set_pace(page, label):
    page.person.click(page.locator("[data-tab=moves]"))
    page.select_option("#pace", label=label)


def wait_for(page, state):
    page.wait_for_selector(f"#game[data-waiting-for={state}]")


def wait_for_version(page, version):
    page.wait_for_function("v => document.getElementById('game').dataset.version >= v", arg=version)


def click_move(page, lobby, action, **double):
    """With `again_after`, every click is a double one."""
    state, version = lobby.browser_game.session.state, lobby.browser_game.version
    gesture = picture_of(state, state.current_player()).gesture(action)
    for key in gesture.clicks:
        page.person.click(thing(page, key), **double)
    if gesture.any_order or not gesture.clicks:
        page.person.click(page.locator("#buttons button", has_text=state.action_to_string(action)), **double)
    wait_for_version(page, version + 1)
    assert lobby.browser_game.session.state.events[len(state.events)] == action
