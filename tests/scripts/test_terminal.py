import math
import re
from pathlib import Path

import pytest
from reference.playing import replayed, view

from cabriola.agents import Agent, load_agent, save_checkpoint
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.envs import load_game
from cabriola.envs.drawing.picture import picture_of
from cabriola.scripts import terminal
from cabriola.scripts.session import GameSession
from cabriola.training.records import read_record, write_records

pytestmark = pytest.mark.usefixtures("in_empty_folder")

FILE = Path("mine.jsonl")


def sit(name, *seats, seed=0):
    return GameSession(load_game(name, players=len(seats)).new_initial_state(), seats, seed)


def play_until(session, condition):
    player = load_agent("greedy", session.state.game)
    while not condition():
        session.move(player.act(session.state))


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
    session = sit(name, *seats)
    player, screen, handovers = load_agent("greedy", session.state.game), "", 0

    def typist(prompt):
        nonlocal screen, handovers
        state, seat = session.state, session.state.current_player()
        screen = (screen + capsys.readouterr().out).split(terminal.CLEAR_SCREEN_AND_SCROLLBACK)[-1]
        if "nobody else is looking" in prompt:
            assert "holds" not in screen and "hand:" not in screen
            handovers += 1
            return f" Show  {seat}"
        table = filter(None, [state.observation_string(seat), picture_of(state, seat).warning(), prompt])
        assert screen.endswith("\n".join(table) + "\n")
        assert set(re.findall(r"seat (\d)> ", screen)) == {str(seat)}
        assert set(re.findall(r"seat (\d): \d+ won, holds card", screen)) <= {str(seat)}
        return f"  {state.action_to_string(player.act(state)).upper().replace(' ', '   ')} "

    type_with(typist)
    terminal._Terminal(session, player, terminal.SaveFile(FILE)).run()
    assert read_record(FILE).state.is_terminal()
    assert (handovers > 0) == (len(seats) == 3)
    assert "The game is over" in capsys.readouterr().out


@pytest.mark.parametrize("sees", [False, True])
def test_the_table_says_once_that_an_agent_sees_the_hidden_cards(sees, type_with, capsys):
    class Mine(Agent):
        sees_hidden_cards = sees

        def act(self, state):
            return state.legal_actions()[0]

    lines = iter(["table", "quit"])
    type_with(lambda _: next(lines))
    terminal.play("goat_n_goat", [Mine(), "human"], save=FILE, seed=0)
    said = [line for line in capsys.readouterr().out.splitlines() if "hidden cards" in line]
    assert said == ["The hidden cards are shown to seat 0 (Mine)."] * sees


def test_the_log_names_a_card_only_once_it_is_won():
    session, named = sit("animouv", "human", "greedy"), set()
    options = session.state.game.get_parameters()
    while not session.over:
        moves = len(session.log)
        play_until(session, lambda moves=moves: len(session.log) > moves)
        named |= {frozenset(card) for card in re.findall(r"card (\w+), (\w+) and (\w+)", session.log[-1])}
        won = "".join(re.findall(r"cards won: (.*)", str(session.state))).split()
        assert named == {frozenset(options["animals"][a] for a in options["cards"][int(n)]) for n in won}
    assert len(named) == sum(session.state.scores()) > 0


def test_stray_typing_at_a_handover_shows_nothing(cabriola):
    strays = ["", "", "pass", "hint", "table", "show", "1", "show 0"]
    _, out, _ = cabriola("play", "animouv", "human", "human", typed=["show 0", "b2-b1", *strays])
    before, after = out.split(terminal.CLEAR_SCREEN_AND_SCROLLBACK)
    assert "holds card" in before and "holds" not in after
    assert after.count("type `show 1`") == len(strays) + 1


def test_a_move_is_saved_before_an_agent_thinks(type_with):
    saved = []

    class Reader(Agent):
        def act(self, state):
            saved.append(read_record(FILE).moves)
            return state.legal_actions()[0]

    lines = iter(["b2-b1", "quit"])
    type_with(lambda prompt: next(lines))
    terminal.play("animouv", ["human", Reader()], save=FILE)
    assert saved == [1]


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


@pytest.mark.parametrize("other", ["human", "greedy"])
def test_undo_within_ones_own_turn_changes_no_card(other):
    session = sit("goat_n_goat", "human", other)
    start = session.state.history()
    play_until(session, lambda: len(session.log) == 1)
    assert session.undo() is False
    assert (session.state.history(), session.log) == (start, [])


def test_probing_with_undo_does_not_find_the_hidden_card():
    """Try ten moves and take each back, then guess the card that best explains the agent's replies."""
    game = load_game("animouv")
    model, found_without_redeal, found = load_agent("greedy", game), 0, 0

    for seed in range(30):
        session = sit("animouv", "human", "greedy", seed=seed)
        dealt, first_card = session.state.history()[:13], session.state.history()[13]
        cards = replayed(game, dealt).legal_actions()
        fits, control = dict.fromkeys(cards, 0), dict.fromkeys(cards, 0)
        for probe in session.state.legal_actions()[::3][:10]:
            worlds = {card: replayed(game, [*dealt, card, probe]) for card in cards}
            worlds = {card: world for card, world in worlds.items() if world.is_player_node()}
            session.move(probe)
            session.move_agent()
            if session.state.events[15] >= 0 and first_card in worlds:
                replies = session.state.events[15], model.act(worlds[first_card])
                for card in cards:
                    policy = model.action_probabilities(worlds[card]) if card in worlds else {}
                    for tally, reply in zip((fits, control), replies, strict=True):
                        tally[card] += math.log(policy.get(reply, 1e-6))
            assert session.undo() is True
        found += max(fits, key=fits.get) == session.state.history()[13]
        found_without_redeal += max(control, key=control.get) == first_card
    assert found_without_redeal >= 15 and found <= 5  # Guessing finds 1 in 23.


