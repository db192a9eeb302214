"""Games as versioned JSON Lines. Each line is a whole game, so files can be joined, split and searched."""

import contextlib
import dataclasses
import functools
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cabriola.envs import Game, State, load_game, saved_state
from cabriola.envs.checks import brief, whole_number
from cabriola.envs.files.atomic import open_atomically
from cabriola.envs.files.folders import FilePath, as_path
from cabriola.envs.files.formats import check_format
from cabriola.envs.files.overwriting import check_overwrite
from cabriola.envs.jit import Array

__all__ = ["GameRecord", "read_record", "read_records", "record_writer", "records_to_arrays", "write_records"]

FORMAT = "cabriola-record"
VERSION = 1
HUMAN = "human"
"""The name of a seat that a person played."""
MAX_LINE_BYTES = 8_000_000
MAX_NAME_LENGTH = 4096
MAX_ARRAY_BYTES = 4 * 2**30


@dataclasses.dataclass(frozen=True)
class GameRecord:
    """A game, finished or not, and who sat in each seat."""

    state: State
    agents: Sequence[str]
    resigned: int | None = None
    """The seat that ended the game by resigning."""

    def __post_init__(self) -> None:
        if not isinstance(self.state, State):
            raise ValueError(f"a record needs a State, not {brief(self.state)}")
        players, names = self.state.game.num_players(), self.agents
        if not isinstance(names, list | tuple) or len(names) != players or not all(map(_is_name, names)):
            raise ValueError(
                f"agents must be {players} names of up to {MAX_NAME_LENGTH:,} characters, not {brief(names)}"
            )
        object.__setattr__(self, "agents", tuple(names))
        if self.resigned is not None:
            object.__setattr__(self, "resigned", whole_number("resigned", self.resigned, 0, players - 1))
            if self.state.is_terminal():
                raise ValueError("nobody can resign a game that was played to its end")

    @property
    def moves(self) -> int:
        """How many decisions were made. Chance outcomes are not moves."""
        return sum(event >= 0 for event in self.state.events)

    def decisions(self) -> Iterator[tuple[State, int]]:
        """Each position in which a seat moved, with its action. Every state is a copy of its own."""
        state = self.state.game.new_initial_state()
        for action in self.state.history():
            if not state.is_chance_node():
                yield state.clone(), action
            state.apply_action(action)

    def to_json(self) -> str:
        """The record's line, without the line break."""
        state = self.state
        return json.dumps(
            {
                "format": FORMAT,
                "version": VERSION,
                "game": state.game.name,
                "options": state.game.get_parameters(),
                "agents": self.agents,
                "finished": state.is_terminal(),
                "resigned": self.resigned,
                "scores": state.scores(),
                "history": state.history_strings(),
            }
        )


@contextlib.contextmanager
def record_writer(path: FilePath) -> Iterator[Callable[[GameRecord], None]]:
    """Gives `write(record)`. Games stream to disk, and the file appears when the block ends without an error.

    A path that cannot be written is refused on entry, and so is a file that holds anything but records.
    """
    path = as_path(path)
    if path.exists() and not _is_replaceable(path):
        raise ValueError(f"{path} exists and is not a file of records, so it is left alone")
    with _writer(path) as write:
        yield write


@contextlib.contextmanager
def match_recorder(path: FilePath, force: bool) -> Iterator[Callable[[GameRecord], None]]:
    """`record_writer` for `--record`. Without `force`, it replaces only finished games between agents."""
    path = as_path(path)
    check_overwrite(path, force, _why_not_a_match)
    with _writer(path) as write:
        yield write


@contextlib.contextmanager
def _writer(path: Path) -> Iterator[Callable[[GameRecord], None]]:
    with open_atomically(path) as file:

        def write(record: GameRecord) -> None:
            if not isinstance(record, GameRecord):
                raise ValueError(f"only a GameRecord can be written, not {brief(record)}")
            file.write(f"{record.to_json()}\n".encode())

        yield write


def write_records(path: FilePath, records: Iterable[GameRecord]) -> None:
    """Replace the file with these games, all at once or not at all."""
    with record_writer(path) as write:
        for record in records:
            write(record)


def read_records(path: FilePath) -> Iterator[GameRecord]:
    """The games of a file, one at a time. Each is replayed, so it is always a legal one."""
    for line_number, line in _lines(path):
        yield _parse_line(path, line_number, line)


def read_record(path: FilePath, number: int = 1) -> GameRecord:
    """One game of a file, counting from 1."""
    number, count = whole_number("the game's number", number, 1, 10**12), 0
    for count, (line_number, line) in enumerate(_lines(path), 1):
        if count == number:
            return _parse_line(path, line_number, line)
    raise ValueError(f"there is no game {number:,} in {path}: it holds {count:,}")


