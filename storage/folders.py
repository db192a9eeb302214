"""Paths from users, and folders that one command at a time may write to."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from filelock import FileLock, Timeout

from cabriola.storage.atomic import PARTIAL_FILES, remove_if_abandoned, writing
from cabriola.storage.text import brief

FilePath: TypeAlias = "str | os.PathLike[str]"

LOCK = ".lock"
_CLUTTER = (LOCK, PARTIAL_FILES, ".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", "lost+found")
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)


def as_path(path: FilePath) -> Path:
    """A user's path, with `~` expanded. Anything else, and empty text, raises `ValueError`."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise ValueError(f"a path is needed, not {brief(path)}")
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises for an unknown user


def contents(folder: Path) -> set[str]:
    """The names in a folder, less what a killed command or a file manager leaves there."""
    entries = folder.iterdir() if folder.exists() else ()
    return {entry.name for entry in entries if not any(map(entry.match, _CLUTTER))}


@contextlib.contextmanager
def locked(folder: Path, writer: str) -> Iterator[None]:
    """Make `folder`, and keep other writers out. The system frees the lock however this process ends.

    `writer` is the word for them in the refusal, such as "run".
    """
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / LOCK).acquire(blocking=False)
        except Timeout:
            raise ValueError(f"another {writer} is writing to {folder}") from None
        except (OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise
            raise ValueError(
                f"{folder} is on a file system without locks, so another {writer} could not be kept out. "
                "Choose a folder on a local disk, or mount this one with locks"
            ) from None
    with lock:
        yield


def remove_partial_files(folder: Path) -> None:
    """Remove what killed writers have left in `folder` and below. Live writers' files stay."""
    for leftover in list(folder.rglob(PARTIAL_FILES)):
        remove_if_abandoned(leftover)
