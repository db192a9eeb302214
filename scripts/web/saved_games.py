"""The saved games that the page lists. It names each by a key, which is never taken for a path."""

import functools
import hashlib
import os
import shlex
from pathlib import Path
from typing import Any

from cabriola.scripts.save_file import DEFAULT_FOLDER, SaveFile, file_stamp, only_game_in
from cabriola.scripts.session import is_over, is_person
from cabriola.scripts.web.menu import Menu
from cabriola.scripts.web.result import result_of
from cabriola.storage.text import printable
from cabriola.training.records import GameRecord

FILES_A_PAGE = 20


class SavedGames:
    """The games in runs/games/, and those that this server keeps elsewhere."""

    def __init__(self) -> None:
        self._watched: list[SaveFile] = []

    def watch(self, file: SaveFile) -> None:
        """List the game in `file`, wherever that is."""
        self._watched.append(file)

    def page(self, start: int, menu: Menu) -> dict[str, Any]:
        """The files from number `start` on, newest first, as JSON values. `next` starts the next page."""
        stamped = [(stamp, path) for path in self._paths().values() if (stamp := file_stamp(path))]
        newest, end = sorted(stamped, reverse=True), start + FILES_A_PAGE
        games, unreadable = [], []
        for (nanoseconds, *_), path in newest[start:end]:
            try:
                games.append({**_summary(self.record(path), path, menu), "time": nanoseconds // 10**6})
            except ValueError:
                unreadable.append(printable(path.name))
        return {"games": games, "unreadable": unreadable, "next": end if end < len(newest) else None}

    def path(self, key: str) -> Path:
        """The file that is listed under `key`."""
        if (path := self._paths().get(key)) is None:
            raise ValueError(f"there is no such saved game: its file is not in {DEFAULT_FOLDER}")
        return path

    def record(self, path: Path) -> GameRecord:
        """The game in a listed file."""
        if (record := _read(path.absolute(), file_stamp(path))) is None:
            raise ValueError(f"{printable(path.name)} does not hold one game that the table can show")
        return record

    def _paths(self) -> dict[str, Path]:
        paths = [*(file.path for file in self._watched if file.path), *DEFAULT_FOLDER.glob("*.jsonl")]
        return {key_of(path): path for path in paths if os.path.isfile(path)}  # noqa: PTH113 - never raises


def key_of(path: Path) -> str:
    """What the page calls a file. It stays the same when the server is restarted."""
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:16]


def why_not_resumable(record: GameRecord, path: Path, menu: Menu) -> str:
    """Why the page may not carry on the unfinished game in `path`, or nothing if it may."""
    offered = menu.agents(record.state.game)
    for name in map(printable, record.agents):
        if not is_person(name) and name not in offered:
            command = f"cabriola play --web --resume {printable(shlex.quote(str(path)))}"
            return f"This table does not offer the agent {name}. To load it, start with: {command}"
    return ""


@functools.lru_cache(maxsize=4 * FILES_A_PAGE)
def _read(path: Path, stamp: object) -> GameRecord | None:
    """The reason for a refusal is dropped, since it may quote a hidden card."""
    try:
        record = only_game_in(path)
    except (ValueError, OSError):
        return None
    return record if record.state.game.picture else None


def _summary(record: GameRecord, path: Path, menu: Menu) -> dict[str, Any]:
    seats, over = list(map(printable, record.agents)), is_over(record)
    return {
        "key": key_of(path),
        "file": printable(path.name),
        "title": record.state.game.title,
        "seats": seats,
        "scores": record.state.scores(),
        "moves": record.moves,
        "over": over,
        "outcome": result_of(record, seats)["headline"] if over else "Unfinished",
        "obstacle": "" if over else why_not_resumable(record, path, menu),
    }
