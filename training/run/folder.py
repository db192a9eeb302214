"""A run's folder: who may write to it, and the files that describe it."""

import contextlib
import functools
import hashlib
import io
import itertools
import json
import math
import platform
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from cabriola.agents.identity import fingerprint, remaining_details
from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.agents.networks.locations import BEST, CHECKPOINTS, CONFIG, FINAL, MANIFEST, periodic_checkpoint
from cabriola.agents.networks.registry import with_first_features
from cabriola.agents.shipped import NEWEST
from cabriola.envs.checks import brief
from cabriola.envs.registry import game_class
from cabriola.storage import legacy
from cabriola.storage.atomic import write_atomically, writing
from cabriola.storage.folders import FilePath
from cabriola.storage.text import decode
from cabriola.training.config import SECTIONS, TrainConfig
from cabriola.training.config.defaults import for_new_run, for_resumed_run
from cabriola.training.config.errors import validated
from cabriola.training.config.files import plain
from cabriola.training.config.model import VERSION as CONFIG_VERSION
from cabriola.training.jobs.work_folder import WorkFolder
from cabriola.training.run.curves import read_log

VERSION = 1

_MAY_CHANGE = ("total_steps", "minutes", "threads", "device")
_PACKAGES = ("cabriola", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib", "gymnasium")


def as_yaml(config: TrainConfig) -> bytes:
    """The content of a config file that gives every key of `config`."""
    text, values = io.StringIO(), config.filled_in()
    if config.init_from is not None and "network" in config.unstated:  # Only that checkpoint can tell.
        values["network"] = None
    YAML().dump(values, text)
    return text.getvalue().encode()


def begun_version(manifests: Iterable[Path]) -> int:
    """The config version of the first of these runs that exists. Resumed work keeps its defaults by it."""
    for manifest in manifests:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            return min(int(json.loads(decode(manifest.read_bytes()))["config"]["version"]), CONFIG_VERSION)
    return CONFIG_VERSION  # `RunFolder.check` reports a manifest that cannot be read.


def steps_in(checkpoint: Path) -> int:
    """The steps that a checkpoint has trained, or -1 if it is missing or damaged."""
    try:
        return checkpoint_header(checkpoint)["steps"]
    except (FileNotFoundError, ValueError):  # The resume state can write it again.
        return -1


class RunFolder(WorkFolder):
    """The folder at `path`, for a run of `config`. In a new run, `ppo` means `generation`."""

    settings_file, contents_name, writer_name = MANIFEST, "a run", "run"

    def __init__(self, path: FilePath, config: TrainConfig, resume: bool, generation: str = NEWEST) -> None:
        super().__init__(path, "run", resume, VERSION, generation)
        self.config = config
        """`check` settles its unstated keys and its `ppo`, by the run in the folder if there is one."""
        self.run_id = ""
        """Ties a resume state to its run. A run keeps the id of its first config."""
        self.planned = 0.0
        """The budget that the run in the folder was last given. One in another unit counts as endless."""

    def check(self) -> None:
        """Refuse all but an empty folder, or with `resume` the folder of this same run."""
        super().check()
        self.config = self.config.under(self.generation)
        if (stored := self.stored_config()) is None:
            self.config = for_new_run(self.config)
            digest = hashlib.sha256(json.dumps(self.config.stored(), sort_keys=True).encode())
            self.run_id = digest.hexdigest()[:16]
            return
        self.config = for_resumed_run(self.config, stored)
        self.run_id = str(self.stored.get("id"))
        self.planned = stored.budget.amount if stored.budget.unit == self.config.budget.unit else math.inf
        if changes := _changes(stored.filled_in(), self.config.stored()) or self._changed_objects():
            raise ValueError(
                f"the config differs from that of the run in {self.path}: {'; '.join(changes)}. "
                f"Only {', '.join(_MAY_CHANGE)} may change; choose another folder for a new run"
            )

    def stored_config(self) -> TrainConfig | None:
        """The config in the folder's manifest, if it has one. Keys that are newer get their defaults."""
        if not (self.path / MANIFEST).exists():
            return None
        settings = self._read_settings()
        try:
            config = validated(settings.get("config") or {})
        except ValueError as error:
            raise ValueError(f"{self.path / MANIFEST} is damaged: {error}") from None
        if legacy.is_run_before_0_3(settings):
            return validated(
                config.filled_in() | {"network": with_first_features(config.network.model_dump())}
            )
        return config

    def is_finished(self) -> bool:
        """A run may end past its budget, so that is held against the plan too, not only the work done."""
        budget, steps, seconds = self.config.budget, steps_in(self.path / FINAL), 0.0
        if steps > 0 and budget.unit == "seconds":
            with contextlib.suppress(ValueError):  # The resume state knows them too.
                seconds = read_log(self.path).seconds
        return self.planned <= budget.amount <= budget.spent(steps, seconds)

    def describe(self) -> None:
        """Write the manifest and the config. The manifest goes first, as it marks the folder as a run's."""
        packages = {name: metadata.version(name) for name in _PACKAGES}
        self.write_settings(
            {
                "id": self.run_id,
                "config": self.config.stored(),
                "objects": self._object_digests,
                "packages": {"python": platform.python_version(), **packages},
            }
        )
        write_atomically(self.path / CONFIG, as_yaml(self.config))
        (self.path / CHECKPOINTS).mkdir(exist_ok=True)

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

    def has_checkpoints(self) -> bool:
        """Whether the run has written any checkpoint."""
        return any((self.path / name).exists() for name in (FINAL, BEST)) or any(
            (self.path / CHECKPOINTS).glob("*.safetensors")
        )

    def _holds_work(self) -> bool:
        return (self.path / MANIFEST).exists()

    @functools.cached_property
    def _object_digests(self) -> dict[str, str]:
        """By name, those `Agent` objects whose play a digest can stand for."""
        objects = {name: ref.agent for name, ref in self.config.agents.items() if ref.agent is not None}
        details = {name: remaining_details(agent) for name, agent in objects.items()}
        return {name: fingerprint(objects[name]) + rest for name, rest in details.items() if rest is not None}

    def _changed_objects(self) -> list[str]:
        before, now = self.stored.get("objects", {}), self._object_digests
        return [f"the object {name} plays differently" for name in before if before[name] != now.get(name)]


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    before, after = _by_dotted_key(old, new["game"]), _by_dotted_key(new, new["game"])
    keys = (
        ["game"] if old["game"] != new["game"] else [key for key in before | after if key not in _MAY_CHANGE]
    )
    changed = {key: (before.get(key), after.get(key)) for key in keys if before.get(key) != after.get(key)}
    return [
        f"{key} was {brief(was)} and is now {brief(now)}"
        + (
            " (after the # is a hash of the file's content)"
            if key == "starts" or ".safetensors#" in f"{was}{now}"
            else ""
        )
        for key, (was, now) in changed.items()
    ]


def _by_dotted_key(values: dict[str, Any], game: str) -> dict[str, Any]:
    values = {**values, "options": plain(game_class(game).with_defaults(values["options"]))}
    sections = (*SECTIONS, "options")
    inner = {f"{section}.{key}": value for section in sections for key, value in values[section].items()}
    return {key: value for key, value in values.items() if key not in sections} | inner
