"""Several parts' states in one flat mapping, as a safetensors file holds them."""

from collections.abc import Mapping
from typing import Any


def prefixed(**parts: Mapping[str, Any]) -> dict[str, Any]:
    """Every part's entries, named `PART/NAME`."""
    return {f"{part}/{name}": value for part, entries in parts.items() for name, value in entries.items()}


def within(part: str, state: Mapping[str, Any]) -> dict[str, Any]:
    """One part's entries, under their own names."""
    return {name.removeprefix(f"{part}/"): state[name] for name in state if name.startswith(f"{part}/")}
