"""The one rule for every writer: without `force`, nothing replaces a file that other work made."""

import contextlib
import filecmp
import itertools
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

from cabriola.storage.atomic import Draft, open_draft, writing
from cabriola.storage.text import brief

Objection: TypeAlias = Callable[[Path], str | None]
"""Says why a file is not the writer's own, as in "holds other work", or gives `None` if it is."""
Stamp: TypeAlias = tuple[int, int, int]


def other_work(path: Path) -> str:
    """The objection of a writer that owns no earlier file."""
    return "holds other work"


@contextlib.contextmanager
def open_output(
    path: Path,
    force: bool,
    objection: Objection = other_work,
    keep_unfinished: bool = False,
    repeats: bool = False,
) -> Iterator[BinaryIO]:
    """A file to write in parts, which takes the place of `path` when the block ends without an error.

    `check_overwrite` applies on entry, and a second writer of `path` is refused. If something else writes
    `path` meanwhile, the new content gets another name, which the error gives. With `keep_unfinished`, so
    does what was written before an error in the block. `repeats` says that this work seems to be the one that
    made `path`: it may begin, and gets another name unless its content turns out the same.
    """
    approved = None if repeats else file_stamp(path)
    check_overwrite(path, force, (lambda _: None) if repeats else objection)
    with open_draft(path, alone=True) as draft:
        try:
            yield draft.file
        except Exception as error:
            if keep_unfinished and draft.partial is not None and draft.file.tell():
                with contextlib.suppress(OSError):  # The block's own error matters more.
                    error.add_note(f"What was finished is in {_set_aside(draft, path, 'unfinished')}")
            raise
        draft.sync()
        if not force and draft.partial is not None and file_stamp(path) not in (None, approved):
            if filecmp.cmp(draft.partial, path, shallow=False):
                return
            spare = _set_aside(draft, path, "new")
            raise ValueError(f"{path} holds other work, so it is left alone; this work is in {spare}")
        draft.publish()


def check_overwrite(path: Path, force: bool, objection: Objection = other_work) -> None:
    """Refuse to replace `path` unless it is empty or the writer's own, or `force` is set.

    A write-protected file is refused whatever it holds.
    """
    if not isinstance(force, bool):
        raise ValueError(f"force must be True or False, not {brief(force)}")
    if force or not path.exists():
        return
    status = path.stat()
    # The mode counts by itself: root may write anything, and renaming over a file ignores its mode.
    if not status.st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):
        reason: str | None = "is write-protected"
    else:
        reason = None if path.is_file() and not status.st_size else objection(path)
    if reason is not None:
        advice = "" if path.is_dir() else "; --force (in Python, force=True) replaces it"
        raise ValueError(f"{path} exists and {reason}, so it is left alone{advice}")


class OwnFiles:
    """The files that one writer has made in this process, and that nothing else has changed since."""

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp | None] = {}

    def add(self, path: Path) -> None:
        """Note that the writer has just written `path`."""
        self._stamps[os.path.realpath(path)] = file_stamp(path)

    def __contains__(self, path: Path) -> bool:
        stamp = self._stamps.get(os.path.realpath(path))
        return stamp is not None and stamp == file_stamp(path)


def file_stamp(path: Path) -> Stamp | None:
    """Something that changes whenever the file does, or `None` if there is no file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def new_file(folder: Path, stem: str, suffix: str) -> Path:
    """Make an empty file `STEM-N.SUFFIX` with the first free number, which no other writer can then get."""
    numbers = itertools.count(1)
    while True:
        path = folder / f"{stem}-{next(numbers)}{suffix}"
        with contextlib.suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path


def _set_aside(draft: Draft, path: Path, label: str) -> Path:
    draft.sync()
    beside = Path(os.path.realpath(path)) if path.is_symlink() else path  # The draft lies there.
    with writing(path):
        spare = new_file(beside.parent, f"{beside.stem[:60]}-{label}", beside.suffix)
    draft.publish(spare)
    return spare
