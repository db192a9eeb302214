import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from cabriola.scripts.save_file import SaveFile
from cabriola.storage.atomic import open_atomically
from cabriola.storage.folders import remove_partial_files
from cabriola.training.records import GameRecord, read_records, record_writer, write_records
from cabriola.training.replay import replay

pytestmark = pytest.mark.usefixtures("in_empty_folder")

FILE = Path("game.jsonl")
NEW = Path("new.jsonl")


def files():
    return {path.name: path.read_text() for path in Path().iterdir() if path != FILE}


def test_a_program_replaces_its_own_records_or_an_empty_file(record):
    NEW.touch()
    for count in (3, 2):
        write_records(NEW, [record] * count)
    with record_writer(NEW) as write:
        write(record)
    assert files() == {NEW.name: f"{record.to_json()}\n"}


def test_other_files_are_replaced_only_by_force(record):
    match, early = record.to_json(), next(record.decisions())[0]
    for content, mode, reason in [
        ("", 0o444, "write-protected"),
        (match, 0o644, "other work"),
        (GameRecord(early, ["greedy", "human", "greedy"]).to_json(), 0o644, "other work"),
        ('Notes on "cabriola-record"', 0o644, "other work"),
    ]:
        NEW.write_text(content)
        NEW.chmod(mode)
        with pytest.raises(ValueError, match=f"{reason}.*--force"), record_writer(NEW):
            pytest.fail("the work began")
        assert files() == {NEW.name: content}
        write_records(NEW, [record] * 2, force=True)
        assert len(list(read_records(NEW))) == 2


def test_a_game_that_this_program_saved_is_other_work_to_write_records(record):
    SaveFile().move_to(NEW, record)
    with pytest.raises(ValueError, match="holds other work"):
        write_records(NEW, [])


def test_a_file_that_appears_meanwhile_stays_and_so_do_the_new_games(record):
    with pytest.raises(ValueError, match=r"this work is in new-new-1\.jsonl"), record_writer(NEW) as write:
        write(record)
        NEW.write_text("theirs")
    assert files() == {NEW.name: "theirs", "new-new-1.jsonl": f"{record.to_json()}\n"}


@pytest.mark.parametrize("force", [False, True])
def test_a_second_writer_is_refused_and_spoils_nothing(record, force):
    with record_writer(NEW) as write:
        write(record)
        with pytest.raises(ValueError, match=r"other work is writing to new\.jsonl"):
            write_records(NEW, [], force=force)
        with pytest.raises(ValueError, match="other work is writing"):
            SaveFile().move_to(NEW, record)
    assert files() == {NEW.name: f"{record.to_json()}\n"}


KILLED_WHILE_WRITING = """
import os
from pathlib import Path
from cabriola.storage.atomic import open_draft

with open_draft(Path("new.jsonl"), alone=True), open_draft(Path("other")):
    os._exit(0)
"""


def test_only_a_dead_writers_partial_files_are_cleared(record):
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING], check=True)
    assert len(files()) == 2
    write_records(NEW, [record])
    with open_atomically(Path("live")) as file:
        remove_partial_files(Path())
        file.write(b"whole")
    assert files() == {NEW.name: f"{record.to_json()}\n", "live": "whole"}


def test_an_error_in_a_writers_block_is_its_own_and_the_games_are_kept(record):
    with pytest.raises(TimeoutError) as raised, record_writer(NEW) as write:
        write(record)
        raise TimeoutError("no answer")
    assert str(raised.value) == "no answer" and "new-unfinished-1.jsonl" in raised.value.__notes__[0]
    assert files() == {"new-unfinished-1.jsonl": f"{record.to_json()}\n"}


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


def test_a_gif_of_another_game_is_left_alone(record):
    replay(record, last=0, gif="a.gif")
    with pytest.raises(ValueError, match="not a replay of this game"):
        replay(GameRecord(next(record.decisions())[0], record.agents), gif="a.gif")
