"""Listing saved games, carrying them on, and reviewing them."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from browsing import Visitor, play_until, refusal

from cabriola.envs import load_game
from cabriola.scripts.web.saved_games import FILES_A_PAGE
from cabriola.training.analysis import analyse
from cabriola.training.records import GameRecord, read_record, write_records

SHORT = load_game("animouv", stall_limit=8)


def played(game, seats=("human", "greedy"), moves=None, resign=False):
    """Leaves a game in the folder, and returns its key and its file."""
    visitor = Visitor(game, list(seats))
    if moves is None:
        play_until(visitor.lobby, lambda game: game.session.over)
    else:
        play_until(visitor.lobby, lambda game: len(game.session.log) >= moves and game.waiting_for == "move")
    view = visitor.post("resign").json if resign else visitor.view
    return view["saved_as"], Path(view["file"])


def test_a_restarted_server_carries_a_game_on_in_its_own_file():
    key, path = played(SHORT, moves=4)
    before, visitor = read_record(path), Visitor("goat_n_goat")
    other = Path(visitor.go_on().json["file"])
    others_bytes = other.read_bytes()
    assert [game["key"] for game in visitor.saved["games"]][1:] == [key]

    view = visitor.post("carry-on", saved=key).json
    assert (visitor.state.history(), visitor.state.game) == (before.state.history(), SHORT)
    assert len(view["log"]) == 4 and visitor.post("carry-on", saved=key).json == view
    visitor.go_on()
    assert read_record(path).moves == 5 and other.read_bytes() == others_bytes
    assert len(visitor.saved["games"]) == 2


def test_two_servers_that_carry_on_one_game_follow_each_other():
    key, path = played("goat_n_goat", ["human", "human"], moves=1)
    first, second = Visitor(), Visitor()
    for visitor in (first, second):
        visitor.post("carry-on", saved=key), visitor.post("uncover")
    log = first.go_on().json["log"]
    assert second.go_on().status_code == 409
    assert (second.view["log"], second.view["covered"]) == (log, True)
    second.post("uncover"), second.post("resign")
    assert first.view["result"] and list(path.parent.iterdir()) == [path]


def test_a_game_that_was_undone_elsewhere_becomes_two_and_the_page_is_told():
    key, _ = played("animouv", moves=2)
    first, second = Visitor(), Visitor()
    for visitor in (first, second):
        visitor.post("carry-on", saved=key)
    first.post("undo")
    assert second.view["saved_as"] is None
    assert "there are now two games" in second.go_on().json["notice"]
    for visitor in (first, second):
        assert read_record(visitor.view["file"]).state.history() == visitor.state.history()


def test_a_game_that_could_not_be_written_is_not_called_saved(monkeypatch, tmp_path):
    def full_disk(*arguments):
        raise OSError("the disk is full")

    visitor = Visitor("animouv", ["human", "greedy"])
    assert visitor.go_on().json["saved_as"]
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("cabriola.scripts.save_file.open_records", full_disk)
    assert "disk is full" in refusal(visitor.go_on()) and visitor.view["saved_as"] is None


def test_resume_takes_a_file_from_anywhere_and_keeps_it_listed():
    _, path = played("goat_n_goat", ["human", "human"], moves=3)
    visitor = Visitor(resume=path.rename("mine.jsonl"))
    view = visitor.view
    assert (view["file"], view["waiting_for"]) == ("mine.jsonl", "uncover") and len(view["log"]) >= 3
    visitor.post("again")
    assert visitor.post("carry-on", saved=view["saved_as"]).json["log"] == view["log"]


def test_an_agent_that_the_server_does_not_offer_is_not_loaded(monkeypatch):
    key, path = played("animouv", moves=2)
    write_records(
        path, [GameRecord(read_record(path).state, ["human", "elsewhere/agent.safetensors"])], force=True
    )
    monkeypatch.setattr("cabriola.agents.refs.AgentRef.load", pytest.fail)
    visitor = Visitor()
    assert "--resume runs/games/animouv-1.jsonl" in visitor.saved["games"][0]["obstacle"]
    assert "does not offer" in refusal(visitor.post("carry-on", saved=key)) and visitor.view is None


def test_damaged_and_foreign_files_are_named_but_not_quoted():
    _, path = played("animouv", moves=2)
    line = path.read_text()
    contents = {
        "cut": line[:-20].encode(),
        "edited": line.replace('"card ', '"card 9', 1).encode(),
        "two": 2 * line.encode(),
        "chess": line.replace("animouv", "chess").encode(),
        "empty": b"",
        "binary": bytes(range(256)),
        "list": b"[1]",
    }
    for name, content in contents.items():
        path.with_stem(name).write_bytes(content)
    path.with_stem("folder").mkdir()
    path.with_stem("dangling").symlink_to("nowhere")
    answer = Visitor().client.get("/api/saved")
    assert [game["file"] for game in answer.json["games"]] == [path.name]
    assert set(answer.json["unreadable"]) == {f"{name}.jsonl" for name in contents}
    assert b"card" not in answer.data


def test_the_list_comes_in_pages_newest_first():
    _, path = played("animouv", moves=2)
    for age in range(1, FILES_A_PAGE + 2):
        path.with_stem(str(age)).write_bytes(path.read_bytes())
        os.utime(path.with_stem(str(age)), (1000 - age,) * 2)
    visitor = Visitor()
    first = visitor.saved
    second = visitor.client.get(f"/api/saved?start={first['next']}").json
    files = [game["file"] for game in first["games"] + second["games"]]
    assert files == [path.name, *(f"{age}.jsonl" for age in range(1, FILES_A_PAGE + 2))]
    assert second["next"] is None


def test_an_unfinished_game_cannot_be_reviewed_nor_a_finished_one_carried_on():
    unfinished, finished = played("animouv", moves=2)[0], played(SHORT)[0]
    visitor = Visitor()
    for question in ("review", "opinion", "disputed"):
        assert "unfinished" in refusal(visitor.post(question, saved=unfinished, seat=0))
    assert "is over" in refusal(visitor.post("carry-on", saved=finished))


def test_a_review_gives_what_analyse_gives():
    key, path = played(SHORT, ["human", "random"])
    visitor, record, analysis = Visitor(), read_record(path), analyse(path, "expert", seat=1)
    answer = visitor.post("disputed", saved=key, seat=1, agent="expert").json
    assert (answer["reviewed"], answer["disputed"]) == (analysis.reviewed, analysis.disputed)
    assert [each["move"] for each in answer["worst"]] == [each.move for each in analysis.opinions] != []

    (expected,) = analyse(path, "expert", move=2).opinions
    opinion = visitor.post("opinion", saved=key, move=2, agent="expert").json
    assert (opinion["played"], opinion["ranking"][0]) == (expected.played, list(expected.ranking[0]))
    assert expected.played in visitor.post("review", saved=key, move=2).json["instruction"]
    end = visitor.post("review", saved=key, move=record.moves + 1).json
    assert [row["amounts"] for row in end["result"]["rows"]] == [[score] for score in record.state.scores()]
    assert "move must be" in refusal(visitor.post("review", saved=key, move=record.moves + 2))
    assert "unknown agent" in refusal(visitor.post("opinion", saved=key, agent=str(path)))


@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_a_resigned_game_keeps_the_cards_that_it_never_showed(name):
    key, path = played(name, moves=4, resign=True)
    visitor, record, rng = Visitor(), read_record(path), random.Random(0)

    def all_answers():
        asked = [
            ("disputed", 1),
            *((q, m) for q in ("review", "opinion") for m in range(1, record.moves + 2)),
        ]
        answers = [
            visitor.post(question, saved=key, seat=seat, move=move, agent="greedy").json
            for question, move in asked
            for seat in (None, 0, 1)
        ]
        return answers, [{**game, "time": 0} for game in visitor.saved["games"]]

    truth = all_answers()
    assert any("ranking" in answer for answer in truth[0]) and any("worst" in answer for answer in truth[0])
    twin = record.state.resample_from_infostate(0, rng.random)
    assert str(twin) != str(record.state)
    write_records(path, [GameRecord(twin, record.agents, record.resigned)], force=True)
    assert all_answers() == truth


def test_each_person_can_review_their_own_moves_of_a_resigned_game():
    key, _ = played("animouv", ["human", "human"], moves=2, resign=True)
    visitor = Visitor()
    assert visitor.post("opinion", saved=key, seat=1, move=2, agent="greedy").json["ranking"]
    assert "never showed" in refusal(visitor.post("opinion", saved=key, seat=0, move=2, agent="greedy"))


WITHOUT_TORCH = """
import io, sys
from browsing import Visitor
from cabriola.scripts.terminal import play

