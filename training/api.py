"""`train`, which checks its config before it imports torch."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cabriola.envs.checks import require_extra
from cabriola.training.config_loading import ConfigSource, load_config


def train(
    config: ConfigSource,
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    callback: Any = None,
    progress: bool = False,
) -> Path:
    """Train by self-play PPO, and return the path of the final checkpoint.

    `config` is a file, a shipped recipe's name or a mapping. `overrides` maps dotted keys to values.
    `out` is the run's folder, by default `runs/` and the config's name. `callback` is an SB3 callback or
    a list of them; one that asks to stop ends the run after the current update.
    """
    checked, name = load_config(config, overrides)
    require_extra("train", "torch", "sb3_contrib", "safetensors", "tensorboard")
    from cabriola.training.run import run_training

    folder = Path("runs", name) if out is None else Path(out).expanduser()
    return run_training(checked, folder, resume, callback, progress)
