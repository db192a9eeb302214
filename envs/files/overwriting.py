"""The one rule for a command whose output file is there already."""

import os
import stat
from collections.abc import Callable
from pathlib import Path

from cabriola.envs.checks import brief


def check_overwrite(path: Path, force: bool, objection: Callable[[Path], str | None]) -> None:
    """Refuse to replace `path` unless it is empty or the command's own earlier output, or `force` is set.

    `objection(path)` says why a file is not such output, as in "is not a file of records", or gives `None`.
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
