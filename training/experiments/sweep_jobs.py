"""A sweep's run as a job. One for another machine takes its files along, and brings its folder back."""

import functools
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from cabriola.agents.networks.locations import FINAL, RESUME_STATE, checkpoint_file
from cabriola.storage.atomic import write_atomically
from cabriola.training.config import TrainConfig
from cabriola.training.run.api import train_in
from cabriola.training.run.folder import CONFIG, MANIFEST, RunFolder, as_yaml

Files = Mapping[str, bytes]


class Outcome(NamedTuple):
    """What a run's job returns."""

    diverged: bool
    files: Files
    """The run's folder, if it lies on another machine."""


def shared_disk_job(run: RunFolder) -> Callable[[], Outcome]:
    """A job that trains `run`, for a process that sees this machine's files."""
    return functools.partial(_train, run.config, run.path.absolute(), run.generation)


def remote_job(run: RunFolder) -> Callable[[], Outcome]:
    """A job that trains `run` anywhere. It holds the config's files, and what the run has so far."""
    places: dict[str, str] = {}
    inputs: dict[str, bytes] = {}
    for spec, ref in run.config.agents.items():
        if path := ref.source:  # Logs name an opponent by the last two parts of its path.
            place = places[spec] = f"{len(places)}/{path.parent.name}/{path.name}"
            inputs[f"{place}/{FINAL}" if path.is_dir() else place] = checkpoint_file(path).read_bytes()
    if run.config.starts is not None:
        inputs[_place_of(run.config.starts)] = Path(run.config.starts).read_bytes()
    return functools.partial(_train_remotely, run.config, places, inputs, _read(run.path), run.generation)


def write_remote_run(files: Files, run: RunFolder) -> None:
    """Write the `files` that a remote job returned to the folder `run`, with this machine's config."""
    if files:
        _write({**files, CONFIG: as_yaml(run.config)}, run.path)


def _train(config: TrainConfig, run: Path, generation: str) -> Outcome:
    try:
        train_in(RunFolder(run, config, True, generation))
    except FloatingPointError:  # A finding about these settings, and no reason to stop the others.
        return Outcome(True, {})
    return Outcome(False, {})


def _train_remotely(
    config: TrainConfig, places: dict[str, str], inputs: Files, begun: Files, generation: str
) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="cabriola-") as scratch:
        root, run, agents = Path(scratch, "inputs"), Path(scratch, "run"), config.agents
        _write(inputs, root)
        _write(begun, run)
        moved = config.with_agents(
            lambda key, spec: agents[spec].at(root / places[spec]) if spec in places else agents[spec]
        )
        if config.starts is not None:
            moved = moved.model_copy(update={"starts": str(root / _place_of(config.starts))})
        return Outcome(_train(moved, run, generation).diverged, _read(run))


def _place_of(starts: str) -> str:
    return f"starts/{Path(starts).name}"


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
