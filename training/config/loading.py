"""From a file, a recipe's name or a mapping to a checked and fully resolved config."""

import contextlib
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any, TypeAlias

from cabriola.agents.networks.registry import BUILT_IN_NETWORKS, network_factory
from cabriola.agents.refs import AgentRef, UnknownAgentError
from cabriola.agents.shipped import with_subfolder
from cabriola.envs import Game
from cabriola.envs.checks import brief, unknown
from cabriola.envs.registry import game_class
from cabriola.storage.folders import as_path
from cabriola.training.config.agent_objects import replace_objects
from cabriola.training.config.best_method import FOLLOW_THE_BUDGET, dotted, tuned_defaults
from cabriola.training.config.defaults import game_defaults, with_values
from cabriola.training.config.errors import BadKeyError, naming_the_key, validated
from cabriola.training.config.files import parse_value, plain, read_settings
from cabriola.training.config.learners import user_learner
from cabriola.training.config.model import (
    POOL,
    SAFE_LEAD,
    SECTIONS,
    SELF,
    START_SHARE,
    VERSION,
    TrainConfig,
    expand_short_form,
    options_in,
)
from cabriola.training.config.moved_runs import after_any_move
from cabriola.training.config.spelling import as_type_of

ConfigSource: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any]"

_MERGED = {*SECTIONS, "options"} - {"network", "learner"}  # One's options mean nothing to another.
_BUDGETS = ("total_steps", "minutes")


def recipes(pattern: str = "**/*.yaml") -> dict[str, Path]:
    """The shipped configs' files, by name: all of them, or those that match `pattern`."""
    files = Path(str(resources.files("cabriola.configs"))).glob(pattern)
    return dict(sorted((path.stem, path) for path in files))


def parse_setting(setting: str) -> tuple[str, Any]:
    """Split a command line's `KEY=VALUE` into its key and its parsed value."""
    key, equals, text = setting.partition("=")
    if not equals or not key.strip():
        raise ValueError(f"a setting is KEY=VALUE, not {brief(setting)}")
    with naming_the_key(key.strip()):
        return key.strip(), parse_value(text)


def load_config(
    source: ConfigSource, overrides: Mapping[str, Any] | None = None, version: int = VERSION
) -> tuple[TrainConfig, str]:
    """Read and check a config, and return it with a name for its run.

    `source` is a file, a recipe's name or a mapping, and `overrides` maps dotted keys to new values.
    Paths in a file start from its folder, and all others from the working directory. Where an agent
    goes, there may be an `Agent` or an `AgentRef`. `version` is for a config that states none.
    """
    (source, overrides), objects = replace_objects(source, overrides)
    path = None if isinstance(source, Mapping) else find_config(source)
    changes = dotted_overrides(overrides)
    values = read_settings(_as_in(changes.get("version", version), path)) if path else plain(source)
    values.pop("$schema", None)
    values.setdefault("version", version)
    ready_made = _is_ready_made(path, values)
    if changes.get("init_from") and ready_made:
        values.pop("network", None)
    if any(changes.get(key) is not None for key in _BUDGETS):
        values = {key: value for key, value in values.items() if key not in _BUDGETS}
    stated = set() if ready_made or values.get("reward") == "lead" else set(values)
    with naming_the_source(source, overrides):
        config, game = _overridden(values, changes)

        def find(key: str, spec: str) -> AgentRef:
            if spec in objects:
                return objects[spec]
            with naming_the_key(key):
                return _find_agent(spec, game, None if {key, f"{key}.{spec}"} & changes.keys() else path)

        config = _with_starts_found(config, None if "starts" in changes else path, changes)
        config = _with_defaults(config, game, find)
        _refuse_unused_safe_lead(config, stated, changes)
    return config, path.stem if path else config.game


@contextlib.contextmanager
def naming_the_source(source: ConfigSource, overrides: Mapping[str, Any] | None) -> Iterator[None]:
    """Prefix a `BadKeyError` in the block with the config's `source`, and say if `overrides` set the key."""
    try:
        yield
    except BadKeyError as error:
        label = "config" if isinstance(source, Mapping) else os.fspath(source)
        section = error.key.partition(".")[0]
        if any(
            key in (section, error.key) or key.startswith(f"{error.key}.")
            for key in dotted_overrides(replace_objects(overrides)[0][0])
        ):
            label += ", as overridden"
        raise ValueError(f"{label}: {error}") from None


