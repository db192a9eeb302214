"""Playing, replaying and analysing a game that pays chips."""

import json

import numpy as np
import pytest
from own_games.pokers import KuhnPoker
from reference.playing import replayed

from cabriola.agents import Agent
from cabriola.envs import registry
from cabriola.scripts.session import GameSession
from cabriola.training.records import GameRecord, read_record, records_to_arrays, write_records

pytestmark = pytest.mark.usefixtures("in_empty_folder")

JACK, QUEEN, KING = range(3)
PASS, BET = range(2)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(registry._GAMES, "kuhnpoker", KuhnPoker)


def test_a_game_is_played_replayed_and_analysed_with_its_returns(cabriola):
    write_records(
        "kuhn.jsonl", [GameRecord(replayed(KuhnPoker(), [JACK, KING, PASS, BET]), ["human", "random"])]
    )
    result = "seat 1 (random) wins. Returns: -2, +2."
    status, out, _ = cabriola("play", "--resume", "kuhn.jsonl", typed=["hint", "bet"])
    assert (status, "would play" in out, result in out) == (0, True, True)
    assert result in cabriola("replay", "kuhn.jsonl")[1]
    assert json.loads(cabriola("analyse", "kuhn.jsonl", "--json")[1])["reviewed"] == 3
    arrays = records_to_arrays([read_record("kuhn.jsonl")], reward="outcome")
    assert np.array_equal(arrays["reward"], [0, 2, -2])


def test_a_bet_that_was_undone_says_nothing_about_the_card():
    class Bettor(Agent):
        def act(self, state):
            return BET

    session, cards = GameSession(replayed(KuhnPoker(), [QUEEN, KING]), ["human", Bettor()], 0), set()
    for _ in range(20):
        session.move(PASS)
        session.move_agent()
        assert session.undo() is True
        cards.add(tuple(session.state.history()))
    assert cards == {(QUEEN, JACK), (QUEEN, KING)}
