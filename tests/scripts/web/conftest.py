import os
import re
import shutil
import threading

import pytest
from browsing import LAPTOP, Mouse
from playwright.sync_api import expect, sync_playwright

from cabriola.agents import Agent
from cabriola.scripts.web.access import load_token
from cabriola.scripts.web.server import open_server

PATIENCE_MILLISECONDS = 180_000  # A first move may compile kernels.
REFUSAL = re.compile("status of 4|net::ERR_")  # The page explains these itself.


class Valuer(Agent):
    """Likes each legal move half as much as the one before. Its value tries to give the hidden cards away."""

    name = "<i>valuer"

    def action_probabilities(self, state):
        actions = state.legal_actions()
        return {action: 0.5 ** (rank + 1) / (1 - 0.5 ** len(actions)) for rank, action in enumerate(actions)}

    def value(self, state):
        return -sum(state.history()) / 100


@pytest.fixture
def valuer():
    return Valuer


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def token_file(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("settings")
    monkeypatch.setattr("typer.get_app_dir", lambda name: str(folder / name))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))  # For a server in a process of its own.
    return folder / "cabriola" / "token"


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        give_up = pytest.fail if os.environ.get("CABRIOLA_REQUIRE_BROWSER") else pytest.skip
        give_up("the browser tests need chromium on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


class Site:
    """A server, and tabs on it that must raise no error and load nothing from elsewhere."""

    def __init__(self, browser):
        self.server, self.problems, self.context = None, [], browser.new_context()
        self.context.set_default_timeout(PATIENCE_MILLISECONDS)

    def serve(self, lobby):
        """A second call is a restart on the same port."""
        port = self.server.port if self.server else 0
        self.stop()
        self.token = load_token()
        self.server = open_server(lobby, port, self.token)
        assert self.server.socket.getsockname()[0] == "127.0.0.1"
        self._thread = threading.Thread(target=self.server.serve_forever, args=[0.02])
        self._thread.start()
        return lobby

    def stop(self):
        if self.server:
            self.server.shutdown()
            self._thread.join()

    def open_tab(self, size=LAPTOP, query=None):
        """The page also gets a `person` to click with, and `posts`, the names of its POST requests."""
        address, page = f"http://127.0.0.1:{self.server.port}/", self.context.new_page()
        page.person, page.posts = Mouse(page), []
        page.set_viewport_size(size)
        page.on("pageerror", lambda error: self.problems.append(error))
        page.on("console", lambda line: REFUSAL.search(line.text) or self.problems.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(address) or self.problems.append(sent.url))
        page.on("request", lambda sent: sent.method == "POST" and page.posts.append(sent.url.split("/")[-1]))
        page.goto(address + (f"?token={self.token}" if query is None else query))
        page.wait_for_selector("#game:visible, dialog[open], #locked-out:visible")
        return page


@pytest.fixture
def site(browser):
    site = Site(browser)
    yield site
    site.context.close()
    site.stop()
    assert not site.problems
