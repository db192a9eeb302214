"""The page says when an agent sees the hidden cards."""

import pytest
from playwright.sync_api import expect

from cabriola.scripts.web.lobby import Lobby


@pytest.mark.slow
def test_it_is_said_as_text_and_outlasts_the_agents_first_move(site, valuer):
    oracle = valuer()
    oracle.sees_hidden_cards = True
    site.serve(Lobby("animouv", [oracle, "human"], seed=0))
    page = site.open_tab()
    expect(page.locator("#log li")).to_have_count(1)
    assert page.text_content("#message") == "The hidden cards are shown to seat 0 (<i>valuer)."


def test_nothing_is_said_of_a_fair_agent(valuer):
    assert Lobby("animouv", [valuer(), "human"], seed=0).current_game().view()["opening_notice"] == ""
