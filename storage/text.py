"""Users' text: read in the encoding that it was saved in, and kept as text wherever it is shown."""

import io
import re
import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
_ENCODINGS = [*_UNICODE, "ascii", "cp1252"]  # With more code pages, Windows-1252 is taken for another.
_SAMPLE_BYTES = 65_536
_MARKS = re.compile("[\ufeff\x1a]")  # Joining files leaves byte-order marks inside, and on Windows a Ctrl-Z.


def decode(content: bytes) -> str:
    """The text of a whole file, with `\\n` for every line end."""
    return _MARKS.sub("", io.TextIOWrapper(io.BytesIO(content), _encoding_of(content), "replace").read())


def read_lines(path: Path, longest: int) -> Iterator[str]:
    """The lines of a file of any size, split past `longest` characters. Its start decides the encoding."""
    with io.BufferedReader(io.FileIO(path), _SAMPLE_BYTES) as file:
        sample = file.peek().rstrip(bytes(range(128, 256)))  # It must not end inside a character.
        with io.TextIOWrapper(file, _encoding_of(sample), "replace") as text:
            while line := text.readline(longest):
                yield _MARKS.sub("", line)


def _encoding_of(content: bytes) -> str:
    import chardet

    # To chardet, a Ctrl-Z looks binary.
    encoding = chardet.detect(content.replace(b"\x1a", b" "), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise ValueError("this is not a text file")
    return encoding.replace("ascii", "utf-8")  # What follows a sample may need more than ASCII.


class _Brief(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        return "a huge number" if x.bit_length() > 256 else super().repr_int(x, level)


_BRIEF = _Brief()
_BRIEF.maxstring = _BRIEF.maxother = 120


def brief(value: Any) -> str:
    """The `repr` of a value, cut short enough for an error message."""
    return _BRIEF.repr(value.item() if isinstance(value, np.generic) else value)


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it cannot steer a terminal or break a file."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def formula_guard(text: str) -> str:
    """What a CSV cell needs in front: a quote if a spreadsheet would run the text, and otherwise nothing."""
    return "'" if text.lstrip().startswith(("=", "+", "-", "@")) else ""


def folder_name(text: str) -> str:
    """The end of the text, in characters that every file system and shell takes."""
    return re.sub(r"[^A-Za-z0-9_.=]+", "-", text.removesuffix(".safetensors"))[-100:].strip("-.")
