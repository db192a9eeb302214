"""The defaults that depend on the game, on `init_from`, or on the run that a config carries on."""

import contextlib
import inspect
from collections.abc import Mapping
from typing import Any

from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.registry import READS, network_factory
from cabriola.agents.refs import AgentRef
from cabriola.agents.shipped import NEWEST
from cabriola.envs import Game
from cabriola.envs.checks import brief
from cabriola.envs.kernels import FIRST_FEATURES
from cabriola.training.config.best_method import FOLLOW_THE_BUDGET, best_defaults, default_network
from cabriola.training.config.errors import BadKeyError, naming_the_key, validated
from cabriola.training.config.files import plain
from cabriola.training.config.model import TrainConfig


def game_defaults(config: TrainConfig, stated: Mapping[str, Any], game: Game) -> dict[str, Any]:
    """By dotted key, the values that `game` gives to the keys that are not among those `stated`."""
    defaults: dict[str, Any] = {
        "reward": "outcome" if game.pays_own_returns else "score",
        "network.name": default_network(game),
    }
    if config.version > 1:
        defaults |= best_defaults(config, stated, game)
    if "evaluation.opponents" not in stated.keys() | defaults.keys():
        defaults["evaluation.opponents"] = list(dict.fromkeys([*_weak_agents(game), _strongest_agent(game)]))
        defaults["evaluation.best_by"] = "last"
    return {key: value for key, value in defaults.items() if key not in stated}


def for_new_run(config: TrainConfig) -> TrainConfig:
    """`config` with every key settled. The network is that of `init_from`, and another is refused."""
    values = config.filled_in()
    if config.init_from is not None:
        with naming_the_key("init_from"):
            values["network"] = spec = first_agent(config).model.spec
        if not _allows_network(config, spec):
            raise BadKeyError(
                "network",
                f"init_from has the network {brief(spec)}, not {brief(config.network.model_dump())}. "
                "Leave `network` out, or set it to null, to train that one",
            )
    return with_values(config, values)


def for_resumed_run(config: TrainConfig, stored: TrainConfig) -> TrainConfig:
    """`config` with every key settled. An unstated key keeps the default that the `stored` run began with."""
    values = with_sizes_of(stored, with_defaults_of(stored, config)).filled_in()
    if config.init_from is not None and _allows_network(config, stored.network.model_dump()):
        values["network"] = stored.network.model_dump()
    return with_values(config, values)


def with_defaults_of(stored: TrainConfig, config: TrainConfig) -> TrainConfig:
    """`config`, with the reward and evaluation that the `stored` run got by default where it states none."""
    values, evaluation = config.filled_in(), stored.evaluation
    if "reward" in config.unstated and (stored.version, stored.reward) == (1, "score"):
        values["reward"] = stored.reward
    if (network := stored.network.model_dump()) == values["network"] | {READS: FIRST_FEATURES}:
        values["network"] = network
    if "evaluation.opponents" in config.unstated:
        opponents = evaluation.opponents or []
        others = opponents[:-1] if evaluation.best_by == "last" else opponents
        if others == _weak_agents(config.load_game()):
            values["evaluation"]["opponents"] = opponents
            if "evaluation.best_by" in config.unstated:
                values["evaluation"]["best_by"] = evaluation.best_by
    return with_values(config, values).leaving_open(config.unstated)


def with_sizes_of(stored: TrainConfig, config: TrainConfig) -> TrainConfig:
    """`config`, with the defaults that the `stored` run got for its first budget."""
    values = config.filled_in()
    for key in (key.removeprefix("ppo.") for key in config.unstated & FOLLOW_THE_BUDGET):
        values["ppo"][key] = getattr(stored.ppo, key)
    return with_values(config, values).leaving_open(config.unstated - FOLLOW_THE_BUDGET)


def first_agent(config: TrainConfig) -> NetworkAgent:
    """The checkpoint that a run with `init_from` starts from."""
    game, ref = config.load_game(), config.agents[str(config.init_from)]
    start = ref.load(game)
    if not isinstance(start, NetworkAgent):
        raise ValueError(f"must be a checkpoint, not the agent {str(ref)!r}")
    if start.model.game != game:
        own = start.model.game.get_parameters()["observation"]
        raise ValueError(f"{ref} is for observation={own!r}; set options.observation to that")
    return start


def with_values(config: TrainConfig, values: dict[str, Any]) -> TrainConfig:
    """A config of `values`, with the agents of `config`. Any other comes from a default, and so is a name."""
    return validated(values).with_agents(lambda key, spec: config.agents.get(spec) or AgentRef(spec))


def _allows_network(config: TrainConfig, spec: Mapping[str, Any]) -> bool:
    """Whether all that `config` says of its network holds for the one that `spec` describes."""
    if "network" in config.unstated:
        return True
    if config.network.name != spec["name"]:
        return False
    parameters = inspect.signature(network_factory(spec["name"])).parameters
    actual = {key: parameter.default for key, parameter in parameters.items()} | dict(spec)
    return all(
        value == (plain(own) if isinstance(own := actual.get(key), tuple) else own)
        for key, value in config.network.model_dump().items()
    )


def _weak_agents(game: Game) -> list[str]:
    return ["random", "greedy"] if "greedy" in game.scripted else ["random"]


def _strongest_agent(game: Game) -> str:
    with contextlib.suppress(ValueError):  # No shipped checkpoint fits the game or its options.
        return AgentRef(NEWEST).load(game).name
    return next((name for name in ("expert", "greedy", *game.scripted) if name in game.scripted), "random")
