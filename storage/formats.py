"""The one check of a stored file's format and version."""

import json
from collections.abc import Mapping
from typing import Any

from cabriola.storage.text import brief


def check_format(source: object, header: Any, kind: str, newest: int) -> int:
    """Return the version in a file's header, which must be a mapping with the format `cabriola-KIND`.

    `source` names the file in messages, and `newest` is the highest version that this release reads.
    """
    found = header.get("format") if isinstance(header, dict) else None
    if found != format_name(kind):
        detail = "it names no format" if found is None else f"its format is {brief(found)}"
        raise ValueError(f"{source} is not a Cabriola {kind}: {detail}")
    return check_version(source, header.get("version"), newest)


def check_version(source: object, version: Any, newest: int) -> int:
    """Return a version from 1 to `newest`. This alone checks the formats that carry no name."""
    if type(version) is not int or version < 1:
        raise ValueError(f"{source} is damaged: its version is {brief(version)}")
    if version > newest:
        raise ValueError(
            f"{source} has format version {brief(version)}, from a newer Cabriola; upgrade to open it"
        )
    return version


def format_name(kind: str) -> str:
    """What a file of this kind gives as its `format`."""
    return f"cabriola-{kind}"


def json_text(content: Mapping[str, Any]) -> str:
    """`content` as indented JSON."""
    return json.dumps(content, indent=2, allow_nan=False) + "\n"
