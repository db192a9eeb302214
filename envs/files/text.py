"""Users' text: read in the encoding that it was saved in, and kept as text wherever it is shown."""

import io
import re
from pathlib import Path
from typing import TextIO

_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_NARROW = ["ascii", "utf_8", "cp1252", "latin_1"]
"""With more code pages, Windows-1252 is taken for one of them. A comment in another passes as Latin-1."""
_SAMPLE_BYTES = 65_536


def decode(content: bytes) -> str:
    """The text of a whole file."""
    return content.decode(_encoding_of(content))


def open_text(path: Path) -> TextIO:
    """Open a file of any size for reading. Its start decides the encoding, and every line ends in `\\n`."""
    file = io.BufferedReader(io.FileIO(path), _SAMPLE_BYTES)
    try:
        sample = file.peek()
        end = len(sample) // 4 * 4
        while not sample[end - 4 : end].isascii():  # The sample must not end inside a character.
            end -= 4
        return io.TextIOWrapper(file, _encoding_of(sample[:end]), errors="replace")
    except BaseException:
        file.close()
        raise


def _encoding_of(content: bytes) -> str:
    import charset_normalizer

    # Only the wide encodings have zero bytes. A short file in Shift-JIS would otherwise pass for UTF-16.
    encodings = _WIDE + _NARROW if b"\0" in content else _NARROW
    # Settings and moves are not prose, so neither a low score nor a likely language may count.
    match = charset_normalizer.from_bytes(
        content, threshold=10, language_threshold=1, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if match is None:
        raise ValueError("this is not a text file")
    return match.encoding.replace("ascii", "utf_8")  # What follows a sample may need more than ASCII.


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it cannot steer a terminal or break a file."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def formula_guard(text: str) -> str:
    """What a CSV cell needs in front: a quote if a spreadsheet would run the text, and otherwise nothing."""
    return "'" if text.lstrip().startswith(("=", "+", "-", "@")) else ""


def folder_name(text: str) -> str:
    """The end of the text, in characters that every file system and shell takes."""
    return re.sub(r"[^A-Za-z0-9_.=]+", "-", text.removesuffix(".safetensors"))[-100:].strip("-.")
