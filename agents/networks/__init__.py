"""Networks, their checkpoints, and the agent that plays one. Importing this package imports no torch."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    """The first release's pickles look for the networks' classes here."""
    if name not in ("DenseNetwork", "Mlp", "MoveScorer"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.released_pickles"), name)
