import re
from pathlib import Path

import pytest
from reference.playing import view

from cabriola.agents import Agent, load_agent
from cabriola.envs import load_game
from cabriola.scripts import terminal
from cabriola.scripts.session import Sitting
from cabriola.training.records import read_record

FILE = Path("mine.jsonl")


def sit(name, *seats, seed=0):
    return Sitting(load_game(name, players=len(seats)).new_initial_state(), seats, seed)


def play_until(sitting, condition):
    player = load_agent("greedy", sitting.state.game)
    while not condition():
        sitting.move(player.act(sitting.state))


@pytest.fixture
def type_with(monkeypatch):
    """Has a function answer each prompt."""

    def install(typist):
        def read(prompt):
            print(prompt)
            return typist(prompt)

        monkeypatch.setattr("builtins.input", read)

    return install


@pytest.mark.parametrize("seats", [("human", "greedy"), ("human", "greedy", "human")])
@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_a_whole_game_shows_each_screen_one_seats_cards(name, seats, type_with, capsys):
    sitting = sit(name, *seats)
    player, screen, handovers = load_agent("greedy", sitting.state.game), "", 0

    def typist(prompt):
        nonlocal screen, handovers
        state, seat = sitting.state, sitting.state.current_player()
        screen = (screen + capsys.readouterr().out).split(terminal.CLEAR_SCREEN_AND_SCROLLBACK)[-1]
        if "press Enter" in prompt:
            assert "holds" not in screen and "hand:" not in screen
            handovers += 1
            return ""
        assert screen.endswith(f"{state.observation_string(seat)}\n{prompt}\n")
        assert set(re.findall(r"seat (\d)> ", screen)) == {str(seat)}
        assert set(re.findall(r"seat (\d): \d+ won, holds card", screen)) <= {str(seat)}
        return f"  {state.action_to_string(player.act(state)).upper().replace(' ', '   ')} "

    type_with(typist)
    terminal._Terminal(sitting, player, terminal.SaveFile(FILE)).run()
    assert read_record(FILE).state.is_terminal()
    assert (handovers > 0) == (len(seats) == 3)
    assert "The game is over" in capsys.readouterr().out


def test_the_log_names_a_card_only_once_it_is_won():
    sitting, named = sit("animouv", "human", "greedy"), set()
    while not sitting.over:
        moves = len(sitting.log)
        play_until(sitting, lambda moves=moves: len(sitting.log) > moves)
        named |= set(re.findall(r"card (\d+)", sitting.log[-1]))
        assert named == set("".join(re.findall(r"cards won: (.*)", str(sitting.state))).split())
    assert len(named) == sum(sitting.state.scores()) > 0


def test_stray_typing_at_a_handover_shows_nothing(cabriola):
    _, out, _ = cabriola("play", "goat_n_goat", "human", "human", typed=["pass", "hint", "table"])
    assert out.count("press Enter") == 4
    assert "hand:" not in out


def test_an_agent_that_peeks_cannot_hint_at_the_hidden_card(type_with):
    seen = []

    class Peeker(Agent):
        def act(self, state):
            seen.append(str(state))
            return state.legal_actions()[0]

    lines = iter(["hint"] * 12 + ["quit"])
    type_with(lambda prompt: next(lines))
    terminal.play("animouv", ["human", "greedy"], hint=Peeker(), seed=0)
    assert len(set(seen)) > 5


def test_undo_without_news_changes_no_card():
    sitting = sit("animouv", "human", "human")
    start = sitting.state.history()
    play_until(sitting, lambda: len(sitting.log) == 2)
    assert sitting.undo() is False
    assert (sitting.state.history(), sitting.log) == (start, [])


