"""The token that keeps the computer's other users away from the table."""

import contextlib
import functools
import os
import re
import secrets
import sys
from pathlib import Path

import typer

from cabriola.storage.text import printable

_TOKEN_BYTES = 24
_TOKEN = re.compile(f"[0-9a-f]{{{2 * _TOKEN_BYTES}}}")


def load_token() -> str:
    """The user's token, which is kept in a file of their own so that open tabs outlive a server.

    One that is missing, damaged or open to other users is replaced.
    """
    path = Path(typer.get_app_dir("cabriola"), "token")
    with contextlib.suppress(OSError, ValueError):
        if _is_private(path) and _TOKEN.fullmatch(token := path.read_text()):
            return token
    token = secrets.token_hex(_TOKEN_BYTES)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        with open(path, "x", opener=functools.partial(os.open, mode=0o600)) as file:
            if not _is_private(path):
                raise OSError("other users could read it")
            file.write(token)
    except OSError as error:
        problem = f"The token cannot be kept in {path} ({error.strerror or error})"
        print(printable(f"{problem}, so a restart will change the address."), file=sys.stderr)
    return token


def _is_private(path: Path) -> bool:
    """Windows has no such modes. There, the user's application folder is closed to others."""
    status = path.stat()
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)
