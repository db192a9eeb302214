"""Matches in threads take turns with what their agents share."""

import threading

import pytest

from cabriola.agents import Agent
from cabriola.training.evaluation.turns import sole_use_of


@pytest.mark.parametrize("hold", [lambda inner: inner, lambda inner: [inner], lambda inner: {"one": inner}])
def test_a_match_waits_for_an_agent_that_another_wraps(hold):
    inner, outer, started = Agent(), Agent(), threading.Event()
    outer.held = hold(inner)

    def play_inner():
        with sole_use_of([inner]):
            started.set()

    thread = threading.Thread(target=play_inner)
    with sole_use_of([outer]):
        thread.start()
        assert not started.wait(0.1)
    thread.join()
    assert started.is_set()