def find_config(source: Any) -> Path:
    """The file that `source` names: a path, or a shipped recipe."""
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"a config is a file, a recipe's name or a mapping, not {brief(source)}")
    path = with_subfolder(Path(os.path.expanduser(source)))  # noqa: PTH111 - Path raises for an unknown user
    if path.exists() and not path.is_dir():
        return path
    if os.fspath(source) not in recipes():
        raise unknown("config file or recipe", os.fspath(source), recipes("*.yaml"))
    return recipes()[os.fspath(source)]


def _as_in(version: Any, path: Path) -> Path:
    """In version 1, a quick recipe had settings of its own."""
    is_first_quick = as_type_of(VERSION, version) == 1 and path in recipes("*-quick.yaml").values()
    return recipes()[f"{path.stem}-v0"] if is_first_quick else path


def _is_ready_made(path: Path | None, values: dict[str, Any]) -> bool:
    """Whether it is a recipe, or a config that Cabriola has filled in. Then the user has stated no key."""
    always_filled_in = TrainConfig.model_fields.keys() - {
        "reward",
        "network",
        "minutes",
        "starts",
        "start_share",
    }
    return path in recipes().values() or values.keys() >= always_filled_in


def _refuse_unused_safe_lead(config: TrainConfig, stated: set[str], changes: dict[str, Any]) -> None:
    """`stated` holds the keys that the user's file gives without `reward: lead`.

    The default value passes there, since a file may be cut down from a filled-in config.
    """
    if config.reward == "lead":
        return
    problem = f"has no effect with `reward: {config.reward}`; set `reward: lead`, or leave it out"
    if "safe_lead" in changes or ("safe_lead" in stated and config.safe_lead != SAFE_LEAD):
        raise BadKeyError("safe_lead", problem)
    if "variants" in {*stated, *changes} and any("safe_lead" in variant for variant in config.variants):
        raise BadKeyError("variants", f"safe_lead {problem}")


def _with_starts_found(config: TrainConfig, config_file: Path | None, changes: dict[str, Any]) -> TrainConfig:
    """`config` with the whole path of its `starts`, from the file's folder or else the working directory."""
    if config.starts is None:
        if config.start_share != START_SHARE and "starts" not in changes:
            raise BadKeyError(
                "start_share", "has no effect without `starts`; give that file, or leave it out"
            )
        return config
    path = ((config_file.parent if config_file else Path()) / as_path(config.starts)).absolute()
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a long name
        raise BadKeyError("starts", f"there is no file {path}")
    return config.model_copy(update={"starts": str(path)})


