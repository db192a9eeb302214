import json
from pathlib import Path

import numpy as np
import pytest
from reference.playing import fingerprint, positions

from cabriola.agents import load_agent
from cabriola.envs import aec_env, load_game
from cabriola.scripts.save_file import SaveFile
from cabriola.training.records import (
    GameRecord,
    read_record,
    read_records,
    record_writer,
    records_to_arrays,
    write_records,
)
from cabriola.training.records.files import MAX_GAME_CHARACTERS

pytestmark = pytest.mark.usefixtures("in_empty_folder")

VERSION_1 = Path(__file__).parents[2] / "fixtures" / "records-v1.jsonl"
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(("indent", "line_end"), [(None, "\n"), (2, "\r\n"), ("\t", "\r"), (0, "\n")])
def test_records_and_states_open_however_an_editor_saved_them(record, encoding, indent, line_end):
    names = ("José", "Zoë’s", "{a}")  # noqa: RUF001
    games = [
        json.loads(text) for text in (GameRecord(record.state, names).to_json(), record.state.serialize())
    ]
    text = "\n".join(json.dumps(game, indent=indent, ensure_ascii=False) for game in games * 2)
    FILE.write_bytes(text.replace("\n", line_end).encode(encoding))
    read = list(read_records(FILE))
    assert [each.state.history() for each in read] == [record.state.history()] * 4
    assert read[0].agents == read_record(FILE, 3).agents == names
    SaveFile(FILE).write(record)  # As a resumed game does when it saves itself.
    assert FILE.read_text() == f"{record.to_json()}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_long_file_is_read_in_one_encoding_wherever_its_other_letters_are(encoding):
    fields = json.loads(VERSION_1.read_text().splitlines()[0])
    line = json.dumps({**fields, "agents": ["é🐐" * 50, "山羊"]}, ensure_ascii=False)
    for blank in [*range(65_300, 65_306), *range(32_600, 32_603), 70_000]:
        FILE.write_bytes(f"{' ' * blank}\n{line}".encode(encoding))
        assert read_record(FILE).agents == ("é🐐" * 50, "山羊")


def test_a_mistake_in_an_indented_game_gets_its_own_line_and_spares_the_next_game(record):
    indented = json.dumps(json.loads(record.to_json()), indent=2)
    FILE.write_text(indented.replace('"game":', '"game"') + "\n" + indented)
    with pytest.raises(ValueError, match="line 4: it is not valid JSON"):
        read_record(FILE)
    assert read_record(FILE, 2).moves == record.moves


GOOD = json.loads(VERSION_1.read_text().splitlines()[0])


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (json.dumps(GOOD).encode()[:-9], "not valid JSON"),
        (b"\xff\xfe", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"```json", "not valid JSON .* in '```json'"),
        (b"[\n{}\n]", "not be in a JSON list"),
        (b"[]", "not a Cabriola record"),
        ({"format": []}, "not a Cabriola record"),
        ({"version": 2}, "newer Cabriola"),
        ({"version": True}, "its version is True"),
        ({"game": "chess"}, "unknown game"),
        ({"options": {"players": 9}}, "players must be"),
        ({"options": None}, "mapping of options"),
        ({"agents": ["one"]}, "agents must be 2 names"),
        ({"agents": "ab"}, "agents must be 2 names"),
        ({"shipped": {"ppo": 1}}, "shipped must map"),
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


@pytest.mark.parametrize("lines", [1, 1000])
def test_a_game_past_the_limit_is_refused(lines):
    FILE.write_text("{" + (" " * (MAX_GAME_CHARACTERS // lines) + "\n") * lines)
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
        with pytest.raises(ValueError, match="left alone"):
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


@pytest.mark.parametrize("reward", ["outcome", "score", "shaped"])
@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_transitions_are_what_each_seat_gets_from_the_environment(name, reward):
    env = aec_env(name, players=3, reward=reward)
    env.reset(seed=0)
    player, rows, latest = load_agent("greedy", env.game), [], {}
    for agent in env.agent_iter():
        seen, paid, terminated, truncated, _ = env.last()
        if agent in latest:
            latest[agent].update({f"next_{key}": value for key, value in seen.items()})
            latest[agent].update(reward=paid, terminated=terminated, truncated=truncated)
        if not terminated:
            latest[agent] = dict(seen)
            rows.append(latest[agent])
        env.step(None if terminated else player.act(env.game_state))
    arrays = records_to_arrays([GameRecord(env.game_state, ["a", "b", "c"])] * 2, reward=reward)
    assert len(rows[0]) == 7 and arrays["reward"].any()
    for key in rows[0]:
        np.testing.assert_allclose(arrays[key], [row[key] for row in rows] * 2, atol=1e-6, err_msg=key)


def test_an_unfinished_game_truncates_each_seats_last_transition(record):
    states = [state for state, _ in record.decisions()]
    cut, mover = states[20], states[20].current_player()
    games = [GameRecord(states[0], record.agents), GameRecord(cut, record.agents, resigned=mover)]
    for reward in ("outcome", "shaped"):
        arrays = records_to_arrays(games, reward=reward)
        last_rows = [np.flatnonzero(arrays["seat"] == seat)[-1] for seat in range(3)]
        assert np.flatnonzero(arrays["truncated"]).tolist() == sorted(last_rows)
        assert not arrays["terminated"].any()
        for seat, row in enumerate(last_rows):
            assert np.array_equal(arrays["next_observation"][row], cut.observation_tensor(seat))
            assert np.flatnonzero(arrays["next_action_mask"][row]).tolist() == cut.legal_actions() * (
                seat == mover
            )


def test_only_the_arrays_that_were_asked_for_count_against_the_limit(record):
    arrays = records_to_arrays([record])
    size = sum(array.nbytes for array in arrays.values())
    assert len(records_to_arrays([record], size)) == 6
    with pytest.raises(ValueError, match="past the limit"):
        records_to_arrays([record], size, reward="score")
    with pytest.raises(ValueError, match="reward must be"):
        records_to_arrays([record], reward="fun")


def test_arrays_refuse_mixed_games_and_too_many(record):
    other = GameRecord(load_game(record.state.game.name).new_initial_state(), ["a", "b"])
    with pytest.raises(ValueError, match="game 2 is of"):
        records_to_arrays([record, other])
    with pytest.raises(ValueError, match="past the limit of 1,000 bytes"):
        records_to_arrays([record], max_bytes=1000)
    with pytest.raises(ValueError, match="no games"):
        records_to_arrays([])
