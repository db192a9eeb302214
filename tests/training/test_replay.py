from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from reference.playing import mid_game, positions

from cabriola.envs import load_game
from cabriola.envs.drawing import to_rgb
from cabriola.scripts.web.result import result_of
from cabriola.training.records import GameRecord, write_records
from cabriola.training.records.commentary import result_line
from cabriola.training.replay import replay

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize(
    ("scores", "outcome"),
    [
        ([3, 0], "seat 1 (b) wins"),
        ([3, 1, 2], "seat 2 (c) wins"),
        ([1, 1, 1], "seat 1 (b) and seat 2 (c) share the win"),
    ],
)
def test_a_resignation_has_the_same_winners_as_in_the_browser(scores, outcome):
    state = mid_game(load_game("animouv", players=len(scores)))
    state.record["score"][0, : len(scores)] = scores
    record = GameRecord(state, list("abc")[: len(scores)], resigned=0)
    assert result_line(record).startswith(f"The game is over: seat 0 (a) resigned, so {outcome}. Scores: ")
    assert result_of(record, record.agents)["headline"] == outcome.capitalize()


def test_a_replay_prints_every_position_as_a_seat_saw_it(record, cabriola):
    _, out, _ = cabriola("replay", "game.jsonl", "--seat", 1)
    for number, (state, action) in enumerate(record.decisions(), 1):
        seat = state.current_player()
        move = f"{number}. seat {seat} ({record.agents[seat]}): {state.action_to_string(action)}"
        assert f"{state.observation_string(1)}\n\n{move}" in out
    assert f"{record.state.observation_string(1)}\nThe game is over" in out


@pytest.mark.parametrize("resigned", [None, 1])
def test_a_persons_unfinished_game_is_shown_from_their_seat(record, cabriola, resigned):
    state = list(record.decisions())[9][0]
    write_records("mine.jsonl", [GameRecord(state, ["a", "human", "c"], resigned)])
    own, revealed, other = (
        cabriola("replay", "mine.jsonl", *more)[1] for more in ([], ["--reveal"], ["--seat=0"])
    )
    assert own == cabriola("replay", "mine.jsonl", "--seat", 1)[1] and str(state) not in own
    assert str(state) in revealed and state.observation_string(0) in other


def test_an_unfinished_game_of_several_people_needs_a_seat(record, cabriola):
    state, people = list(record.decisions())[9][0], ["human", "b", "human"]
    write_records("ours.jsonl", [GameRecord(state, people)])
    for more in ([], ["--gif", "a.gif"]):
        status, out, err = cabriola("replay", "ours.jsonl", *more)
        assert (status, out) == (2, "") and "--seat" in err and "--reveal" in err
    assert state.observation_string(2) in cabriola("replay", "ours.jsonl", "--seat", 2)[1]
    assert str(state) in cabriola("replay", "ours.jsonl", "--reveal")[1]


def test_a_finished_game_and_one_without_people_are_face_up(record, capsys):
    unfinished = GameRecord(list(record.decisions())[9][0], record.agents)
    for each in (GameRecord(record.state, ["human"] * 3), unfinished):
        replay(each)
        assert str(unfinished.state) in capsys.readouterr().out


def test_a_gif_of_a_persons_unfinished_game_is_from_their_seat(record):
    mine = GameRecord(list(record.decisions())[9][0], ["a", "human", "c"])
    for name, more in {"default": {}, "own": {"seat": 1}, "all": {"reveal": True}}.items():
        replay(mine, last=0, gif=f"{name}.gif", **more)
    assert Path("default.gif").read_bytes() == Path("own.gif").read_bytes() != Path("all.gif").read_bytes()


def test_a_terminal_steps_both_ways(record, monkeypatch, capsys):
    answers, prompts = iter(["", "", "b", "7", "what", "99999", "q"]), []
    monkeypatch.setattr("builtins.input", lambda prompt: prompts.append(prompt) or next(answers))
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    replay(record)
    assert [int(prompt[1]) for prompt in prompts] == [0, 1, 2, 1, 7, 7, 7]
    assert str(list(record.decisions())[7][0]) in capsys.readouterr().out


def test_names_cannot_steer_the_terminal(record, cabriola):
    write_records("game.jsonl", [GameRecord(record.state, ["\033[2J", "b\nc", "d"])])
    _, out, _ = cabriola("replay", "game.jsonl", "--last", 0)
    assert out.splitlines()[0].endswith(r"seat 0 (\x1b[2J), seat 1 (b\nc), seat 2 (d)")


@pytest.mark.slow
def test_a_gif_has_each_position_from_the_seat(record, cabriola):
    assert cabriola("replay", "game.jsonl", "--gif", "a.gif", "--seat", 1, "--first", 2, "--last", 4)[0] == 0
    states = [state for state, _ in record.decisions()][2:5]
    pictures = [to_rgb(state, seat).astype(int) for seat in (1, None) for state in states]
    with Image.open("a.gif") as gif:
        frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    assert [np.argmin([abs(frame - picture).mean() for picture in pictures]) for frame in frames] == [0, 1, 2]


def test_a_gif_replaces_no_record_and_has_a_limit(record):
    with pytest.raises(ValueError, match=r"must end in \.gif"):
        replay(record, gif="game.jsonl")
    *_, long_game = positions(load_game("animouv", stall_limit=10_000), 0, limit=1100)
    with pytest.raises(ValueError, match="up to 1,000 positions"):
        replay(GameRecord(long_game, ["a", "b"]), gif="a.gif")
