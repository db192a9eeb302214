"""Where a game at the terminal is kept, so that it never replaces another game."""

import itertools
import tempfile
from pathlib import Path

from cabriola.envs.files.text import printable
from cabriola.training.records import GameRecord, write_records

DEFAULT_FOLDER = Path("runs", "games")


class SaveFile:
    """The file of one game. Unless it is given one, it takes a new name when it is first written."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path

    def move_to(self, path: Path, record: GameRecord) -> None:
        """Save `record` at `path`, which must be free, and keep the game there from now on."""
        if path.exists() and not (self.path and self.path.exists() and path.samefile(self.path)):
            raise ValueError(f"{path} exists already; choose another name")
        write_records(path, [record])
        self.path = path

    def write(self, record: GameRecord) -> None:
        """Save `record` in the game's file or, if that cannot be written, in a temporary folder."""
        try:
            self.path = self.path or _new_file(DEFAULT_FOLDER, record.state.game.name)
            write_records(self.path, [record])
        except (OSError, ValueError) as error:
            spare = Path(tempfile.mkdtemp(prefix="cabriola-"), f"{record.state.game.name}.jsonl")
            self.move_to(spare, record)
            print(printable(f"The game could not be saved ({error}), so it is now kept in {spare}."))


def _new_file(folder: Path, stem: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(1)
    while True:
        path = folder / f"{stem}-{next(numbers)}.jsonl"
        try:
            path.touch(exist_ok=False)  # Two games at once cannot both get the name.
        except FileExistsError:
            continue
        return path