def records_to_arrays(
    records: "FilePath | Iterable[GameRecord]", max_bytes: int = MAX_ARRAY_BYTES
) -> dict[str, Array]:
    """One row a decision: `observation`, `action_mask`, `action`, `seat`, `return` and `episode`.

    `return` is what the mover got at the end, or NaN if the game was not played out. `episode` is the game's
    index among the records, which must all be of one game with the same options.
    """
    max_bytes = whole_number("max_bytes", max_bytes, 1, 2**62)
    source = iter(read_records(records) if isinstance(records, str | os.PathLike) else records)
    first = next(source, None)
    if first is None:
        raise ValueError("there are no games to turn into arrays")
    game = first.state.game
    columns = {
        "observation": np.dtype((np.float32, game.observation_layout.size)),
        "action_mask": np.dtype((np.int8, game.num_distinct_actions())),
        "action": np.dtype(np.int64),
        "seat": np.dtype(np.int64),
        "return": np.dtype(np.float32),
        "episode": np.dtype(np.int64),
    }
    games, rows, row_bytes = [], 0, sum(column.itemsize for column in columns.values())
    for record in itertools.chain([first], source):
        games.append(record)
        if record.state.game != game:
            raise ValueError(f"game {len(games):,} is of {record.state.game!r}, but the first is of {game!r}")
        rows += record.moves
        if rows * row_bytes > max_bytes:
            raise ValueError(
                f"by game {len(games):,} the arrays are past the limit of {max_bytes:,} bytes; "
                "convert fewer games at a time, or raise max_bytes"
            )

    arrays = {name: np.empty(rows, column) for name, column in columns.items()}
    for row, values in enumerate(_rows(games)):
        for array, value in zip(arrays.values(), values, strict=True):
            array[row] = value
    return arrays


def as_record(record: "GameRecord | FilePath") -> GameRecord:
    """A record itself, or the first game of a file."""
    return record if isinstance(record, GameRecord) else read_record(record)


def _rows(records: list[GameRecord]) -> Iterator[tuple[Any, ...]]:
    for episode, record in enumerate(records):
        returns = record.state.returns() if record.state.is_terminal() else [np.nan] * len(record.agents)
        for state, action in record.decisions():
            seat = state.current_player()
            yield state.observation_tensor(), state.legal_actions_mask(), action, seat, returns[seat], episode


def _is_name(name: Any) -> bool:
    return isinstance(name, str) and len(name) <= MAX_NAME_LENGTH


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.readline(MAX_LINE_BYTES)
    return not start or f'"{FORMAT}"'.encode() in start


def _why_not_a_match(path: Path) -> str | None:
    """Every line counts, since files can be joined. None is replayed, which would take long."""
    other_kind = "is not a file of records"
    if not path.is_file():
        return other_kind
    try:
        for _, line in _lines(path):
            fields = json.loads(line)
            check_format(path, fields, "record", VERSION)
            if fields["finished"] is not True or HUMAN in map(str.casefold, fields["agents"]):
                return "holds a saved game"
    except (ValueError, RecursionError, KeyError, TypeError):
        return other_kind
    return None


def _lines(path: FilePath) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with their numbers."""
    try:
        file = as_path(path).open("rb")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    with file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise ValueError(f"{path}, line {number}: it is past the limit of {MAX_LINE_BYTES:,} bytes")
            if line.strip():
                yield number, line


def _parse_line(path: FilePath, number: int, line: bytes) -> GameRecord:
    try:
        return _parse(line)
    except ValueError as error:
        raise ValueError(f"{path}, line {number}: {error}") from None


def _parse(line: bytes) -> GameRecord:
    try:
        text = line.decode("utf-8-sig")
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else error
        raise ValueError(f"it is not valid JSON ({reason})") from None
    if not isinstance(fields, dict) or fields.get("format") not in (FORMAT, saved_state.FORMAT):
        raise ValueError(f"it is not a record: its format is not {FORMAT!r}")
    if fields["format"] == saved_state.FORMAT:
        game = _game_of(fields)
        return GameRecord(game.deserialize_state(text), ["unknown"] * game.num_players())

    version = whole_number("the version", fields.get("version"), 1, 10**6)
    if version > VERSION:
        raise ValueError(f"it has version {version}, from a newer Cabriola; upgrade to open it")
    state = _replay(_game_of(fields), fields.get("history"))
    # These two are there for readers, and they show up a history that has lost its last moves.
    for key, actual in (("finished", state.is_terminal()), ("scores", state.scores())):
        if fields.get(key) != actual:
            raise ValueError(f"it gives {key} as {brief(fields.get(key))}, but its moves lead to {actual}")
    return GameRecord(state, fields.get("agents"), fields.get("resigned"))  # type: ignore[arg-type]


def _game_of(fields: dict[str, Any]) -> Game:
    name, options = fields.get("game"), fields.get("options")
    if not isinstance(name, str) or not isinstance(options, dict):
        raise ValueError("it needs a game's name and a mapping of options")
    return _shared_game(name, json.dumps(options))


@functools.lru_cache(maxsize=8)
def _shared_game(name: str, options: str) -> Game:
    """Records share a `Game`, which spares building its table of move names for every line."""
    return load_game(name, **json.loads(options))


def _replay(game: Game, history: Any) -> State:
    if not isinstance(history, list):
        raise ValueError(f"its history must be a list of moves, not {brief(history)}")
    state = game.new_initial_state()
    for position, text in enumerate(history, 1):
        try:
            state.apply_action(state.string_to_action(text))
        except ValueError as error:
            raise ValueError(f"entry {position:,} of its history is wrong: {error}") from None
    return state
