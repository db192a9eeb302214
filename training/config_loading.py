"""From a file, a recipe's name or a mapping to a checked and fully resolved config."""

import copy
import os
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError
from ruamel.yaml import YAML

from cabriola.agents.loading import is_agent_name
from cabriola.envs.checks import unknown
from cabriola.training.config import POOL, SELF, TrainConfig

ConfigSource: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any]"


def recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(resources.files("cabriola.configs"))).glob("*.yaml"))}


def parse_setting(setting: str) -> tuple[str, Any]:
    """The key and value of a command line's `KEY=VALUE`."""
    key, equals, text = setting.partition("=")
    if not equals:
        raise ValueError(f"a setting is KEY=VALUE, not {setting!r}")
    return key.strip(), YAML(typ="safe").load(text)


def load_config(source: ConfigSource, overrides: Mapping[str, Any] | None = None) -> tuple[TrainConfig, str]:
    """The config, and a name for its run."""
    if isinstance(source, Mapping):
        values, base, name = copy.deepcopy(dict(source)), Path.cwd(), None
    else:
        path = Path(source).expanduser()
        if not path.is_file():
            if str(source) not in recipes():
                raise unknown("config file or recipe", str(source), recipes())
            path = recipes()[str(source)]
        values, base, name = YAML(typ="safe").load(path), path.parent, path.stem
    for dotted, value in (overrides or {}).items():
        *sections, key = dotted.split(".")
        target = values
        for section in sections:
            target = target.setdefault(section, {})
        target[key] = value
    try:
        config = _resolved(TrainConfig.model_validate(values), base)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{name or 'config'}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    return config, name or config.game


def _resolved(config: TrainConfig, base: Path) -> TrainConfig:
    """The config with nothing left to defaults that depend on the game, and with absolute paths."""
    game = config.load_game()

    def located(spec: str) -> str:
        return (
            spec
            if spec in (SELF, POOL) or is_agent_name(spec, game)
            else str((base / Path(spec).expanduser()).resolve())
        )

    if not sum(config.opponents.values()):
        raise ValueError("opponents: at least one weight must be above 0")
    values = config.model_dump()
    values["game"], values["options"] = game.name, game.get_parameters()
    values["players"] = values["options"].pop("players")
    values["opponents"] = {located(spec): weight for spec, weight in config.opponents.items()}
    values["init_from"] = config.init_from and located(config.init_from)
    yardsticks = config.evaluation.opponents
    if yardsticks is None:
        yardsticks = [name for name in ("random", "greedy") if is_agent_name(name, game)]
    values["evaluation"]["opponents"] = [located(spec) for spec in yardsticks]
    if game.move_features is None and "name" not in config.network.model_fields_set:
        values["network"]["name"] = "mlp"
    return TrainConfig.model_validate(values)
