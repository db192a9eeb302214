"""A run's folder: who may write to it, and the files that describe it."""

import contextlib
import hashlib
import io
import itertools
import json
import platform
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.agents.networks.locations import BEST, CHECKPOINTS, CONFIG, FINAL, MANIFEST, periodic_checkpoint
from cabriola.agents.shipped import PPO, meaning_of_ppo, stored_generation
from cabriola.envs.checks import brief
from cabriola.envs.registry import game_class
from cabriola.storage.atomic import write_atomically, writing
from cabriola.storage.folders import contents, locked, remove_partial_files
from cabriola.storage.formats import check_format, format_name
from cabriola.training.config import SECTIONS, TrainConfig
from cabriola.training.config.defaults import for_new_run, for_resumed_run
from cabriola.training.config.errors import validated
from cabriola.training.config.files import plain, read_settings
from cabriola.training.config.paths import portable

VERSION = 1

_KIND = "run"
_MAY_CHANGE = ("total_steps", "threads", "device")
_PACKAGES = ("cabriola", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib", "gymnasium")


def as_yaml(config: TrainConfig) -> bytes:
    """The content of a config file that gives every key of `config`."""
    text, values = io.StringIO(), config.filled_in()
    if config.init_from is not None and "network" in config.unstated:  # Only that checkpoint can tell.
        values["network"] = None
    YAML().dump(values, text)
    return text.getvalue().encode()


class RunFolder:
    """The folder at `path`, for a run of `config`. With `resume` it may hold that run already.

    Nothing is written before `hold`, so a folder that is refused stays as it was.
    """

    def __init__(self, path: Path, config: TrainConfig, resume: bool) -> None:
        self.path, self._resume = path, resume
        self.config = config
        """`check` settles its unstated keys, by the run in the folder if there is one."""
        self.portable_config: dict[str, Any] = {}
        self.run_id = ""
        """Ties a resume state to its run. A run keeps the id of its first config."""
        self.planned_steps = 0
        """The `total_steps` that the run in the folder was last given."""
        self.generation = meaning_of_ppo()
        """What `ppo` means in the run. It keeps the meaning that it began with."""

    def check(self) -> None:
        """Refuse all but an empty folder, or with `resume` the folder of this same run."""
        path = self.path
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file; a run needs a folder")
        if not (path / MANIFEST).exists():
            if contents(path):
                raise ValueError(f"{path} holds other files and no run; choose an empty folder")
            self._settle(for_new_run(self.config))
            digest = hashlib.sha256(json.dumps(self.portable_config, sort_keys=True).encode())
            self.run_id = digest.hexdigest()[:16]
            return
        if not self._resume:
            raise ValueError(
                f"{path} already holds a run; add --resume to carry it on, or choose another folder"
            )
        stored, self.run_id, self.generation = self._read_manifest()
        self.planned_steps = stored.total_steps
        self._settle(for_resumed_run(self.config, stored))
        if changes := _changes(stored.filled_in(), self.portable_config):
            raise ValueError(
                f"the config differs from that of the run in {path}: {'; '.join(changes)}. "
                f"Only {', '.join(_MAY_CHANGE)} may change; choose another folder for a new run"
            )

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        """Make the folder, and lock it against other runs for the length of the block."""
        with locked(self.path, "run"):
            self.check()  # Another run may have come and gone since the first look.
            yield

    def describe(self) -> None:
        """Write the manifest and the config. The manifest goes first, as it marks the folder as a run's."""
        packages = {"python": platform.python_version()} | {
            name: metadata.version(name) for name in _PACKAGES
        }
        manifest = {
            "format": format_name(_KIND),
            "version": VERSION,
            "id": self.run_id,
            "config": self.portable_config,
            PPO: self.generation,
            "packages": packages,
        }
        write_atomically(self.path / MANIFEST, json.dumps(manifest, indent=2) + "\n")
        write_atomically(self.path / CONFIG, as_yaml(self.config))
        (self.path / CHECKPOINTS).mkdir(exist_ok=True)
        remove_partial_files(self.path)

    def retire_final(self) -> None:
        """Move the final checkpoint among the others, so that the folder's name never means stale weights."""
        final = self.path / FINAL
        try:
            first_choice = self.path / periodic_checkpoint(checkpoint_header(final)["steps"])
        except FileNotFoundError:
            return
        except ValueError:  # It is damaged, or no checkpoint.
            first_choice = self.path / f"{FINAL}.unreadable"
        others = (first_choice.with_stem(f"{first_choice.stem}_{n}") for n in itertools.count(2))
        for place in itertools.chain([first_choice], others):
            if not place.exists() or place.read_bytes() == final.read_bytes():
                with writing(place):
                    place.parent.mkdir(exist_ok=True)
                    final.replace(place)
                return

    def rename_opponent(self, old: str, new: str) -> None:
        """If the folder holds a run whose only opponent is stored as `old`, store it as `new`."""
        path = self.path / MANIFEST
        if path.exists() and list(self._read_manifest()[0].opponents) == [old]:
            manifest = read_settings(path)
            manifest["config"]["opponents"] = {new: manifest["config"]["opponents"][old]}
            write_atomically(path, json.dumps(manifest, indent=2) + "\n")

    def has_checkpoints(self) -> bool:
        """Whether the run has written any checkpoint."""
        return any((self.path / name).exists() for name in (FINAL, BEST)) or any(
            (self.path / CHECKPOINTS).glob("*.safetensors")
        )

    def _settle(self, config: TrainConfig) -> None:
        self.config, self.portable_config = config, portable(config)

    def _read_manifest(self) -> tuple[TrainConfig, str, str]:
        path = self.path / MANIFEST
        manifest = read_settings(path)
        check_format(path, manifest, _KIND, VERSION)
        generation = stored_generation(path, manifest)
        try:  # Validating gives the keys that a later release added their defaults.
            return validated(manifest.get("config") or {}), str(manifest.get("id")), generation
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error}") from None


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    before, after = _by_dotted_key(old, new["game"]), _by_dotted_key(new, new["game"])
    keys = (
        ["game"] if old["game"] != new["game"] else [key for key in before | after if key not in _MAY_CHANGE]
    )
    changed = {key: (before.get(key), after.get(key)) for key in keys if before.get(key) != after.get(key)}
    return [
        f"{key} was {brief(was)} and is now {brief(now)}"
        + (" (after the # is a hash of the file's content)" if ".safetensors#" in f"{was}{now}" else "")
        for key, (was, now) in changed.items()
    ]


def _by_dotted_key(values: dict[str, Any], game: str) -> dict[str, Any]:
    values = {**values, "options": plain(game_class(game).with_defaults(values["options"]))}
    sections = (*SECTIONS, "options")
    inner = {f"{section}.{key}": value for section in sections for key, value in values[section].items()}
    return {key: value for key, value in values.items() if key not in sections} | inner
