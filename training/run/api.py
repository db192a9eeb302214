"""`train`, which checks its config before it imports torch."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.locations import CONFIG, FINAL, MANIFEST
from cabriola.agents.networks.registry import is_built_in
from cabriola.envs.checks import require_extra
from cabriola.storage.folders import as_path
from cabriola.training.compiling.helper import compiling_meanwhile
from cabriola.training.compiling.rehearsals import Rehearsal, blank_network, for_agents
from cabriola.training.config import TrainConfig
from cabriola.training.config.loading import ConfigSource, load_config, naming_the_source
from cabriola.training.distributed.launcher import Launcher
from cabriola.training.run.folder import RunFolder, begun_version

TRAINING_MODULES = ("torch", "sb3_contrib", "tensorboard")


def train(
    config: ConfigSource,
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    callback: Any = None,
    progress: bool = False,
    log_outputs: Sequence[Any] = (),
) -> Path:
    """Train by self-play PPO, and return the path of the final checkpoint.

    `config` is a file, a shipped recipe's name or a mapping. `overrides` maps dotted keys to values.
    `out` is the run's folder, by default `runs/` and the config's name. `callback` is an SB3 callback or
    a list of them; one that asks to stop ends the run after the current update. With `resume`, the run
    in the folder continues, or starts if there is none. Ctrl-C saves, then raises `KeyboardInterrupt`.
    `progress` shows a bar on stderr. `log_outputs` are SB3 `KVWriter`s of your own, which get every row.

    `opponents` and `evaluation.opponents` may hold `Agent` objects. The run stores only their names,
    so a resume needs the same objects again.

    The global random generators are left as they were. Runs in several threads take turns.
    """
    checked, name = load_config(config, overrides)
    require_extra("train", *TRAINING_MODULES)
    path = _default_folder(config, name) if out is None else as_path(out)
    if resume and (version := begun_version([path / MANIFEST])) != checked.version:
        checked = load_config(config, overrides, version)[0]
    folder = RunFolder(path, checked, resume)
    with naming_the_source(config, overrides):
        return train_in(folder, callback=callback, progress=progress, log_outputs=log_outputs)


def train_in(
    folder: RunFolder, *, callback: Any = None, progress: bool = False, log_outputs: Sequence[Any] = ()
) -> Path:
    """`train`, for a config that has been loaded and given its folder."""
    with Launcher(folder.config) as launcher:
        if not launcher.is_follower:
            folder.check()
        with compiling_meanwhile(_rehearsals(folder.config)):
            if launcher.is_follower:
                launcher.follow(folder.config)
            else:
                launcher.start(folder.config)
                from cabriola.training.run.loop import run_training

                run_training(folder, launcher, callback, log_outputs, progress)
    return folder.path / FINAL


def _rehearsals(config: TrainConfig) -> list[Rehearsal]:
    """Those of the network and the opponents. Meanwhile this process loads torch, and compiles the rest."""
    game, network, found = config.load_game(), config.network.model_dump(), []
    with contextlib.suppress(ValueError):  # Preflight reports a mistake.
        if is_built_in(network):
            found += for_agents(game, [NetworkAgent(game, blank_network(game, network))])[::-1]
        for ref in config.agents.values():
            found += for_agents(game, [ref.load(game)] if ref.is_built_in else [])
    return found


def _default_folder(config: ConfigSource, name: str) -> Path:
    """A run's own config.yaml stands for that run."""
    if not isinstance(config, Mapping):
        path = as_path(config)
        if path.name == CONFIG and path.with_name(MANIFEST).exists():
            return path.parent
    return Path("runs", name)
