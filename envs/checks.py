"""Checks on values from outside. Kernels check no bounds, so everything passes here first.

A check returns the value in a plain type, or raises `ValueError`. `name` is what its message calls the value.
"""

import difflib
import importlib.util
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cabriola.envs.jit import Array
from cabriola.storage.text import brief as brief

MAX_SEED = 2**63 - 1


class MissingExtraError(ImportError):
    """A feature needs packages that the base install leaves out."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise `MissingExtraError` unless all `modules` are installed. It says to install Cabriola's `extra`."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtraError(
                f'This needs {module}. In a clone of Cabriola, run: pip install ".[{extra}]"', name=module
            )


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Check that `value` is an integer from `low` to `high`, both included. Floats and booleans are not."""
    if isinstance(value, np.ndarray) and value.shape == ():
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {brief(value)}")
    return int(value)


def whole_numbers(name: str, values: Any, count: int) -> Array:
    """Check that `values` are `count` integers of any size, and return them as a new int64 array."""
    listed_booleans = isinstance(values, list | tuple) and any(isinstance(v, bool | np.bool_) for v in values)
    array = np.asarray(values)
    if array.dtype.kind in "Of" and array.shape == (count,):  # NumPy's types for integers past int64.
        for value in values:
            if isinstance(value, int) and not ~MAX_SEED <= value <= MAX_SEED:
                raise ValueError(f"{name} must fit in 64 bits, unlike {brief(value)}")
    if array.shape != (count,):
        raise ValueError(f"{name} must have the shape ({count},), not {array.shape}")
    if listed_booleans or (count and array.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be whole numbers, not {'bool' if listed_booleans else array.dtype}")
    return array.astype(np.int64)


def numbers_in_range(name: str, values: Any, count: int, low: int, high: int) -> Array:
    """Check that `values` are `count` integers from `low` to `high`, and return them as an int64 array."""
    array = whole_numbers(name, values, count)
    if count and (array.min() < low or array.max() > high):
        culprit = np.asarray(values)[(array < low) | (array > high)][0]
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {culprit}")
    return array


def boolean(name: str, value: Any) -> bool:
    """Check that `value` is `True` or `False`. Numbers and strings are not."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {brief(value)}")
    return bool(value)


def one_of(name: str, value: Any, choices: Sequence[Any]) -> Any:
    """Check that `value` is one of `choices`, which are strings or `None`."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {brief(value)}")
    return value


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The one of the `known` names that `name` may be a slip for. A `cutoff` of 1 allows no difference."""
    return next(iter(difflib.get_close_matches(name[:100], list(known), 1, cutoff)), None)


def unknown(kind: str, name: Any, known: Iterable[str]) -> ValueError:
    """The error to raise for a `name` that is not among the `known` ones. It suggests the nearest.

    `kind` says what it should have named, such as `"game"`.
    """
    choices = sorted(known)
    meant = nearest(name if isinstance(name, str) else brief(name), choices)
    hint = f" Did you mean {meant!r}?" if meant else ""
    return ValueError(f"unknown {kind} {brief(name)}.{hint} Choose from: {', '.join(choices) or 'none'}")
