"""A sweep's run as a job. One for another machine takes its files along, and brings its folder back."""

import functools
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cabriola.agents.networks.locations import FINAL, RESUME_STATE, checkpoint_file
from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.envs import Game, register_game
from cabriola.envs.files.atomic import write_atomically
from cabriola.envs.registry import game_class, game_names
from cabriola.training.config import TrainConfig
from cabriola.training.config.paths import with_paths
from cabriola.training.run.api import train
from cabriola.training.run.folder import CONFIG, MANIFEST, as_yaml

Files = Mapping[str, bytes]


class Outcome(NamedTuple):
    diverged: bool
    files: Files
    """The run's folder, if it lies on another machine."""


class _Registered(NamedTuple):
    """What the user's script registered, which a fresh process knows nothing of."""

    game: type[Game]
    networks: dict[str, Callable[..., Any]]


def shared_disk_job(config: TrainConfig, run: Path) -> Callable[[], Outcome]:
    return functools.partial(_train, _registered(config), config, run.absolute())


def remote_job(config: TrainConfig, run: Path) -> Callable[[], Outcome]:
    places: dict[str, str] = {}
    inputs: dict[str, bytes] = {}

    def pack(key: str, spec: str, text: str) -> str:
        # Logs name an opponent by the last two parts of its path.
        path = Path(text)
        place = places.setdefault(text, f"{len(places)}/{path.parent.name}/{path.name}")
        inputs[f"{place}/{FINAL}" if path.is_dir() else place] = checkpoint_file(path).read_bytes()
        return text

    with_paths(config, config.load_game(), pack)
    return functools.partial(_train_remotely, _registered(config), config, places, inputs, _read(run))


def write_remote_run(files: Files, config: TrainConfig, run: Path) -> None:
    """Write a folder from another machine, with this one's paths in its config."""
    if files:
        _write({**files, CONFIG: as_yaml(config)}, run)


def _registered(config: TrainConfig) -> _Registered:
    return _Registered(game_class(config.game), dict(USER_NETWORKS))


def _register(registered: _Registered) -> None:
    USER_NETWORKS.update(registered.networks)
    if registered.game.name not in game_names():
        register_game(registered.game)


def _train(registered: _Registered, config: TrainConfig, run: Path) -> Outcome:
    _register(registered)
    try:
        train(config.model_dump(), run, resume=True)
    except FloatingPointError:  # A finding about these settings, and no reason to stop the others.
        return Outcome(True, {})
    return Outcome(False, {})


def _train_remotely(
    registered: _Registered, config: TrainConfig, places: dict[str, str], inputs: Files, begun: Files
) -> Outcome:
    _register(registered)
    with tempfile.TemporaryDirectory(prefix="cabriola-") as scratch:
        root, run = Path(scratch, "inputs"), Path(scratch, "run")
        _write(inputs, root)
        _write(begun, run)
        moved = with_paths(config, config.load_game(), lambda key, spec, text: str(root / places[text]))
        return Outcome(_train(registered, moved, run).diverged, _read(run))


def _read(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write(files: Files, folder: Path) -> None:
    """In the order of a run's own saves, so that a kill leaves a folder that can be resumed."""

    def turn(name: str) -> int:
        return {MANIFEST: 0, RESUME_STATE: 2, FINAL: 4}.get(name, 3 if name.endswith(".safetensors") else 1)

    for name in sorted(files, key=turn):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, files[name])
