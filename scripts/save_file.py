"""Where a game is kept, so that it never replaces another game."""

import tempfile
from pathlib import Path

from cabriola.storage.overwriting import file_stamp as file_stamp
from cabriola.storage.overwriting import new_file, other_work
from cabriola.storage.text import printable
from cabriola.training.records import GameRecord
from cabriola.training.records.files import open_records

DEFAULT_FOLDER = Path("runs", "games")


class SaveFile:
    """The file of one game. Unless it is given one, it takes a new name when it is first written."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._stamp = path and file_stamp(path)

    @property
    def changed_elsewhere(self) -> bool:
        """Whether something else has written the file, as when two tables carry on the same game."""
        return self.path is not None and file_stamp(self.path) not in (None, self._stamp)

    def move_to(self, path: Path, record: GameRecord) -> None:
        """Save `record` at `path`, which must be free, and keep the game there from now on."""
        if path.exists() and not (self.path and self.path.exists() and path.samefile(self.path)):
            raise ValueError(f"{path} exists already; choose another name")
        self._write_to(path, record)

    def write(self, record: GameRecord) -> None:
        """Save `record` in the game's file or, if that cannot be written, in a temporary folder.

        A file that something else has changed is left as it is, and the game takes a new name.
        """
        try:
            own_file = None if self.changed_elsewhere else self.path
            self._write_to(own_file or _new_game_file(record), record)
        except (OSError, ValueError) as error:
            spare = Path(tempfile.mkdtemp(prefix="cabriola-"), f"{record.state.game.name}.jsonl")
            self.move_to(spare, record)
            print(printable(f"The game could not be saved ({error}), so it is now kept in {spare}."))

    def _write_to(self, path: Path, record: GameRecord) -> None:
        with open_records(path, False, self._why_not_ours) as write:
            write(record)
        self.path, self._stamp = path, file_stamp(path)

    def _why_not_ours(self, path: Path) -> str | None:
        return None if file_stamp(path) == self._stamp else other_work(path)


def _new_game_file(record: GameRecord) -> Path:
    DEFAULT_FOLDER.mkdir(parents=True, exist_ok=True)
    return new_file(DEFAULT_FOLDER, record.state.game.name, ".jsonl")
