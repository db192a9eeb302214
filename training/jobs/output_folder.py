"""The folder of a tournament, sweep or exploit search: who may write to it, and its finished jobs."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cabriola.agents.shipped import GENERATIONS, PPO, meaning_of_ppo, stored_generation
from cabriola.envs.registry import game_class
from cabriola.storage.atomic import write_atomically, writing
from cabriola.storage.folders import contents, locked, remove_partial_files
from cabriola.storage.formats import check_format, check_version, format_name
from cabriola.storage.overwriting import check_overwrite, open_output, other_work
from cabriola.storage.text import decode

VERSION = 1
SETTINGS = "settings.json"
JOBS = "jobs.sqlite"
RESULTS = "results.json"
NEWEST_SETTINGS = {"tournament": 2}
"""By command, the version of a new folder's settings, where that is above `VERSION`."""
DETAILS = "agent_details"
"""A setting that older folders lack. It is compared only where there is one."""


@contextlib.contextmanager
def claim_output(
    folder: Path, kind: str, settings: Mapping[str, Any], resume: bool, version: int = VERSION
) -> Iterator[None]:
    """Lock a new `folder`, or with `resume` one that the command `kind` began with the same `settings`.

    Among the settings, `options` are those of the game named by `game`.
    """
    wanted = {"format": format_name(kind), "version": version, **settings}
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the results need a folder")
    if contents(folder) and not (folder / SETTINGS).exists():
        raise ValueError(f"{folder} holds other files; choose an empty folder")
    with locked(folder, "command"):
        stored = stored_settings(folder, kind) or wanted
        if contents(folder) - {SETTINGS}:
            if not resume:
                raise ValueError(f"{folder} already holds results; add --resume, or choose another folder")
            if changed := _differences(stored, wanted):
                raise ValueError(
                    f"{folder} was begun with other settings, which differ in: {', '.join(changed)}"
                )
        remove_partial_files(folder)
        write_atomically(folder / SETTINGS, json_text(wanted))
        yield


def generation_in(folder: Path | None, kind: str, resume: bool) -> str:
    """What `ppo` means to the command `kind` in `folder`. Resumed work keeps the meaning that it had."""
    if resume and folder is not None and (stored := stored_settings(folder, kind)):
        return stored_generation(folder / SETTINGS, stored)
    return meaning_of_ppo()


def write_reports(folder: Path, reports: Mapping[str, bytes | str]) -> None:
    """Write `reports`, by their files' names, to a `folder` that the command has claimed."""
    for name, content in reports.items():
        write_atomically(folder / name, content)


def save_reports(folder: Path, reports: Mapping[str, bytes | str], force: bool) -> None:
    """Write `reports`, by their files' names, to any `folder`.

    Without `force` it writes none if one would replace other work, or the folder is another command's.
    """
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    encoded = {name: each.encode() if isinstance(each, str) else each for name, each in reports.items()}

    def is_ours(path: Path) -> bool:
        return path.is_file() and path.read_bytes() == encoded[path.name]

    def objection(path: Path) -> str | None:
        return None if is_ours(path) else other_work(path)

    if not force and (folder / SETTINGS).exists() and not is_ours(folder / RESULTS):
        raise ValueError(
            f"{folder} holds other work, so it is left alone; force=True saves there all the same"
        )
    for name in encoded:
        check_overwrite(folder / name, force, objection)
    for name, content in encoded.items():
        with open_output(folder / name, force, objection) as file:
            file.write(content)


def json_text(content: Mapping[str, Any]) -> str:
    """`content` as indented JSON."""
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


class JobStore:
    """JSON results by key, in the SQLite file at `path`. Each is on disk as soon as it is set."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        with self._naming_the_file():
            self._database = sqlite3.connect(path or "", isolation_level=None)

    def __contains__(self, key: str) -> bool:
        return self.execute("SELECT 1 FROM jobs WHERE key = ?", key) is not None

    def __getitem__(self, key: str) -> Any:
        return json.loads(self.execute("SELECT result FROM jobs WHERE key = ?", key)[0])

    def __setitem__(self, key: str, result: Any) -> None:
        self.execute("REPLACE INTO jobs VALUES (?, ?)", key, json.dumps(result))

    def values(self) -> Iterator[Any]:
        """Every result, one at a time."""
        with self._naming_the_file():
            yield from (json.loads(text) for (text,) in self._database.execute("SELECT result FROM jobs"))

    def execute(self, statement: str, *parameters: str) -> Any:
        """Run one SQL statement, and return its first row or `None`."""
        with self._naming_the_file():
            return self._database.execute(statement, parameters).fetchone()

    def close(self) -> None:
        """Close the file."""
        self._database.close()

    @contextlib.contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        """Only around our own calls: an agent may use SQLite too."""
        try:
            yield
        except sqlite3.Error as error:
            place = self._path or "a temporary file"
            raise ValueError(f"cannot keep finished jobs in {place}: {error}") from None


@contextlib.contextmanager
def job_store(folder: Path | None) -> Iterator[JobStore]:
    """Open the store of finished jobs in a claimed `folder`, or a temporary one for `None`."""
    path = None if folder is None else folder / JOBS
    with contextlib.closing(JobStore(path)) as store:
        if version := store.execute("PRAGMA user_version")[0]:  # A new database has 0.
            check_version(path, version, VERSION)
        store.execute("CREATE TABLE IF NOT EXISTS jobs (key TEXT PRIMARY KEY, result TEXT NOT NULL)")
        store.execute(f"PRAGMA user_version = {VERSION}")
        yield store


def stored_settings(folder: Path, kind: str) -> dict[str, Any]:
    """The settings that the command `kind` began `folder` with. They are empty if it has begun none."""
    if not (folder / SETTINGS).exists():
        return {}
    try:
        stored = json.loads(decode((folder / SETTINGS).read_bytes()))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{folder / SETTINGS} is not valid JSON ({error}); choose an empty folder") from None
    check_format(folder / SETTINGS, stored, kind, NEWEST_SETTINGS.get(kind, VERSION))
    return stored


def _differences(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    if "game" in wanted and isinstance(stored.get("options"), dict):
        stored = {**stored, "options": game_class(wanted["game"]).with_defaults(stored["options"])}
    stored = {PPO: GENERATIONS[0], DETAILS: wanted.get(DETAILS), **stored}
    stored, wanted = json.loads(json.dumps([stored, wanted]))  # JSON has no tuples.
    return sorted(key for key in wanted if wanted[key] != stored.get(key))
