"""A hook for MkDocs: a public name that lacks a docstring, or a place in api.md, fails the build."""

import logging
import re
from collections.abc import Iterator
from typing import Any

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


def on_page_markdown(markdown: str, page: Any, config: Any, **_: Any) -> None:
    if page.file.name != "api":
        return
    package = griffe.load("cabriola", search_paths=[config.extra["package"]], allow_inspection=False)
    listed, log = set(listed_names(markdown)), logging.getLogger("mkdocs")
    for name in sorted(set(exported_names(package)) - listed):
        log.warning("%s is public, but api.md does not list it", name)
    for name in sorted(listed):
        if not package[name.removeprefix("cabriola.")].docstring:
            log.warning("%s has no docstring", name)
