import json
from pathlib import Path

import numpy as np
import pytest
from reference.playing import fingerprint, positions

from cabriola.envs import load_game
from cabriola.training import records
from cabriola.training.records import (
    GameRecord,
    read_record,
    read_records,
    record_writer,
    records_to_arrays,
    write_records,
)

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "records-v1.jsonl"
FILE = Path("game.jsonl")


def test_games_come_back_whole_at_any_stage(record):
    states = [state.clone() for state in positions(record.state.game, 1, limit=30)]
    written = [record, *(GameRecord(state, ['a "b"\n', "ñ", ""]) for state in states)]
    write_records(FILE, iter(written))
    assert len(FILE.read_text().splitlines()) == len(written)
    for before, after in zip(written, read_records(FILE), strict=True):
        assert (fingerprint(after.state), after.agents) == (fingerprint(before.state), before.agents)


def test_version_1_files_stay_readable():
    goats, animals = read_records(VERSION_1)
    assert (goats.state.returns(), goats.state.scores(), goats.moves) == ([1, -1], [11, -14], 122)
    assert (animals.agents, animals.resigned, animals.moves) == (("human", "greedy", "greedy"), 0, 30)


def test_editors_marks_and_serialized_states_are_accepted(record):
    FILE.write_bytes(f"\ufeff{record.to_json()}\r\n\r\n{record.state.serialize()}".encode())
    assert [each.state.history() for each in read_records(FILE)] == [record.state.history()] * 2
    with pytest.raises(ValueError, match=r"no game 3 in game\.jsonl: it holds 2"):
        read_record(FILE, 3)


GOOD = json.loads(VERSION_1.read_text().splitlines()[0])


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (json.dumps(GOOD).encode()[:-9], "not valid JSON"),
        (b"\xff\xfe", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[]", "not a record"),
        ({"format": []}, "not a record"),
        ({"version": 2}, "newer Cabriola"),
        ({"version": True}, "version must be"),
        ({"game": "chess"}, "unknown game"),
        ({"options": {"players": 9}}, "players must be"),
        ({"options": None}, "mapping of options"),
        ({"agents": ["one"]}, "agents must be 2 names"),
        ({"agents": "ab"}, "agents must be 2 names"),
        ({"resigned": 0}, "played to its end"),
        ({"resigned": 2}, "resigned must be"),
        ({"scores": [12, -14]}, "gives scores as"),
        ({"history": "G3"}, "list of moves"),
        ({"history": [7]}, "entry 1 .* must be text"),
        ({"history": [*GOOD["history"][:13], "play R5"]}, "entry 14 .* the hand lacks R5"),
        ({"history": GOOD["history"][:-1]}, "gives finished as True"),
        ({"history": [*GOOD["history"], "pass"]}, "entry 207 .* the game is over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_refused_with_its_line_and_reason(damage, reason):
    line = damage if isinstance(damage, bytes) else json.dumps({**GOOD, **damage}).encode()
    FILE.write_bytes(json.dumps(GOOD).encode() + b"\n\n" + line)
    with pytest.raises(ValueError, match=rf"game\.jsonl, line 3: .*{reason}"):
        list(read_records(FILE))


def test_a_line_past_the_limit_is_refused():
    FILE.write_bytes(b" " * (records.MAX_LINE_BYTES + 1))
    with pytest.raises(ValueError, match="line 1: it is past the limit"):
        read_record(FILE)


def test_an_interrupted_writer_leaves_the_old_file(record):
    before = FILE.read_bytes()
    with pytest.raises(KeyboardInterrupt), record_writer(FILE) as write:
        write(record)
        write(record)
        raise KeyboardInterrupt
    assert (list(Path().iterdir()), FILE.read_bytes()) == ([FILE], before)


def test_a_writer_replaces_nothing_but_records():
    Path("notes.txt").write_text("mine")
    for path in ("notes.txt", "."):
        with pytest.raises(ValueError, match="not a file of records"):
            write_records(path, [])
    assert Path("notes.txt").read_text() == "mine"


def test_arrays_hold_each_decision_as_its_mover_saw_it(record):
    unfinished = GameRecord(list(record.decisions())[5][0], record.agents)
    write_records(FILE, [record, unfinished])
    arrays, state, row = records_to_arrays(FILE), record.state.game.new_initial_state(), 0
    for action in record.state.history():
        if (seat := state.current_player()) >= 0:
            assert np.array_equal(arrays["observation"][row], state.observation_tensor(seat))
            assert np.flatnonzero(arrays["action_mask"][row]).tolist() == state.legal_actions()
            assert (arrays["action"][row], arrays["seat"][row]) == (action, seat)
            assert arrays["return"][row] == pytest.approx(record.state.returns()[seat])
            row += 1
        state.apply_action(action)
    assert arrays["episode"].tolist() == [0] * row + [1] * 5
    assert np.isnan(arrays["return"][row:]).all()


def test_arrays_refuse_mixed_games_and_too_many(record):
    other = GameRecord(load_game(record.state.game.name).new_initial_state(), ["a", "b"])
    with pytest.raises(ValueError, match="game 2 is of"):
        records_to_arrays([record, other])
    with pytest.raises(ValueError, match="past the limit of 1,000 bytes"):
        records_to_arrays([record], max_bytes=1000)
    with pytest.raises(ValueError, match="no games"):
        records_to_arrays([])