@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_undo_past_a_draw_deals_the_hidden_cards_afresh(name):
    changed = 0
    for seed in range(10):
        session = sit(name, "human", "greedy", seed=seed)
        play_until(session, lambda s=session: s.log and s.state.events[-1] < 0)
        play_until(session, lambda s=session: s.state.current_player() == 0)
        *_, earlier = (state for state, _ in session.record.decisions() if state.current_player() == 0)
        assert session.undo() is True
        assert view(session.state, 0) == view(earlier, 0)
        assert len(session.log) == session.record.moves
        changed += str(session.state) != str(earlier)
    assert changed >= 7


@pytest.mark.parametrize("seats", [("human", "human"), ("human", "greedy", "human")])
@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_undo_never_changes_another_persons_cards(name, seats):
    session = sit(name, *seats)
    play_until(session, lambda: session.state.current_player() == 1)
    play_until(session, lambda: session.state.current_player() == 0)
    before = session.record
    with pytest.raises(ValueError, match="other people are playing"):
        session.undo()
    assert session.record is before


def test_undo_takes_back_what_a_recurrent_checkpoint_remembers(type_with, capsys, monkeypatch):
    from reference.networks import opinionated

    game, path = load_game("animouv"), "recurrent.safetensors"
    save_checkpoint(path, opinionated(game, {"name": "recurrent", "hidden": [8]}), game)
    act, replies = NetworkAgent.act, []

    def watched_act(agent, state):
        replies.append((state.clone(), agent.action_probabilities(state)))
        return act(agent, state)

    monkeypatch.setattr(NetworkAgent, "act", watched_act)
    typed = iter(["b2-b1", "undo", "b2-b6", "quit"])
    type_with(lambda _: next(typed))
    record = terminal.play("animouv", ["human", path], seed=0)
    assert "Back before move 1." in capsys.readouterr().out
    assert (record.moves, game.action_text(next(record.decisions())[1])) == (2, "b2-b6")
    _, (state, probabilities) = replies
    assert probabilities == pytest.approx(load_agent(path, game).action_probabilities(state))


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


def test_two_tables_that_carry_on_one_game_keep_both_continuations(cabriola, type_with, capsys):
    cabriola("play", "animouv", "human", "greedy", "--save", FILE, typed=["b2-b1"])
    lines, theirs = iter(["save", "quit"]), sit("animouv", "human", "random").record

    def typist(prompt):
        write_records(FILE, [theirs], force=True)
        return next(lines)

    type_with(typist)
    mine = terminal.play(resume=FILE)
    assert read_record(FILE).state.history() == theirs.state.history()
    assert read_record("runs/games/animouv-1.jsonl").state.history() == mine.state.history()
    assert "there are now two games" in capsys.readouterr().out


@pytest.mark.parametrize("line", ["b2-b6", "quit"])
def test_the_terminal_catches_up_with_another_table(line, type_with, capsys):
    lines = iter([line, "quit"])

    def typist(prompt):
        other = GameSession(read_record(FILE).state, ["human", "greedy"], 0)
        play_until(other, lambda: len(other.log) == 2)
        write_records(FILE, [other.record], force=True)
        return next(lines)

    type_with(typist)
    mine = terminal.play("animouv", ["human", "greedy"], save=FILE, seed=0)
    assert (mine.moves, mine.state.history()) == (2, read_record(FILE).state.history())
    assert ("moved on at another table" in capsys.readouterr().out) == (line != "quit")
    assert not Path("runs").exists()


def test_a_new_name_replaces_an_automatic_one_but_no_name_that_a_person_chose(cabriola):
    typed = ["b2-b1", "save runs/games/first.jsonl", "save animouv-1.jsonl", "save last.jsonl"]
    cabriola("play", "animouv", "human", "greedy", typed=typed)
    files = {path.as_posix(): read_record(path).moves for path in Path().rglob("*.jsonl")}
    assert files == {"runs/games/first.jsonl": 2, "animouv-1.jsonl": 2, "last.jsonl": 2}


def test_control_characters_in_a_path_stay_text(cabriola):
    name, other = "a\033[2J\a.jsonl", "b\033]0;x\a.jsonl"
    outputs = [
        cabriola("play", "animouv", "human", "greedy", "--save", name, typed=["save", f"save {other}"]),
        cabriola("play", "--resume", name, typed=[f"save {other}", f"save {other}/x"]),
        cabriola("play", "animouv", "--save", name),
        cabriola("replay", name, "--gif", f"{name}.gif"),
    ]
    for _, out, err in outputs:
        assert "\\x1b" in out + err and not {"\033", "\a"} & set(out + err)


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
