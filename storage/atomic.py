"""Writing files so that a crash leaves the old one or the new one, never a part."""

import contextlib
import hashlib
import io
import os
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from cabriola.storage.signals import on_termination

if sys.platform != "win32":  # Windows needs no lock: it does not delete a file that is open.
    import fcntl

PARTIAL_FILES = ".cabriola-*.partial"
"""The pattern of what a crash or SIGKILL can leave behind."""

_open_drafts: dict["Draft", int] = {}
"""Each with the id of the process that writes it, since a forked child inherits this."""


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace the file at `path` with `content`, whole or not at all. Text is stored as UTF-8."""
    with open_atomically(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """A file to write in parts. It takes the place of `path` when the block ends without an error."""
    with open_draft(path) as draft:
        yield draft.file
        draft.publish()


@contextlib.contextmanager
def open_draft(path: Path, alone: bool = False) -> Iterator["Draft"]:
    """A draft of `path`, which is thrown away unless the block publishes it.

    With `alone`, a second such draft of the same file is refused while this one is open, in any process.
    """
    with cleanup_on_termination():
        with writing(path):
            draft = Draft(path, alone)
        _open_drafts[draft] = os.getpid()
        try:
            yield draft
        finally:
            draft.remove()
            with contextlib.suppress(OSError):  # What it fails to flush is being thrown away.
                draft.file.close()
            del _open_drafts[draft]


class Draft:
    """The next content of a file, in a locked partial file beside it. A device or a pipe needs none."""

    def __init__(self, path: Path, alone: bool) -> None:
        self._path, self._target = path, Path(os.path.realpath(path))
        self.partial: Path | None = None
        if path.exists() and not path.is_file():
            self.file: BinaryIO = io.BufferedWriter(_NamedFile(path, "wb", path))
            return
        digest = hashlib.sha256(os.fsencode(self._target.name)).hexdigest()[:16]
        partial = self._target.with_name(
            PARTIAL_FILES.replace("*", digest if alone else secrets.token_hex(8))
        )
        self.file, self.partial = io.BufferedWriter(_create_locked(partial, path)), partial

    def sync(self) -> None:
        """Put on the disk what has been written."""
        self.file.flush()
        if self.partial is not None:
            with writing(self._path):
                os.fsync(self.file.fileno())

    def publish(self, target: Path | None = None) -> None:
        """Put the draft in its file's place, or in that of `target`."""
        self.sync()
        if self.partial is not None:
            self._close_on_windows()
            with writing(self._path):
                self.partial.replace(target or self._target)
            self.partial = None

    def remove(self) -> None:
        """Delete the partial file, unless it has been published. Its name may then be another writer's."""
        if self.partial is not None:
            self._close_on_windows()
            with contextlib.suppress(OSError):
                self.partial.unlink()
            self.partial = None

    def _close_on_windows(self) -> None:
        """Elsewhere it stays open, and so locked, for as long as it has its name."""
        if sys.platform == "win32":
            with contextlib.suppress(OSError):
                self.file.close()


class _NamedFile(io.FileIO):
    """Its own errors name the file that the user asked for. Other errors of a `with` block stay theirs."""

    def __init__(self, path: Path, mode: str, shown: Path) -> None:
        super().__init__(path, mode)
        self._shown = shown

    def write(self, content: Any) -> int:
        with writing(self._shown):
            return super().write(content)


def _create_locked(partial: Path, path: Path) -> _NamedFile:
    """The lock tells a live writer's partial file from one that was left behind."""
    while True:
        try:
            file = _NamedFile(partial, "xb", path)
        except FileExistsError:
            if remove_if_abandoned(partial):
                continue
            raise ValueError(
                f"other work is writing to {path}. If that has ended, delete {partial}"
            ) from None
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # Without locks, no partial file is taken for abandoned.
                fcntl.flock(file, fcntl.LOCK_EX)
        if _is_at(file, partial):
            return file
        file.close()  # It was removed in the moment before it was locked.


def remove_if_abandoned(partial: Path) -> bool:
    """Delete a partial file if its writer is known to have ended. Return whether it is gone."""
    try:
        if sys.platform == "win32":
            partial.unlink()
        else:
            with io.FileIO(partial, "r+") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if _is_at(file, partial):
                    partial.unlink()
    except OSError:
        return not os.path.lexists(partial)
    return True


def _is_at(file: io.FileIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` in any `OSError` of the block: that of a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror or error}") from None


def cleanup_on_termination() -> contextlib.AbstractContextManager[None]:
    """Within the block, SIGTERM and SIGHUP remove every thread's partial files before they end us."""
    return on_termination(remove_open_partial_files)


def remove_open_partial_files() -> None:
    """Remove what this process is writing, before an exit that skips `finally`, as `os._exit` does."""
    for draft, writer in _open_drafts.copy().items():
        if writer == os.getpid():
            draft.remove()
