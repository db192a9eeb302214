"""Agents' names with settings, such as `ismcts:simulations=2000` and `runs/a:temperature=0`."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path

from cabriola.envs.checks import brief, unknown, whole_number

MAX_SIMULATIONS = 10_000_000
MAX_SECONDS = 3600
MAX_TEMPERATURE = 1000

SETTINGS = {"ismcts": ("simulations", "seconds"), "search": ("simulations", "seconds", "checkpoint")}

# A path may hold commas, so only one that comes before another setting ends it.
_SEPARATOR = re.compile(r",\s*(?=\w+\s*=)")
_TEMPERED = re.compile(r"(.+):\s*temperature\s*=([^:/\\]*)", re.DOTALL)


def split_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split a search agent's `spec` into its name and settings. Any other comes back whole, with none."""
    name, _, listed = spec.partition(":")
    if name not in SETTINGS:
        return spec, {}
    settings: dict[str, str] = {}
    for item in _SEPARATOR.split(listed) if listed else ():
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or not value:
            raise ValueError(f"{brief(spec)}: write settings as KEY=VALUE, such as {name}:simulations=500")
        if key not in SETTINGS[name]:
            raise unknown(f"{name} setting", key, SETTINGS[name])
        if key in settings:
            raise ValueError(f"{brief(spec)} sets {key} twice")
        settings[key] = value
    return name, settings


def join_spec(name: str, settings: Mapping[str, str]) -> str:
    """The spec that `split_spec` splits into `name` and `settings`."""
    return f"{name}:{','.join(f'{key}={value}' for key, value in settings.items())}"


def split_temperature(spec: str, folder: Path = Path()) -> tuple[str, str]:
    """Split `spec` into a checkpoint and its suffix `:temperature=T`, which is empty if it has none.

    A file that exists under the whole name, as seen from `folder`, is just that file.
    """
    found = _TEMPERED.fullmatch(spec)
    if not found or spec.partition(":")[0] in SETTINGS or path_exists(spec, folder):
        return spec, ""
    return found[1], spec[found.end(1) :]


def read_temperature(suffix: str) -> float:
    """The number in a `suffix` from `split_temperature`, or 1 for an empty one."""
    text = suffix.partition("=")[2] if suffix else "1"
    if not 0 <= _number(text) <= MAX_TEMPERATURE:
        raise ValueError(f"temperature must be a number from 0 to {MAX_TEMPERATURE:,}, not {brief(text)}")
    return _number(text)


def path_exists(text: str, folder: Path = Path()) -> bool:
    """Whether `text` names a file or folder, as seen from `folder`."""
    return os.path.exists(folder / os.path.expanduser(text))  # noqa: PTH110, PTH111 - pathlib raises for odd names


def search_budget(settings: Mapping[str, str], default_simulations: int) -> tuple[int, float | None]:
    """The most simulations and seconds for one move. `default_simulations` is for empty `settings`."""
    seconds = None
    if "seconds" in settings:
        seconds = _number(settings["seconds"])
        if not 0 < seconds <= MAX_SECONDS:
            raise ValueError(
                f"seconds must be above 0 and at most {MAX_SECONDS}, not {brief(settings['seconds'])}"
            )
    if "simulations" not in settings:
        return (MAX_SIMULATIONS if seconds else default_simulations), seconds
    count = _number(settings["simulations"])
    return whole_number(
        "simulations", int(count) if count.is_integer() else settings["simulations"], 1, MAX_SIMULATIONS
    ), seconds


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
