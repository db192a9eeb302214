"""The results of a command's finished jobs, which a resume need not work out again."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cabriola.storage.formats import check_version

VERSION = 1
JOBS = "jobs.sqlite"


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
