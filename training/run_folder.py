"""A run's folder: who may write to it, and the files that describe it."""

import contextlib
import io
import json
import platform
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from filelock import FileLock, Timeout
from ruamel.yaml import YAML

from cabriola.agents.files import PARTIAL_SUFFIX, write_atomically
from cabriola.training.config import TrainConfig
from cabriola.training.config_loading import load_config

CONFIG = "config.yaml"
RESUME_STATE = "resume.safetensors"
FINAL = "final.safetensors"
BEST = "best.safetensors"
CHECKPOINTS = "checkpoints"

_LOCK = ".lock"
_PACKAGES = ("cabriola", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib", "gymnasium")


@contextlib.contextmanager
def claim_folder(folder: Path, config: TrainConfig, resume: bool) -> Iterator[None]:
    """Hold a new folder, or with `resume` the folder of this same run."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise ValueError(f"another run is writing to {folder}") from None
    with lock:
        for leftover in folder.rglob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        if not (folder / CONFIG).exists():
            if any(path.name != _LOCK for path in folder.iterdir()):
                raise ValueError(f"{folder} holds other files; choose an empty folder")
        elif not resume:
            raise ValueError(
                f"{folder} already holds a run; add --resume to carry it on, or choose another folder"
            )
        elif load_config(folder / CONFIG)[0].model_copy(update={"total_steps": config.total_steps}) != config:
            raise ValueError(f"the config differs from that of the run in {folder}")
        _describe(folder, config)
        yield


def _describe(folder: Path, config: TrainConfig) -> None:
    text = io.StringIO()
    YAML().dump(config.model_dump(), text)
    write_atomically(folder / CONFIG, text.getvalue())
    versions = {"python": platform.python_version()} | {name: metadata.version(name) for name in _PACKAGES}
    write_atomically(
        folder / "versions.json", json.dumps({"version": 1, "packages": versions}, indent=2) + "\n"
    )
    (folder / CHECKPOINTS).mkdir(exist_ok=True)
