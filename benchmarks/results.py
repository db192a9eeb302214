"""A section's stored result, and its tables as Markdown."""

import json
import math
import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

from timing import Row, Tables, usable_cores

VERSION = 1

_PACKAGES = "cabriola numba numpy torch sb3-contrib pettingzoo open-spiel pgx jax".split()  # noqa: SIM905


def save(folder: Path, section: str, effort: float, tables: Tables) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    result = {"version": VERSION, "effort": effort, "machine": describe_machine(), "tables": tables}
    (folder / f"{section}.json").write_text(json.dumps(result, indent=1), encoding="utf-8")


def merge(folder: Path, sections: list[str]) -> tuple[str, Tables]:
    """The machine, and every section's tables. Only full runs on one machine belong together."""
    if missing := [section for section in sections if not (folder / f"{section}.json").is_file()]:
        raise ValueError(f"{folder} has no results yet for: {' '.join(missing)}")
    machines: dict[str, str] = {}
    tables: Tables = {}
    for section in sections:
        path = folder / f"{section}.json"
        try:
            result = json.loads(path.read_text(encoding="utf-8"))
            usable = result["version"] == VERSION and result["effort"] >= 1
            machines[result["machine"]] = section
            tables |= result["tables"]
        except (ValueError, KeyError, TypeError):
            usable = False
        if not usable:
            raise ValueError(f"{path} is not the result of a full run; run {section} again")
    if len(machines) > 1:
        raise ValueError(f"{' and '.join(machines.values())} ran on different machines or package versions")
    return next(iter(machines)), tables


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text() if cpuinfo.exists() else "")
    versions = ", ".join(f"{package} {_version(package)}" for package in _PACKAGES)
    return (
        f"{model[1] if model else platform.processor()}, {usable_cores()} cores, "
        f"{platform.system()} on {platform.machine()}. Python {platform.python_version()}, {versions}."
    )


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "absent"


def markdown(rows: list[Row]) -> str:
    columns = list(rows[0])
    rules = ["---" if isinstance(rows[0][column], str | bool) else "--:" for column in columns]
    lines = [columns, rules, *([cell(row[column]) for column in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cell(value: Any) -> str:
    """Counts are exact, and measurements have three significant digits."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "**no**"
    if isinstance(value, float) and value:
        value = round(value, 2 - math.floor(math.log10(value)))
        return f"{value:,.0f}" if value >= 100 else f"{value:g}"
    return value if isinstance(value, str) else f"{value:,.0f}"
