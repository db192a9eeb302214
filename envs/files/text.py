"""Users' text, kept as text in a terminal, a spreadsheet and a folder's name."""

import re


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it cannot steer a terminal or break a file."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def formula_guard(text: str) -> str:
    """What a CSV cell needs in front: a quote if a spreadsheet would run the text, and otherwise nothing."""
    return "'" if text.lstrip().startswith(("=", "+", "-", "@")) else ""


def folder_name(text: str) -> str:
    """The end of the text, in characters that every file system and shell takes."""
    return re.sub(r"[^A-Za-z0-9_.=]+", "-", text.removesuffix(".safetensors"))[-100:].strip("-.")
