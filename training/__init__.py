"""Training and evaluation. torch is imported only to train or to load a checkpoint."""

import importlib
from typing import TYPE_CHECKING, Any

from cabriola.training.evaluation.match import evaluate

if TYPE_CHECKING:
    from cabriola.training.evaluation.round_robin import tournament
    from cabriola.training.experiments.exploits import exploit
    from cabriola.training.experiments.sweeps import sweep
    from cabriola.training.run.api import train

__all__ = ["evaluate", "exploit", "sweep", "tournament", "train"]

_SLOW_TO_IMPORT = {
    "exploit": "experiments.exploits",
    "sweep": "experiments.sweeps",
    "tournament": "evaluation.round_robin",
    "train": "run.api",
}


def __getattr__(name: str) -> Any:
    if name not in _SLOW_TO_IMPORT:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_SLOW_TO_IMPORT[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
