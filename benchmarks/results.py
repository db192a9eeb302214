"""A section's stored result."""

import json
import platform
import re
from importlib import metadata
from pathlib import Path

from tables import Tables
from timing import usable_cores

VERSION = 2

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
