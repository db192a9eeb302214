"""Going through a game takes work in proportion to its length."""

import copy
import pickle

import pytest
from reference.playing import fingerprint, positions

from cabriola.envs import State, load_game
from cabriola.scripts import terminal
from cabriola.scripts.session import GameSession
from cabriola.training.analysis import analyse
from cabriola.training.records import GameRecord, lazy_state, read_record, records_to_arrays, write_records
from cabriola.training.replay import replay

pytestmark = pytest.mark.usefixtures("in_empty_folder")

MOVES = 1000


@pytest.fixture(scope="module")
def long_game():
    *_, state = positions(load_game("animouv", stall_limit=10_000), 0, limit=MOVES)
    assert not state.is_terminal()
    return GameRecord(state, ["human", "random"])


@pytest.fixture
def events_handled(monkeypatch, long_game):
    """The length of each history that is copied into a state, or searched for secret cards."""
    lengths, game_class = [], type(long_game.state.game)
    init, search, lazy_events = State.__init__, game_class.secret_events, lazy_state._LazyState.events
    make_events = lazy_events.func

    def counted(events):
        lengths.append(len(events))
        return events

    monkeypatch.setattr(
        State, "__init__", lambda s, game, record, events: init(s, game, record, counted(events))
    )
    monkeypatch.setattr(game_class, "secret_events", lambda g, s, events, i: search(g, s, counted(events), i))
    monkeypatch.setattr(lazy_events, "func", lambda state: counted(make_events(state)))
    return lengths


def play_on(record):
    session = GameSession(record.state, ["random", "random"], 0)
    for _ in range(300):
        session.move_agent()


def resume(record):
    write_records("long.jsonl", [record])
    terminal.play(resume="long.jsonl", seats=["human", "human"])
    assert read_record("long.jsonl").moves == record.moves


@pytest.mark.parametrize(
    "work",
    [
        lambda record: [state.clone().action_to_string(action) for state, action in record.decisions()],
        replay,
        lambda record: analyse(record, "random", seat=0),
        lambda record: records_to_arrays([record], reward="shaped"),
        play_on,
        resume,
    ],
    ids=["decisions", "replay", "analyse", "arrays", "play", "resume"],
)
def test_the_history_is_not_copied_or_searched_at_every_move(work, long_game, events_handled, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "quit")
    work(long_game)
    # Each card that is won costs a few passes. One pass a move would come to 500 times the length.
    assert sum(events_handled) < 100 * MOVES


def test_each_decision_is_a_copy_of_its_own(record):
    expected = [state.clone() for state in positions(record.state.game, 1, limit=40)]
    final = expected[-1].clone()
    decisions = list(GameRecord(final, record.agents).decisions())
    final.apply_action(final.legal_actions()[0])
    expected = [state for state in expected if state.is_player_node()][: len(decisions)]
    for (state, _), truth in zip(decisions, expected, strict=True):
        twins = [state.clone(), copy.deepcopy(state)]
        redealt, truly_redealt = (each.resample_from_infostate(0, lambda: 0.5) for each in (state, truth))
        action = state.legal_actions()[-1]
        state.apply_action(action)
        assert state.history() == [*truth.history(), action]
        assert state.clone().move_number() == truth.move_number() + 1
        for twin in (*twins, pickle.loads(pickle.dumps(twins[0]))):
            assert fingerprint(twin) == fingerprint(truth)
        assert fingerprint(redealt) == fingerprint(truly_redealt)
