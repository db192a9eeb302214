"""Reading YAML, TOML and JSON files as people save them, within limits, into plain values."""

import itertools
import json
import os
import re
import sys
import tomllib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from cabriola.envs.checks import brief
from cabriola.storage.text import decode

MAX_BYTES = 100_000
MAX_DEPTH = 16
MAX_VALUES = 10_000

_TOO_DEEP = f"values are nested past the limit of {MAX_DEPTH} levels"
_TOO_LARGE = "a number is too large"


def read_settings(path: Path) -> dict[str, Any]:
    """The mapping in a file. Its suffix gives the format, which is YAML unless it is .toml or .json."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"the file is larger than the limit of {MAX_BYTES:,} bytes for a config")
        parse = {".toml": _parse_toml, ".json": _parse_json}.get(path.suffix.lower(), _parse_yaml)
        values = _parsed(parse, _as_typed(decode(content)))
        if not isinstance(values, dict):
            found = "nothing" if values is None else brief(values)
            raise ValueError(f"expected keys with values, such as `game: NAME`, but found {found}")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return values


def parse_value(text: str) -> Any:
    """One value as typed on a command line: a YAML list, mapping, number or quoted text, or else the text."""
    if len(text) > MAX_BYTES:
        raise ValueError(f"the value is longer than the limit of {MAX_BYTES:,} characters")
    text = text.strip()
    if not text.startswith(("[", "{", '"', "'")) and not re.fullmatch(r"[\w.+~-]*", text):
        return text  # To YAML, the # or : or * in a path would mean something.
    return _parsed(_parse_yaml, text)


def _parsed(parse: Callable[[str], Any], text: str) -> Any:
    try:
        return plain(parse(text))
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except ValueError as error:
        if "integer string conversion" in str(error):  # Python's own limit, of some thousand digits.
            raise ValueError(_TOO_LARGE) from None
        raise


def plain(value: Any) -> Any:
    """A copy made of JSON's types alone, with text for keys and paths."""
    return _plain(value, (), itertools.count(1))


def is_list(value: Any) -> bool:
    """Whether it is a list, a tuple or the like, such as OmegaConf's."""
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def _plain(value: Any, keys: tuple[str, ...], counter: Iterator[int]) -> Any:
    _check_limits(keys, counter)
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        copy = {}
        for key, item in value.items():
            name = str(_plain(key, keys, counter))
            if name in copy:
                raise _duplicate(*keys, name)
            copy[name] = _plain(item, (*keys, name), counter)
        return copy
    if is_list(value):
        return [_plain(item, (*keys, str(i)), counter) for i, item in enumerate(value)]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise ValueError(f"{'.'.join(keys)}: {_TOO_LARGE}" if keys else _TOO_LARGE)
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"{'.'.join(keys)}: expected text, a number, a list or a mapping, not {brief(value)}")


def _check_limits(keys: tuple[str, ...], counter: Iterator[int]) -> None:
    if len(keys) > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    if next(counter) > MAX_VALUES:
        raise ValueError(f"there are more values than the limit of {MAX_VALUES:,}, with aliases expanded")


def _duplicate(*keys: str) -> ValueError:
    return ValueError(f"duplicate key {brief('.'.join(keys))}; keep one of the two")


def _as_typed(text: str) -> str:
    """Undo what copying from a page adds: a code fence, and no-break spaces. Line numbers stay."""
    if fenced := re.fullmatch(r"(\n*)```\w*(\n.*\n)```", text.rstrip(), re.DOTALL):
        text = fenced[1] + fenced[2]
    spacing = r"(?:^|(?<=[:=,-]))[ \xa0]+|\xa0(?==)"
    return re.sub(spacing, lambda found: " " * len(found[0]), text, flags=re.MULTILINE)


def _syntax_error(language: str, text: str, line: int, problem: str | None) -> ValueError:
    """Shows the line, since a parser's own words seldom name the key."""
    lines = text.split("\n")
    shown = brief(lines[min(line, len(lines)) - 1].strip(" "))
    return ValueError(f"line {line} is not valid {language}: {problem}, in {shown}")


def _parse_json(text: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = {}
        for key, value in pairs:
            if key in mapping:
                raise _duplicate(key)
            mapping[key] = value
        return mapping

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        before, after = text[: error.pos].rstrip(), text[error.pos :]
        if before.endswith(",") and after.startswith(("}", "]")):
            raise _syntax_error("JSON", text, before.count("\n") + 1, "a comma after the last item") from None
        problem = "comments need YAML or TOML" if after.startswith(("//", "/*", "#")) else error.msg
        raise _syntax_error("JSON", text, error.lineno, problem) from None


def _parse_toml(text: str) -> Any:
    if re.search(rf"^[^#=\n]*?(\.[^.#=\n]*){{{MAX_DEPTH * 4}}}", text, re.MULTILINE):
        raise ValueError(_TOO_DEEP)  # tomllib's memory grows with the square of a dotted key's length.
    try:
        return tomllib.loads(text + "\n")
    except tomllib.TOMLDecodeError as error:
        problem, _, place = str(error).rpartition(" (at ")
        line = int(place.split()[1].rstrip(",")) if place.startswith("line") else text.count("\n") + 1
        problem = problem.replace("Cannot overwrite a value", "duplicate key")
        raise _syntax_error("TOML", text, line, problem) from None


class _Constructor(SafeConstructor):
    """Leaves dates as text: a folder may well be called 2025-01-31."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _parse_yaml(text: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    yaml.max_depth = MAX_DEPTH + 1  # It counts the top level. Each token takes longer the deeper it lies.
    try:
        with warnings.catch_warnings(action="ignore"):
            root = yaml.compose(text)
            _check_nodes(root, (), itertools.count(1))
            return None if root is None else yaml.constructor.construct_document(root)
    except MaxDepthExceededError:
        raise ValueError(_TOO_DEEP) from None
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        problem = ", ".join(filter(None, (error.context, error.problem)))
        if "found character '\\t'" in problem:
            problem = "use spaces, not tabs"
        raise _syntax_error("YAML", text, mark.line + 1, problem) from None
    except (YAMLError, LookupError, TypeError, AssertionError) as error:  # Odd tags and keys raise these.
        raise ValueError(f"this is not valid YAML: {' '.join(str(error).split())}") from None


def _check_nodes(node: Node | None, keys: tuple[str, ...], counter: Iterator[int]) -> None:
    """Runs before any value is built, since merging aliased mappings already expands them."""
    _check_limits(keys, counter)
    if isinstance(node, SequenceNode):
        for index, item in enumerate(node.value):
            _check_nodes(item, (*keys, str(index)), counter)
    elif isinstance(node, MappingNode):
        seen = set()
        for key, item in node.value:
            if not isinstance(key, ScalarNode):
                raise ValueError(f"line {key.start_mark.line + 1}: a key must be plain text")
            if key.value in seen:
                raise ValueError(f"line {key.start_mark.line + 1}: {_duplicate(*keys, key.value)}")
            seen.add(key.value)
            _check_nodes(item, (*keys, key.value), counter)
