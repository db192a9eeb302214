"""A run's folder: who may write to it, and the files that describe it."""

import contextlib
import hashlib
import io
import json
import platform
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from cabriola.agents.networks.locations import BEST, CHECKPOINTS, FINAL
from cabriola.envs.checks import brief
from cabriola.envs.files.atomic import write_atomically
from cabriola.envs.files.folders import contents, locked, remove_partial_files
from cabriola.training.config import SECTIONS, TrainConfig
from cabriola.training.config.errors import validated
from cabriola.training.config.files import read_settings
from cabriola.training.config.paths import portable

VERSION = 1

MANIFEST = "run.json"
CONFIG = "config.yaml"

_FORMAT = "cabriola-run"
_MAY_CHANGE = ("total_steps", "threads", "device")
_PACKAGES = ("cabriola", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib", "gymnasium")


def as_yaml(config: TrainConfig) -> bytes:
    text = io.StringIO()
    YAML().dump(config.model_dump(), text)
    return text.getvalue().encode()


class RunFolder:
    """Nothing is written before `hold`, so a folder that is refused stays as it was."""

    def __init__(self, path: Path, config: TrainConfig, resume: bool) -> None:
        self.path, self._config, self._resume = path, config, resume
        self.portable_config = portable(config)
        digest = hashlib.sha256(json.dumps(self.portable_config, sort_keys=True).encode())
        self.run_id = digest.hexdigest()[:16]
        """Ties a resume state to its run. A run keeps the id of its first config."""
        self.planned_steps = 0
        """The `total_steps` that the run in the folder was last given."""

    def check(self) -> None:
        """Refuse all but an empty folder, or with `resume` the folder of this same run."""
        path = self.path
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file; a run needs a folder")
        if not (path / MANIFEST).exists():
            if contents(path):
                raise ValueError(f"{path} holds other files and no run; choose an empty folder")
            return
        if not self._resume:
            raise ValueError(
                f"{path} already holds a run; add --resume to carry it on, or choose another folder"
            )
        stored, self.run_id = self._read_manifest()
        self.planned_steps = stored.total_steps
        if changes := _changes(stored.model_dump(), self.portable_config):
            raise ValueError(
                f"the config differs from that of the run in {path}: {'; '.join(changes)}. "
                f"Only {', '.join(_MAY_CHANGE)} may change; choose another folder for a new run"
            )

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        """Keep other runs out."""
        with locked(self.path, "run"):
            self.check()  # Another run may have come and gone since the first look.
            yield

    def describe(self) -> None:
        """The manifest goes first, because it is what marks the folder as a run's."""
        packages = {"python": platform.python_version()} | {
            name: metadata.version(name) for name in _PACKAGES
        }
        manifest = {
            "format": _FORMAT,
            "version": VERSION,
            "id": self.run_id,
            "config": self.portable_config,
            "packages": packages,
        }
        write_atomically(self.path / MANIFEST, json.dumps(manifest, indent=2) + "\n")
        write_atomically(self.path / CONFIG, as_yaml(self._config))
        (self.path / CHECKPOINTS).mkdir(exist_ok=True)
        remove_partial_files(self.path)

    def has_checkpoints(self) -> bool:
        return any((self.path / name).exists() for name in (FINAL, BEST)) or any(
            (self.path / CHECKPOINTS).glob("*.safetensors")
        )

    def _read_manifest(self) -> tuple[TrainConfig, str]:
        path = self.path / MANIFEST
        manifest = read_settings(path)
        version = manifest.get("version")
        if manifest.get("format") != _FORMAT or not isinstance(version, int):
            raise ValueError(f"{path} does not describe a Cabriola run; choose an empty folder")
        if version > VERSION:
            raise ValueError(f"{path} comes from a newer Cabriola; upgrade to carry this run on")
        try:  # Validating gives the keys that a later release added their defaults.
            return validated(manifest.get("config") or {}), str(manifest.get("id"))
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error}") from None


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    before, after = _by_dotted_key(old), _by_dotted_key(new)
    keys = (
        ["game"] if old["game"] != new["game"] else [key for key in before | after if key not in _MAY_CHANGE]
    )
    changed = {key: (before.get(key), after.get(key)) for key in keys if before.get(key) != after.get(key)}
    return [
        f"{key} was {brief(was)} and is now {brief(now)}"
        + (" (after the # is a hash of the file's content)" if ".safetensors#" in f"{was}{now}" else "")
        for key, (was, now) in changed.items()
    ]


def _by_dotted_key(values: dict[str, Any]) -> dict[str, Any]:
    sections = (*SECTIONS, "options")
    inner = {f"{section}.{key}": value for section in sections for key, value in values[section].items()}
    return {key: value for key, value in values.items() if key not in sections} | inner
