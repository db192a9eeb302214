"""Files of records, as JSON Lines. Each line is a whole game, so files can be joined, split and searched."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from cabriola.envs.checks import brief, whole_number
from cabriola.envs.files.atomic import open_atomically
from cabriola.envs.files.folders import FilePath, as_path
from cabriola.envs.files.formats import check_format
from cabriola.envs.files.overwriting import check_overwrite
from cabriola.envs.files.text import open_text
from cabriola.training.records.record import FORMAT, HUMAN, VERSION, GameRecord, record_from_fields

MAX_GAME_CHARACTERS = 8_000_000

# Reading


def read_records(path: FilePath) -> Iterator[GameRecord]:
    """The games of the file at `path`, one at a time. Each is replayed, so it is always a legal one."""
    for line_number, text in _game_texts(path):
        yield _parse(path, line_number, text)


def read_record(path: FilePath, number: int = 1) -> GameRecord:
    """The game with this `number`, counting from 1, of the file at `path`."""
    number, count = whole_number("the game's number", number, 1, 10**12), 0
    for count, (line_number, text) in enumerate(_game_texts(path), 1):
        if count == number:
            return _parse(path, line_number, text)
    raise ValueError(f"there is no game {number:,} in {path}: it holds {count:,}")


def as_record(record: "GameRecord | FilePath") -> GameRecord:
    """A record itself, or the first game of a file."""
    return record if isinstance(record, GameRecord) else read_record(record)


def _game_texts(path: FilePath) -> Iterator[tuple[int, str]]:
    """Each game's first line number and its JSON.

    A game that does not end on its first line, as when an editor has indented it, runs up to the next line
    that starts with a brace.
    """
    first, size = 0, 0
    lines: list[str] = []
    for number, line in enumerate(_lines(path), 1):
        if lines and line.startswith("{"):
            yield first, "".join(lines)
            lines = []
        if not lines:
            first, size = number, 0
        size += len(line)
        if size > MAX_GAME_CHARACTERS:
            limit = f"{MAX_GAME_CHARACTERS:,} characters"
            raise ValueError(f"{path}, line {first}: it is past the limit of {limit}")
        content = line.strip()
        if lines or (content.startswith("{") and not content.endswith("}")):
            lines.append(line)
        elif content:
            yield number, line
    if lines:
        yield first, "".join(lines)


def _lines(path: FilePath) -> Iterator[str]:
    source = as_path(path)
    try:
        file = open_text(source)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    with file:
        while line := file.readline(MAX_GAME_CHARACTERS + 2):
            # Joining files leaves byte-order marks inside, and on Windows a Ctrl-Z at the end.
            yield line.strip("\ufeff\x1a")


def _parse(path: FilePath, line_number: int, text: str) -> GameRecord:
    try:
        return record_from_fields(json.loads(text.rstrip()))
    except json.JSONDecodeError as error:
        line_number += error.lineno - 1
        line = text.split("\n")[error.lineno - 1].strip()
        problem = f"it is not valid JSON ({error.msg}), in {brief(line)}"
        if text.strip() == "[":
            problem = "games must follow one another, and not be in a JSON list"
    except RecursionError:
        problem = "it is not valid JSON (nested too deeply)"
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"{path}, line {line_number}: {problem}")


# Writing


def write_records(path: FilePath, records: Iterable[GameRecord]) -> None:
    """Replace the file at `path` with `records`, all at once or not at all, as `record_writer` does."""
    with record_writer(path) as write:
        for record in records:
            write(record)


@contextlib.contextmanager
def record_writer(path: FilePath) -> Iterator[Callable[[GameRecord], None]]:
    """Gives `write(record)`. Games stream to disk, and the file appears when the block ends without an error.

    A `path` that cannot be written is refused on entry, and so is a file that holds anything but records.
    """
    path = as_path(path)
    if path.exists() and not _holds_records(path):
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


def _holds_records(path: Path) -> bool:
    """Whether the file is empty, or starts with a record, even a damaged one."""
    if not path.is_file():
        return False
    try:
        _, text = next(_game_texts(path), (0, ""))
        first_line = text.partition("\n")[0]
        return not path.stat().st_size or f'"{FORMAT}"' in first_line or json.loads(text)["format"] == FORMAT
    except (ValueError, RecursionError, KeyError, TypeError):
        return False


def _why_not_a_match(path: Path) -> str | None:
    """Every game counts, since files can be joined. None is replayed, which would take long."""
    other_kind = "is not a file of records"
    if not path.is_file():
        return other_kind
    try:
        for _, text in _game_texts(path):
            fields = json.loads(text)
            check_format(path, fields, "record", VERSION)
            if fields["finished"] is not True or HUMAN in map(str.casefold, fields["agents"]):
                return "holds a saved game"
    except (ValueError, RecursionError, KeyError, TypeError):
        return other_kind
    return None