visitor = Visitor("animouv", ["human", "memory.safetensors"], hint="memory.safetensors")
first = visitor.post("advice").json
visitor.go_on(), visitor.go_on()
later = visitor.post("advice").json
visitor.post("undo")
assert visitor.post("advice").json["value"] == first["value"] != later["value"]
visitor.go_on(), visitor.go_on()
value = visitor.post("advice").json["value"]
visitor.go_on(), visitor.go_on()
key = visitor.post("resign").json["saved_as"]
assert abs(visitor.post("opinion", saved=key, seat=0, move=3).json["value"] - value) < 1e-6
assert visitor.post("disputed", saved=key, seat=0).json["reviewed"] == 2

sys.stdin = io.StringIO("hint\\nb2-b1\\nhint\\nundo\\nhint\\nquit\\n")
play("animouv", ["human", "memory.safetensors"], hint="memory.safetensors", seed=0)
assert "torch" not in sys.modules
"""


@pytest.mark.slow
def test_a_checkpoint_with_memory_plays_advises_and_reviews_without_torch():
    from cabriola.agents import save_checkpoint
    from cabriola.agents.networks.modules import build_network

    game = load_game("animouv")
    save_checkpoint("memory.safetensors", build_network(game, {"name": "recurrent"}), game)
    script = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r})\n{WITHOUT_TORCH}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    before, _, undone = (hint.split("\nseat 0>")[0] for hint in done.stdout.split("would play:")[1:])
    assert before == undone and "value for seat 0" in before
