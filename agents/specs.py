"""Agents' names with settings, such as `ismcts:simulations=2000`."""

import math
import re
from collections.abc import Mapping

from cabriola.envs.checks import brief, unknown, whole_number

MAX_SIMULATIONS = 10_000_000
MAX_SECONDS = 3600

SETTINGS = {"ismcts": ("simulations", "seconds"), "search": ("simulations", "seconds", "checkpoint")}

# A path may hold commas, so only one that comes before another setting ends it.
_SEPARATOR = re.compile(r",\s*(?=\w+\s*=)")


def split_spec(spec: str) -> tuple[str, dict[str, str]]:
    """A search agent's name and settings. Any other spec comes back whole, with none."""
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
    return f"{name}:{','.join(f'{key}={value}' for key, value in settings.items())}"


def search_budget(settings: Mapping[str, str], default_simulations: int) -> tuple[int, float | None]:
    """The most simulations and seconds for one move."""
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
