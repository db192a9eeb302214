"""Files of records, as JSON Lines. Each line is a whole game, so files can be joined, split and searched."""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from cabriola.envs.checks import brief, whole_number
from cabriola.storage.folders import FilePath, as_path
from cabriola.storage.overwriting import Objection, OwnFiles, open_output, other_work
from cabriola.storage.text import read_lines
from cabriola.training.records.record import GameRecord, record_from_fields

MAX_GAME_CHARACTERS = 8_000_000

_OWN_FILES = OwnFiles()

# Reading


def read_records(path: FilePath) -> Iterator[GameRecord]:
    """The games of the file at `path`, one at a time. Each is replayed, so it is always a legal one."""
    for line_number, text in _game_texts(path):
        yield _parse(path, line_number, text)


def read_limited(path: FilePath, limit: int) -> Iterator[GameRecord]:
    """Like `read_records`, but a file with more than `limit` games is refused before any is replayed."""
    texts = list(itertools.islice(_game_texts(path), limit + 1))
    if len(texts) > limit:
        raise ValueError(f"{path} is past the limit of {limit:,} games")
    return (_parse(path, line_number, text) for line_number, text in texts)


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
        yield from read_lines(source, MAX_GAME_CHARACTERS + 2)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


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


def write_records(path: FilePath, records: Iterable[GameRecord], *, force: bool = False) -> None:
    """Write `records` to the file at `path`, all at once or not at all.

    Without `force`, it replaces only a file that this program wrote with it or with `record_writer`.
    """
    path = as_path(path)
    with open_records(path, force, _why_not_ours) as write:
        for record in records:
            write(record)
    _OWN_FILES.add(path)


@contextlib.contextmanager
def record_writer(path: FilePath, *, force: bool = False) -> Iterator[Callable[[GameRecord], None]]:
    """Gives `write(record)`. Games stream to disk, and the file appears when the block ends without an error.

    After an error they are kept in `NAME-unfinished-N`. A `path` that cannot be written is refused on entry,
    and so is one that `write_records` would not replace.
    """
    path = as_path(path)
    with open_records(path, force, _why_not_ours, keep_unfinished=True) as write:
        yield write
    _OWN_FILES.add(path)


@contextlib.contextmanager
def open_records(
    path: Path,
    force: bool,
    objection: Objection = other_work,
    keep_unfinished: bool = False,
    repeats: bool = False,
) -> Iterator[Callable[[GameRecord], None]]:
    """`open_output` for a file of records. It gives `write(record)`."""
    with open_output(path, force, objection, keep_unfinished, repeats) as file:

        def write(record: GameRecord) -> None:
            if not isinstance(record, GameRecord):
                raise ValueError(f"only a GameRecord can be written, not {brief(record)}")
            file.write(f"{record.to_json()}\n".encode())

        yield write


def _why_not_ours(path: Path) -> str | None:
    return None if path in _OWN_FILES else other_work(path)
