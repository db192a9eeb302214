import json
from pathlib import Path

import pytest
from PIL import Image

from cabriola.training.records import GameRecord, match_recorder, read_records, write_records
from cabriola.training.replay import replay

FILE = Path("game.jsonl")


def recorded(record, force=False):
    with match_recorder(FILE, force) as write:
        write(GameRecord(record.state, ["x", "y", "z"]))
    return [each.agents for each in read_records(FILE)] == [("x", "y", "z")]


def test_a_match_replaces_an_earlier_match_or_an_empty_file(record):
    write_records(FILE, [record] * 3)
    assert recorded(record)
    FILE.write_bytes(b"")
    assert recorded(record)


def test_a_match_replaces_other_files_only_by_force(record):
    match, early = record.to_json(), next(record.decisions())[0]
    played = GameRecord(record.state, ["greedy", "human", "greedy"]).to_json()
    for content, mode, reason in [
        (match, 0o444, "write-protected"),
        (played, 0o644, "saved game"),
        (f"{match}\n{played}\n{match}", 0o644, "saved game"),
        (GameRecord(early, record.agents).to_json(), 0o644, "saved game"),
        (early.serialize(), 0o644, "not a file of records"),
        ('Notes on "cabriola-record"', 0o644, "not a file of records"),
        ('{"format": "cabriola-record", "version": 1}', 0o644, "not a file of records"),
        (json.dumps({**json.loads(match), "version": 2}), 0o644, "not a file of records"),
        (f"{match}\nmy notes", 0o644, "not a file of records"),
    ]:
        FILE.write_text(content)
        FILE.chmod(mode)
        with pytest.raises(ValueError, match=f"{reason}.*--force"), match_recorder(FILE, False):
            pytest.fail("the work began")
        assert (list(Path().iterdir()), FILE.read_text()) == ([FILE], content)
        assert recorded(record, force=True)


def test_a_gif_replaces_other_files_only_by_force(record, cabriola):
    path, command = Path("a.gif"), ("replay", FILE, "--last", 0, "--gif", "a.gif")
    replay(record, first=1, last=1, gif=path)
    earlier = path.read_bytes()
    assert cabriola(*command)[0] == 0
    ours = path.read_bytes()
    assert ours != earlier
    Image.new("RGB", (976, 544), "white").save(path, loop=0)
    for content, mode in [(path.read_bytes(), 0o644), (b"notes", 0o644), (earlier, 0o444)]:
        path.write_bytes(content)
        path.chmod(mode)
        status, _, error = cabriola(*command)
        assert (status, path.read_bytes(), "--force" in error) == (2, content, True)
    assert (cabriola(*command, "--force")[0], path.read_bytes()) == (0, ours)


def test_a_gif_without_a_comment_is_known_by_its_look(record, monkeypatch):
    with monkeypatch.context() as patch:  # As the first release wrote them.
        patch.setattr("cabriola.training.replay._GIF_COMMENT", b"")
        replay(record, last=1, gif="a.gif")
    assert b"cabriola" not in Path("a.gif").read_bytes()
    replay(record, last=0, gif="a.gif")
    assert b"cabriola" in Path("a.gif").read_bytes()