@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_undo_past_a_draw_deals_the_hidden_cards_afresh(name):
    changed = 0
    for seed in range(10):
        sitting = sit(name, "human", "greedy", seed=seed)
        play_until(sitting, lambda s=sitting: s.log and s.state.events[-1] < 0)
        play_until(sitting, lambda s=sitting: s.state.current_player() == 0)
        *_, earlier = (state for state, _ in sitting.record.decisions() if state.current_player() == 0)
        assert sitting.undo() is True
        assert view(sitting.state, 0) == view(earlier, 0)
        assert len(sitting.log) == sitting.record.moves
        changed += str(sitting.state) != str(earlier)
    assert changed >= 7


def test_undo_never_changes_another_persons_cards():
    sitting = sit("goat_n_goat", "human", "human")
    play_until(sitting, lambda: sitting.state.current_player() == 1)
    play_until(sitting, lambda: sitting.state.current_player() == 0)
    before = sitting.record
    with pytest.raises(ValueError, match="other people are playing"):
        sitting.undo()
    assert sitting.record is before


def test_mistakes_get_a_reason_and_the_game_continues_from_its_file(cabriola):
    typed = ["nonsense", "a1-a2", "undo", "moves b2", "hint", "help", "B2 - b1"]
    status, out, _ = cabriola("play", "animouv", "human", "greedy", "--seed", 0, typed=typed)
    for expected in ("no command", "no token on a1", "no move to take back", "b2-b6", "would play", "resign"):
        assert expected in out
    path = out.split()[-1]
    first = read_record(path)
    assert (status, first.moves) == (0, 2)

    _, out, _ = cabriola("play", "--resume", path, typed=["log", "resign"])
    assert "1. seat 0 (human): b2-b1" in out
    assert (read_record(path).state.history(), read_record(path).resigned) == (first.state.history(), 0)
    assert "is over" in cabriola("play", "--resume", path)[2]


def test_a_slip_gets_the_nearest_move_or_command(cabriola):
    _, out, _ = cabriola("play", "animouv", "human", "greedy", typed=["E5-E66", "hnit", "z" * 100_000])
    assert re.findall(r"try `(.*?)` or", out) == ["e5-e6", "hint", "moves"]


def test_ctrl_c_while_an_agent_thinks_loses_nothing(type_with):
    class Interrupted(Agent):
        def act(self, state):
            raise KeyboardInterrupt

    type_with(lambda prompt: "b2-b1")
    terminal.play("animouv", ["human", Interrupted()], save=FILE)
    assert read_record(FILE).state.history_strings()[-1] == "b2-b1"


def test_no_game_replaces_another(cabriola):
    for _ in range(2):
        cabriola("play", "goat_n_goat", "random", "random")
    first, second = sorted(Path("runs/games").iterdir())
    before = first.read_bytes()
    assert "exists already" in cabriola("play", "animouv", "--save", first)[2]
    assert "exists already" in cabriola("play", "animouv", typed=[f"save {first}"])[1]
    assert first.read_bytes() == before != second.read_bytes()


def test_a_folder_that_cannot_be_written_loses_nothing(cabriola, monkeypatch, tmp_path):
    Path("runs").write_text("in the way")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    _, out, _ = cabriola("play", "animouv", "human", "greedy", typed=["b2-b1"])
    assert read_record(out.split()[-1]).moves == 2


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("", "name a game"),
        ("animouv greedy", "list every seat"),
        ("animouv human gredy", "Did you mean 'greedy'"),
        ("animouv human greedy --players 3", "--players is 3"),
        ("animouv human greedy --option players=3", "--option players differs"),
        ("animouv --players 3 --option players=4", "--option players differs"),
        ("animouv --players 0", "players must be"),
        ("animouv --save nowhere/game.jsonl", "cannot write"),
        ("--resume nothing.jsonl", "cannot read"),
        ("--web --save game.jsonl", "not for --web"),
    ],
)
def test_bad_arguments_exit_with_one_message(cabriola, arguments, reason):
    status, out, err = cabriola("play", *arguments.split())
    assert (status, out) == (2, "")
    assert reason in err
