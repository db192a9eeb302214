"""The checkpoints that a config names."""

import contextlib
import hashlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cabriola.agents.loading import is_agent_name
from cabriola.agents.networks.locations import CONFIG, MANIFEST, checkpoint_file
from cabriola.agents.shipped import PPO
from cabriola.agents.specs import join_spec, path_exists, split_spec, split_temperature
from cabriola.envs import Game
from cabriola.training.config.model import POOL, SELF, TrainConfig


def with_paths(
    config: TrainConfig, game: Game, change: Callable[[str, str, str], str], folder: Path = Path()
) -> TrainConfig:
    """Return `config` with each checkpoint's path replaced by `change(key, spec, path)`.

    `key` is the config key, and `spec` the agent's spec, which is the path or holds it.
    `game` tells agents' names from paths, which may start from `folder` or the working directory.
    """

    def changed(key: str, spec: str) -> str:
        def path(text: str) -> str:
            stem, suffix = (text, "") if path_exists(text, folder) else split_temperature(text)
            is_name = is_agent_name(stem, game) and is_agent_name(stem, game, folder)
            return text if is_name else change(key, spec, stem) + suffix

        name, settings = split_spec(spec)
        if "checkpoint" in settings:
            return join_spec(name, {**settings, "checkpoint": path(settings["checkpoint"])})
        return spec if spec in (SELF, POOL) else path(spec)

    opponents: Counter[str] = Counter()
    for spec, weight in config.opponents.items():  # Two spellings of one file add up.
        opponents.update({changed("opponents", spec): weight})
    evaluated_against = [changed("evaluation.opponents", spec) for spec in config.evaluation.opponents or ()]
    return config.model_copy(
        update={
            "opponents": dict(opponents),
            "init_from": None if config.init_from is None else changed("init_from", config.init_from),
            "evaluation": config.evaluation.model_copy(update={"opponents": evaluated_against}),
        }
    )


def portable(config: TrainConfig) -> dict[str, Any]:
    """Return `config` as plain values that hold on any machine: each path becomes a name and a hash."""
    return with_paths(
        config, config.load_game(), lambda key, spec, text: _fingerprint(Path(text))
    ).filled_in()


def moved_checkpoint(text: str, config_file: Path) -> str | None:
    """Where the checkpoint is that a run's own `config_file` names as `text`, if both have been moved.

    It tries the ends of that path below each folder above the run, and takes only the content that the
    run began with.
    """
    old, manifest = Path(text), config_file.with_name(MANIFEST)
    if config_file.name != CONFIG or not manifest.is_file() or not old.is_absolute():
        return None
    stored = manifest.read_text(encoding="utf-8", errors="replace")
    ends = [Path(*old.parts[start:]) for start in range(1, len(old.parts))]
    for place in (old, *(folder / end for end in ends for folder in config_file.resolve().parents)):
        with contextlib.suppress(OSError):
            if checkpoint_file(place).is_file() and f"#{_digest(checkpoint_file(place))}" in stored:
                return str(place)
    return None


def with_generation(values: dict[str, Any], generation: str) -> dict[str, Any]:
    """A config's plain `values`, with `generation` wherever an agent is `ppo` or searches with it."""
    opponents: Counter[str] = Counter()
    for spec, weight in values["opponents"].items():
        opponents.update({pinned(spec, generation): weight})
    evaluated_against = [pinned(spec, generation) for spec in values["evaluation"]["opponents"]]
    return values | {
        "opponents": dict(opponents),
        "init_from": values["init_from"] and pinned(values["init_from"], generation),
        "evaluation": values["evaluation"] | {"opponents": evaluated_against},
    }


def pinned(spec: str, generation: str) -> str:
    """An agent's `spec`, with `generation` in place of a `ppo` that it names or implies."""
    name, colon, rest = spec.partition(":")
    if name == "search" and (settings := split_spec(spec)[1]).get("checkpoint", PPO) == PPO:
        return join_spec(name, {**settings, "checkpoint": generation})
    return generation + colon + rest if name == PPO else spec


def _fingerprint(path: Path) -> str:
    file = checkpoint_file(path)
    return f"{file.name}#{_digest(file)}"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
