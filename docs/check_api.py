"""Fail if a public name lacks a docstring, or a place in api.md. `make docs` runs it.

python docs/check_api.py FOLDER      where the folder holds the package `cabriola`
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import griffe

_ENTRY = re.compile(r"(?m)^::: (\S+)\n(?:(?: +.*\n)*? +members: \[([^]]*)\])?")


def listed_names(markdown: str) -> Iterator[str]:
    for path, members in _ENTRY.findall(markdown):
        yield path
        yield from (f"{path}.{member}" for member in re.findall(r"\w+", members))


def exported_names(module: griffe.Module) -> Iterator[str]:
    """Only public modules have an `__all__`."""
    yield from (f"{module.path}.{name}" for name in module.exports or ())
    for child in module.members.values():
        if not child.is_alias and child.is_module:
            yield from exported_names(child)


def problems(package: griffe.Module, markdown: str) -> list[str]:
    listed = set(listed_names(markdown))
    unlisted = set(exported_names(package)) - listed
    undocumented = (name for name in listed if not package[name.partition(".")[2]].docstring)
    return [
        *(f"{name} is public, but api.md does not list it" for name in sorted(unlisted)),
        *(f"{name} has no docstring" for name in sorted(undocumented)),
    ]


if __name__ == "__main__":
    source = griffe.load("cabriola", search_paths=[sys.argv[1]], allow_inspection=False)
    sys.exit("\n".join(problems(source, Path(__file__).with_name("api.md").read_text("utf-8"))) or 0)