def dotted_overrides(overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    """Give `overrides` dotted keys: `{"ppo": {"gamma": 1}}` sets `ppo.gamma`, and no other key of `ppo`."""
    if not isinstance(overrides, Mapping | None):
        raise ValueError(f"overrides must map keys to values, not be {brief(overrides)}")
    changes = {}
    for key, value in plain(overrides or {}).items():
        if key in _MERGED and isinstance(value, dict):
            changes.update({f"{key}.{inner}": item for inner, item in value.items()})
        else:
            changes[key] = value
    return changes


def _overridden(values: dict[str, Any], changes: dict[str, Any]) -> tuple[TrainConfig, Game]:
    """A change to one opponent comes last, since the mix that it joins may be the game's."""
    weights = {key: value for key, value in changes.items() if key.startswith("opponents.")}
    for key, value in changes.items():
        if key not in weights:
            _assign(values, key, value)
    if weights and values.get("opponents") is None:
        config = validated({key: value for key, value in values.items() if key != "opponents"})
        tuned = tuned_defaults(_load_game(config)) if config.version > 1 else {}
        values["opponents"] = tuned.get("opponents", config.opponents)
    for key, value in weights.items():
        _assign(values, key, value)
    config = validated(values)
    return config, _load_game(config)


def _assign(values: dict[str, Any], dotted_key: str, value: Any) -> None:
    section, dot, key = dotted_key.partition(".")  # Later dots belong to the key, which may be a file's name.
    if not dot:
        values[section] = value
        return
    with naming_the_key(section):
        current = {} if values.get(section) is None else expand_short_form(section, values[section])
    if not isinstance(current, dict):
        raise BadKeyError(dotted_key, f"{section} holds {brief(current)}, not keys with values")
    values[section] = {**current, key: value}


def _load_game(config: TrainConfig) -> Game:
    with naming_the_key("game"):
        kind = game_class(config.game)
    given = {
        f"options.{key}": (key, as_type_of(kind.defaults.get(key), v)) for key, v in config.options.items()
    }
    if config.players is not None:
        if given.pop("options.players", ("", config.players))[1] != config.players:
            raise BadKeyError("options.players", "differs from `players`; keep one of the two")
        given["players"] = "players", config.players
    try:
        return kind(**dict(given.values()))
    except ValueError as error:
        for dotted_key, (key, value) in given.items():  # One option may have this fault by itself.
            try:
                kind(**{key: value})
            except ValueError as alone:
                if str(alone) == str(error):
                    raise BadKeyError(dotted_key, str(error)) from None
        raise BadKeyError("options", str(error)) from None


def _with_defaults(config: TrainConfig, game: Game, find: Callable[[str, str], AgentRef]) -> TrainConfig:
    """The config with its agents found, and nothing left to defaults that depend on the game."""
    stated = dotted(config.model_dump(exclude_unset=True))
    if config.evaluation.opponents is None:
        stated.pop("evaluation.opponents", None)
    with naming_the_key("learner.name"):
        learner = user_learner(config.learner.name)
    config = config.with_agents(find)
    values, defaults = config.filled_in(), game_defaults(config, stated, game)
    for key, value in defaults.items():
        _assign(values, key, value)
    values["game"], values["options"] = game.name, game.get_parameters()
    values["players"] = values["options"].pop("players")
    with naming_the_key("variants"):
        values["variants"] = [_checked_variant(changes, game) for changes in values["variants"]]
    with naming_the_key("network.name"):
        values["network"] = _as_option_types(network_factory(values["network"]["name"]), values["network"])
    if learner:
        values["learner"] = _as_option_types(learner.setup, values["learner"])
    left_open = defaults.keys() & {"reward", "evaluation.opponents", "evaluation.best_by", *FOLLOW_THE_BUDGET}
    if not any(key.startswith("network.") for key in stated):
        left_open.add("network")
    return with_values(config, values).leaving_open(left_open)


def _checked_variant(changes: dict[str, Any], game: Game) -> dict[str, Any]:
    """The changed options as the game spells them. One network must be able to read both games."""
    if fixed := changes.keys() & {"players", "observation", *game.encoding_options}:
        raise ValueError(f"a variant cannot change {min(fixed)}, on which the observation depends")
    options = game.get_parameters()
    options |= {key: as_type_of(options.get(key), value) for key, value in options_in(changes).items()}
    checked = type(game)(**options).get_parameters()
    if "safe_lead" in changes:
        checked["safe_lead"] = validated({"game": game.name, "safe_lead": changes["safe_lead"]}).safe_lead
    return {key: checked[key] for key in changes}


def _as_option_types(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """Read each option's spelling by the function's default for it. The function itself checks the values."""
    defaults = {key: option.default for key, option in inspect.signature(function).parameters.items()}
    if function in BUILT_IN_NETWORKS.values():
        defaults["memory"] = 1  # Its default depends on the game.
    return {key: as_type_of(defaults.get(key), value) for key, value in options.items()}


def _find_agent(spec: str, game: Game, config_file: Path | None) -> AgentRef:
    """The agent that `spec` means in a file, or for `None` in the working directory."""
    try:
        ref = AgentRef.parse(spec, game, config_file.parent if config_file else Path())
    except UnknownAgentError as error:
        mistake = UnknownAgentError(error.args[0], [SELF, POOL, *error.args[1]])
        raise ValueError(f"{mistake}. If it was an Agent object, give `train` that object again") from None
    if ref.source is None:
        return ref
    ref = ref.at(ref.source)
    ref = after_any_move(ref, config_file) if config_file else ref
    (ref.guide or ref).file()
    return ref
