"""Where a game is kept, so that it never replaces another game, and never becomes two unnoticed."""

import contextlib
import re
import tempfile
from itertools import islice
from pathlib import Path

from cabriola.storage.folders import FilePath
from cabriola.storage.overwriting import file_stamp as file_stamp
from cabriola.storage.overwriting import new_file, other_work
from cabriola.storage.text import printable
from cabriola.training.records import GameRecord, read_records
from cabriola.training.records.files import open_records

DEFAULT_FOLDER = Path("runs", "games")


class SaveFile:
    """The file of one game. Unless it is given one, it takes a new name when it is first written."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._stamp = path and file_stamp(path)
        self._write_failed = False

    @property
    def holds_game(self) -> bool:
        """Whether the file is there, and holds the game as this table has it."""
        return self.path is not None and not self._write_failed and self._is_untouched(self.path)

    def read_continuation(self, record: GameRecord) -> GameRecord | None:
        """The game in the file, if another table has played on from `record` with the same seats."""
        if self.path is None or (stamp := file_stamp(self.path)) in (None, self._stamp):
            return None
        try:
            saved = only_game_in(self.path)
        except (ValueError, OSError):
            return None
        if not _continues(saved, record):
            return None
        self._stamp = stamp
        is_same = (saved.state.move_number(), saved.resigned) == (record.state.move_number(), record.resigned)
        return None if is_same else saved

    def move_to(self, path: Path, record: GameRecord) -> None:
        """Save `record` at `path`, which must be free, and keep the game there from now on.

        An earlier file with an automatic name goes, or it would be listed as a game of its own.
        """
        old = self.path
        if path.exists() and not (old and old.exists() and path.samefile(old)):
            raise ValueError(f"{path} exists already; choose another name")
        stale = old if old and not path.exists() and self._is_untouched(old) else None
        self._write_to(path, record)
        if stale and _has_automatic_name(stale, record):
            with contextlib.suppress(OSError):  # The game is saved all the same.
                stale.unlink()

    def write(self, record: GameRecord) -> str:
        """Save `record` in the game's file or, if that cannot be written, in a temporary folder.

        A file that something else has changed is left as it is, and the game takes a new name.
        Return what the players must be told about that, if anything.
        """
        old, self._write_failed = self.path, True
        try:
            if old is None or self._is_untouched(old):
                self._write_to(old or _new_game_file(record), record)
                return ""
            if file_stamp(old) is None:
                self._write_to(old, record)
                notice = f"{old} had been moved or deleted, so this table has saved its own game there again."
            else:
                self._write_to(_new_game_file(record), record)
                notice = (
                    f"{old} was changed elsewhere, so there are now two games. This one is in {self.path}."
                )
        except (OSError, ValueError) as error:
            spare = Path(tempfile.mkdtemp(prefix="cabriola-"), f"{record.state.game.name}.jsonl")
            self._write_to(spare, record)
            notice = f"The game could not be saved ({error}), so it is now kept in {spare}."
        return printable(notice)

    def _is_untouched(self, path: Path) -> bool:
        return self._stamp is not None and file_stamp(path) == self._stamp

    def _write_to(self, path: Path, record: GameRecord) -> None:
        with open_records(path, False, self._why_not_ours) as write:
            write(record)
        self.path, self._stamp, self._write_failed = path, file_stamp(path), False

    def _why_not_ours(self, path: Path) -> str | None:
        return None if file_stamp(path) == self._stamp else other_work(path)


def only_game_in(path: FilePath) -> GameRecord:
    """The game in a file that holds just one. Saving it there again can then lose no other."""
    records = list(islice(read_records(path), 2))
    if len(records) != 1:
        raise ValueError(f"{path} must hold one game to continue; copy that game's line to a file of its own")
    return records[0]


def _continues(later: GameRecord, earlier: GameRecord) -> bool:
    history = earlier.state.history()
    return (
        earlier.resigned is None
        and (later.state.game, later.agents) == (earlier.state.game, earlier.agents)
        and later.state.history()[: len(history)] == history
    )


def _has_automatic_name(path: Path, record: GameRecord) -> bool:
    is_numbered = re.fullmatch(rf"{re.escape(record.state.game.name)}-\d+\.jsonl", path.name)
    return bool(is_numbered) and path.parent.resolve() == DEFAULT_FOLDER.resolve()


def _new_game_file(record: GameRecord) -> Path:
    DEFAULT_FOLDER.mkdir(parents=True, exist_ok=True)
    return new_file(DEFAULT_FOLDER, record.state.game.name, ".jsonl")
