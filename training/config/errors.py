"""Mistakes in a config, told as its file, the key and what is wrong."""

import contextlib
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from cabriola.envs.checks import brief, nearest, unknown
from cabriola.envs.registry import game_class, game_names
from cabriola.training.config.model import SECTIONS, TrainConfig


class BadKeyError(ValueError):
    """A mistake in a config: `key` is the dotted key, and `problem` says what is wrong with it."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


@contextlib.contextmanager
def naming_the_key(key: str) -> Iterator[None]:
    """Turn a `ValueError` in the block into a `BadKeyError` for the dotted config key `key`."""
    try:
        yield
    except ValueError as error:
        raise BadKeyError(key, str(error)) from None


def validated(values: dict[str, Any]) -> TrainConfig:
    """Check a config's plain `values`, and raise a `BadKeyError` for the first mistake."""
    try:
        return TrainConfig.model_validate(values)
    except ValidationError as error:
        # A misspelt key explains a missing one, so it goes first.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    path = [str(part) for part in first["loc"]] or ["version"]  # The one check on the config as a whole.
    if first["type"] == "extra_forbidden":
        problem = _unknown_key(*path)
    elif first["type"] == "missing":
        problem = f"this key is required. Choose from: {', '.join(game_names())}"
    elif first["type"] == "value_error":
        problem = str(first["ctx"]["error"])
    elif first["type"] in ("model_type", "dict_type"):
        problem = f"should hold keys with values, not {brief(first['input'])}"
    else:
        problem = f"{first['msg'].removeprefix('Input ')}; found {brief(first['input'])}"
    raise BadKeyError(".".join(path)[:200], problem)


def _unknown_key(*path: str) -> str:
    """Looks in the other sections too, since the commonest slip is a right key in the wrong place."""
    section, key = path[0] if len(path) > 1 else "", path[-1]
    places = {"": list(TrainConfig.model_fields), **{s: list(m.model_fields) for s, m in SECTIONS.items()}}
    places["network"].append("hidden")
    places["options"] = ["observation", *(k for name in game_names() for k in game_class(name).defaults)]
    wanted = key.rpartition(".")[2][:100].lower()
    meant = nearest(wanted, (name for names in places.values() for name in names))
    homes = [place for place, names in places.items() if meant in names]
    if section in homes:
        return f"unknown key. Did you mean {meant!r}?"
    if meant and (meant == wanted or not nearest(wanted, places[section])):
        where = f"under `{homes[0]}`" if homes[0] else "at the top level"
        return f"unknown key. Did you mean {meant!r} {where}?"
    return str(unknown("key", key, places[section]))
