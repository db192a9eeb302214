"""The checkpoint files that a config names."""

import hashlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cabriola.agents.loading import is_agent_name
from cabriola.agents.networks.locations import checkpoint_file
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

    def fingerprint(key: str, spec: str, text: str) -> str:
        path = checkpoint_file(Path(text))
        with path.open("rb") as file:
            return f"{path.name}#{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"

    return with_paths(config, config.load_game(), fingerprint).model_dump()
