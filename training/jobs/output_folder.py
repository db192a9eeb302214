"""The folder of a tournament, sweep or exploit search: who may write to it, and its finished jobs."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cabriola.agents.shipped import GENERATIONS, PPO, meaning_of_ppo, stored_generation
from cabriola.envs.files.atomic import write_atomically
from cabriola.envs.files.folders import contents, locked, remove_partial_files
from cabriola.envs.files.formats import check_format, check_version, format_name
from cabriola.envs.files.text import decode
from cabriola.envs.registry import game_class

VERSION = 1
SETTINGS = "settings.json"
JOBS = "jobs.sqlite"
RESULTS = "results.json"


@contextlib.contextmanager
def claim_output(folder: Path, kind: str, settings: Mapping[str, Any], resume: bool) -> Iterator[None]:
    """Lock a new `folder`, or with `resume` one that the command `kind` began with the same `settings`.

    Among the settings, `options` are those of the game named by `game`.
    """
    wanted = {"format": format_name(kind), "version": VERSION, **settings}
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the results need a folder")
    if contents(folder) and not (folder / SETTINGS).exists():
        raise ValueError(f"{folder} holds other files; choose an empty folder")
    with locked(folder, "command"):
        stored = _read_settings(folder, kind) if (folder / SETTINGS).exists() else wanted
        if contents(folder) - {SETTINGS}:
            if not resume:
                raise ValueError(f"{folder} already holds results; add --resume, or choose another folder")
            if changed := _differences(stored, wanted):
                raise ValueError(
                    f"{folder} was begun with other settings, which differ in: {', '.join(changed)}"
                )
        remove_partial_files(folder)
        write_json(folder / SETTINGS, wanted)
        yield


def generation_in(folder: Path | None, kind: str, resume: bool) -> str:
    """What `ppo` means to the command `kind` in `folder`. Resumed work keeps the meaning that it had."""
    if resume and folder is not None and (folder / SETTINGS).is_file():
        return stored_generation(folder / SETTINGS, _read_settings(folder, kind))
    return meaning_of_ppo()


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write `content` to `path` as indented JSON, atomically."""
    write_atomically(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


class JobStore:
    """JSON results by key. Each is on disk as soon as it is set."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def __contains__(self, key: str) -> bool:
        return self._database.execute("SELECT 1 FROM jobs WHERE key = ?", (key,)).fetchone() is not None

    def __getitem__(self, key: str) -> Any:
        return json.loads(
            self._database.execute("SELECT result FROM jobs WHERE key = ?", (key,)).fetchone()[0]
        )

    def __setitem__(self, key: str, result: Any) -> None:
        self._database.execute("REPLACE INTO jobs VALUES (?, ?)", (key, json.dumps(result)))


@contextlib.contextmanager
def job_store(folder: Path | None) -> Iterator[JobStore]:
    """Open the store of finished jobs in a claimed `folder`, or a temporary one for `None`."""
    path = "" if folder is None else folder / JOBS
    try:
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
            if version := database.execute("PRAGMA user_version").fetchone()[0]:  # A new database has 0.
                check_version(path, version, VERSION)
            database.execute("CREATE TABLE IF NOT EXISTS jobs (key TEXT PRIMARY KEY, result TEXT NOT NULL)")
            database.execute(f"PRAGMA user_version = {VERSION}")
            yield JobStore(database)
    except sqlite3.Error as error:
        raise ValueError(f"cannot keep finished jobs in {path or 'a temporary file'}: {error}") from None


def _read_settings(folder: Path, kind: str) -> dict[str, Any]:
    try:
        stored = json.loads(decode((folder / SETTINGS).read_bytes()))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{folder / SETTINGS} is not valid JSON ({error}); choose an empty folder") from None
    check_format(folder / SETTINGS, stored, kind, VERSION)
    return stored


def _differences(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    if "game" in wanted and isinstance(stored.get("options"), dict):
        stored = {**stored, "options": game_class(wanted["game"]).with_defaults(stored["options"])}
    stored = {PPO: GENERATIONS[0], **stored}
    stored, wanted = json.loads(json.dumps([stored, wanted]))  # JSON has no tuples.
    return sorted(key for key in wanted if wanted[key] != stored.get(key))
