"""Writing files so that a crash leaves the old one or the new one, never a part."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PARTIAL_FILES = ".cabriola-*.partial"
"""The pattern of what a killed process can leave behind."""


def write_atomically(path: Path, content: bytes | str) -> None:
    with open_atomically(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """A file to write in parts. It takes the place of `path` when the block ends without an error."""
    with writing(path):
        if path.exists() and not path.is_file():  # A device or a pipe must not be replaced by a file.
            with path.open("wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        partial = target.with_name(PARTIAL_FILES.replace("*", secrets.token_hex(8)))
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in an `OSError`: that of a full disk names none."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror or error}") from None
