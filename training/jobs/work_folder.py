"""The folder of long work, such as a run or a tournament: who may write to it, and what it began with."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from cabriola.agents.shipped import NEWEST, PPO, known_generation
from cabriola.envs.registry import game_class
from cabriola.storage import legacy
from cabriola.storage.atomic import write_atomically
from cabriola.storage.folders import FilePath, as_path, contents, locked, remove_partial_files
from cabriola.storage.formats import check_format, format_name, json_text
from cabriola.storage.text import decode
from cabriola.training.reports.saving import SETTINGS


class WorkFolder:
    """The folder at `path`, for work of some `kind` whose settings have the format `cabriola-KIND`.

    With `resume` it may hold that work already, which keeps its own `version` and `generation`.
    Nothing is written before `hold`, so a folder that is refused stays as it was.
    """

    settings_file = SETTINGS
    contents_name, writer_name = "results", "command"
    """The words for these in messages."""

    def __init__(
        self, path: FilePath, kind: str, resume: bool, version: int = 1, generation: str = NEWEST
    ) -> None:
        self.path, self._kind, self._resume, self._newest = as_path(path), kind, resume, version
        self.version = version
        self.generation = generation
        """What `ppo` means in the work."""
        self.stored: dict[str, Any] = {}
        """The settings of the work that is carried on. They are empty for new work."""

    def check(self) -> None:
        """Refuse all but an empty folder, or with `resume` one of this kind, whose settings it then reads."""
        path, file = self.path, self.path / self.settings_file
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file; the {self._kind} needs a folder")
        if not file.exists():
            if contents(path):
                raise ValueError(f"{path} holds other files; choose an empty folder")
            return
        if not self._resume and self._holds_work():
            raise ValueError(
                f"{path} already holds {self.contents_name}; "
                "add --resume to carry on, or choose another folder"
            )
        stored = legacy.folder_settings(self._read_settings())
        if self._resume:
            self.stored, self.version = stored, stored["version"]
            self.generation = known_generation(file, stored[PPO])

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        """Make the folder, and lock it against other writers for the length of the block."""
        with locked(self.path, self.writer_name):
            self.check()  # Other work may have come and gone since the first look.
            yield

    @contextlib.contextmanager
    def claim(self, settings: Mapping[str, Any]) -> Iterator[None]:
        """Hold the folder for work with these `settings`. Work that began with others is refused.

        Among the settings, `options` are those of the game named by `game`.
        """
        with self.hold():
            wanted = {**settings, "version": self.version, PPO: self.generation}
            if self._holds_work() and (changed := self._differences(wanted)):
                raise ValueError(
                    f"{self.path} was begun with other settings, which differ in: {', '.join(changed)}"
                )
            self.write_settings(settings)
            yield

    def write_settings(self, settings: Mapping[str, Any]) -> None:
        """Mark the held folder as this work's, and remove what killed writers have left in it."""
        marked = {
            "format": format_name(self._kind),
            "version": self.version,
            **settings,
            PPO: self.generation,
        }
        write_atomically(self.path / self.settings_file, json_text(marked))
        remove_partial_files(self.path)

    def write_files(self, files: Mapping[str, bytes | str]) -> None:
        """Write `files`, by their names, into the held folder."""
        for name, content in files.items():
            write_atomically(self.path / name, content)

    def _holds_work(self) -> bool:
        return bool(contents(self.path) - {self.settings_file})

    def _read_settings(self) -> dict[str, Any]:
        file = self.path / self.settings_file
        try:
            stored = json.loads(decode(file.read_bytes()))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{file} is not valid JSON ({error}); choose an empty folder") from None
        check_format(file, stored, self._kind, self._newest)
        return stored

    def _differences(self, wanted: dict[str, Any]) -> list[str]:
        stored = legacy.compared_settings(self.stored, wanted)
        if "game" in wanted and isinstance(stored.get("options"), dict):
            stored["options"] = game_class(wanted["game"]).with_defaults(stored["options"])
        stored, wanted = json.loads(json.dumps([stored, wanted]))  # JSON has no tuples.
        return sorted(key for key in wanted if wanted[key] != stored.get(key))
