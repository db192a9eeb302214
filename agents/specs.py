"""How an agent is written: a name or a path, and then any settings, as in `ismcts:simulations=2000`."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

from cabriola.envs.checks import brief, unknown

Readers: TypeAlias = Mapping[str, Callable[[str], Any]]
"""The settings of a kind of agent, each with the function that turns its text into a checked value."""

# A path may hold commas, so only one that comes before another setting ends it.
_SEPARATOR = re.compile(r",\s*(?=\w+\s*=)")


def split_path(spec: str) -> tuple[str, str]:
    """Split `spec` before the colon of its settings, if it has any. A path may hold colons too."""
    found = re.fullmatch(r"(.+)(:\s*\w+\s*=[^:/\\]*)", spec, re.DOTALL)
    return (found[1], found[2]) if found else (spec, "")


def split_settings(head: str, suffix: str, keys: Collection[str]) -> dict[str, str]:
    """The text of each setting in `suffix`, which is empty or starts at the colon that follows `head`."""
    spec, settings = brief(head + suffix), {}
    for item in _SEPARATOR.split(suffix[1:]) if suffix[1:] else ():
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise ValueError(f"{spec}: write settings as KEY=VALUE, such as {head}:{next(iter(keys))}=1")
        if key not in keys:
            raise unknown(f"{head} setting", key, keys)
        if key in settings:
            raise ValueError(f"{spec} sets {key} twice")
        settings[key] = value
    return settings


def read_number(text: str) -> float:
    """The number that `text` spells, or NaN, which is in no range."""
    try:
        return float(text)
    except ValueError:
        return math.nan
