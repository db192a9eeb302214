"""Agents by name or path."""

import copy
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias, cast

from cabriola.agents.base import Agent
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.checkpoint import load_checkpoint
from cabriola.agents.networks.compiled import CompiledNetwork
from cabriola.agents.networks.locations import checkpoint_file
from cabriola.agents.registry import RESERVED_NAMES, USER_AGENTS, named_objects
from cabriola.agents.scripted import ScriptedAgent
from cabriola.agents.shipped import GENERATIONS, PPO, SHIPPED_NAMES, meaning_of_ppo, shipped_checkpoint
from cabriola.agents.specs import (
    SETTINGS,
    path_exists,
    read_temperature,
    search_budget,
    split_spec,
    split_temperature,
)
from cabriola.agents.trained_rules import TrainedRules, agreed_options, trained_rules
from cabriola.envs import Game
from cabriola.envs.checks import brief, unknown
from cabriola.envs.registry import as_game

AgentSpec: TypeAlias = "str | os.PathLike[str] | Agent"


def load_agent(spec: AgentSpec, game: Game | str, seed: int | None = 0) -> Agent:
    """Return the agent that `spec` stands for in `game`, with its randomness started from `seed`.

    `spec` is a built-in or registered name, a checkpoint file or a run's folder. A checkpoint takes a
    temperature, as in `runs/a:temperature=0`. An `Agent` is returned as it is, so whatever takes a spec
    also takes your own agent. A `game` that is only a name gets a checkpoint's own options.
    """
    game = game_for(game, [spec])
    if isinstance(spec, str):
        spec = named_objects().get(spec, spec)
    if isinstance(spec, Agent):
        spec.check_game(game)
        return _as_ppo_was(spec)
    if not isinstance(spec, str | os.PathLike):
        raise ValueError(f"an agent is a name, a path or an instance of Agent, not {brief(spec)}")
    agent = _load(spec, game, seed)
    object.__setattr__(agent, "name", os.fspath(spec))  # It may be frozen.
    return agent


def game_for(game: Game | str, specs: Iterable[object], /, **stated: Any) -> Game:
    """The game in which the agents `specs` meet, with the `stated` options.

    A `Game` keeps its other options. A name gets those that the user's checkpoints and `Agent` objects agree
    on, and is refused if they disagree. Shipped and scripted agents fit any.
    """
    if isinstance(game, Game):
        return as_game(game, **stated)
    default = as_game(game)
    rules = [own for spec in specs if (own := _rules_of(spec, default)) is not None]
    return as_game(default, **agreed_options(default, rules, stated))


def agent_names(game: Game) -> list[str]:
    """The names that `load_agent` knows for `game`: the built-in ones, and then the user's."""
    others = [PPO] if game.foresight is None else ["ismcts", PPO, "search"]
    generations = [name for name in GENERATIONS if shipped_checkpoint(name, game).is_file()]
    return list(
        dict.fromkeys(["random", *game.scripted, *others, *generations, *USER_AGENTS, *named_objects()])
    )


def is_agent_name(spec: str, game: Game, folder: Path = Path()) -> bool:
    """Whether `spec` names an agent of `game`, as opposed to a path that starts from `folder`."""
    name = split_spec(split_temperature(spec, folder)[0])[0]
    return name in agent_names(game) and not (_is_later_name(name, game) and path_exists(name, folder))


def unknown_agent(spec: str, names: Iterable[str]) -> ValueError:
    """The error for a `spec` that is neither among `names` nor a checkpoint."""
    return ValueError(
        f"{unknown('agent', spec, names)}, or a checkpoint's path. "
        "For your own, use --import FILE or register_agent"
    )


def _rules_of(spec: object, game: Game) -> TrainedRules | None:
    """`None` also for a `spec` that is wrong, which loading it reports."""
    if isinstance(spec, str):
        spec = named_objects().get(spec, spec)
    if isinstance(spec, Agent):
        if not isinstance(spec.game, Game) or spec.game.name != game.name:
            return None
        return TrainedRules(str(spec.name), [spec.game.get_parameters()])
    if not isinstance(spec, str | os.PathLike) or (path := _checkpoint_of(spec, game)) is None:
        return None
    is_shipped = path.resolve().parent == shipped_checkpoint(GENERATIONS[0], game).resolve().parent
    return None if is_shipped else trained_rules(os.fspath(spec), path, game)


def _checkpoint_of(spec: "str | os.PathLike[str]", game: Game) -> Path | None:
    """The file that `spec` plays or searches with, if it gives one by its path."""
    if isinstance(spec, str):
        spec = split_temperature(spec)[0]
        if is_agent_name(spec, game):
            guide = split_spec(spec)[1].get("checkpoint")
            return None if guide is None or is_agent_name(guide, game) else _checkpoint_of(guide, game)
    path = checkpoint_file(Path(os.path.expanduser(spec)))  # noqa: PTH111 - Path.expanduser raises for an unknown user
    return path if os.fspath(spec) and os.path.isfile(path) else None  # noqa: PTH113 - Path.is_file raises for a long name


def _is_later_name(name: str, game: Game) -> bool:
    """Whether Cabriola took this name after its first release, when it may have been a user's folder."""
    if name in RESERVED_NAMES or name in USER_AGENTS or name in named_objects():
        return False
    ours = (kind for kind in type(game).__mro__ if kind.__module__.startswith("cabriola."))
    return name not in game.scripted or any(name in getattr(kind, "scripted", ()) for kind in ours)


def _load(spec: "str | os.PathLike[str]", game: Game, seed: int | None) -> Agent:
    if isinstance(spec, str):
        checkpoint, suffix = split_temperature(spec)
        if suffix:
            return _load_tempered(checkpoint, read_temperature(suffix), game, seed)
        if is_agent_name(spec, game):
            return _load_named(*split_spec(spec), game, seed)
    path = Path(os.path.expanduser(spec))  # noqa: PTH111 - Path.expanduser raises for an unknown user
    if not os.fspath(spec) or not (os.path.exists(path) or path.suffix or len(path.parts) > 1):  # noqa: PTH110
        raise unknown_agent(os.fspath(spec), agent_names(game))
    return _load_checkpoint(checkpoint_file(path), game, seed)


def _load_named(name: str, settings: dict[str, str], game: Game, seed: int | None) -> Agent:
    if name in USER_AGENTS:
        agent = USER_AGENTS[name](game, seed)
        if not isinstance(agent, Agent):
            raise ValueError(f"the factory registered as {name!r} gave {brief(agent)}, not an Agent")
        agent.check_game(game)
        return agent
    if name in SHIPPED_NAMES:
        return _load_shipped(name, game, seed)
    return _load_search(name, settings, game, seed) if name in SETTINGS else ScriptedAgent(game, name, seed)


def _load_tempered(checkpoint: str, temperature: float, game: Game, seed: int | None) -> Agent:
    if split_temperature(checkpoint)[1]:
        raise ValueError(f"{brief(checkpoint)} has a temperature already")
    if _names_no_checkpoint(checkpoint, game):
        raise ValueError(f"only a checkpoint takes a temperature, not the agent {brief(checkpoint)}")
    agent = cast(NetworkAgent, _load(checkpoint, game, seed))
    agent.temperature = temperature
    return agent


def _load_search(name: str, settings: dict[str, str], game: Game, seed: int | None) -> Agent:
    from cabriola.agents.search.agents import GuidedSearchAgent, IsmctsAgent

    if name == "ismcts":
        return IsmctsAgent(game, *search_budget(settings, IsmctsAgent.default_simulations), seed)
    budget, checkpoint = (
        search_budget(settings, GuidedSearchAgent.default_simulations),
        settings.get("checkpoint", PPO),
    )
    if split_temperature(checkpoint)[1]:
        raise ValueError("the checkpoint that guides a search takes no temperature")
    if _names_no_checkpoint(checkpoint, game):
        raise ValueError(f"search needs a checkpoint to guide it, not the agent {brief(checkpoint)}")
    return GuidedSearchAgent(cast(NetworkAgent, _load(checkpoint, game, seed)), *budget, seed)


def _names_no_checkpoint(spec: str, game: Game) -> bool:
    is_shipped = spec in SHIPPED_NAMES and spec not in USER_AGENTS and spec not in named_objects()
    return is_agent_name(spec, game) and not is_shipped


def _as_ppo_was(agent: Agent) -> Agent:
    """Resumed work goes on with its own generation, even if it is handed an unchanged `ppo` as an object."""
    player = getattr(agent, "guide", agent)
    if not (isinstance(player, NetworkAgent) and player.is_ppo and isinstance(player.model, CompiledNetwork)):
        return agent
    if player.shipped_as not in GENERATIONS[GENERATIONS.index(meaning_of_ppo()) + 1 :]:
        return agent
    twin, earlier = copy.deepcopy(agent), _load_shipped(PPO, player.game, None)
    player = cast(NetworkAgent, getattr(twin, "guide", twin))
    player.model, player.shipped_as = earlier.model, earlier.shipped_as
    return twin


def _load_shipped(name: str, game: Game, seed: int | None) -> NetworkAgent:
    generation = meaning_of_ppo() if name == PPO else name
    path = shipped_checkpoint(generation, game)
    remedy = "To train one, put the game and its options in a config and run `cabriola train CONFIG`"
    if not path.is_file():
        raise ValueError(f"no shipped checkpoint fits {game!r}. {remedy}")
    try:
        agent = _load_checkpoint(path, game, seed)
    except ValueError as error:
        raise ValueError(f"no shipped checkpoint fits {game!r} ({error}). {remedy}") from None
    agent.shipped_as, agent.is_ppo = generation, name == PPO
    return agent


def _load_checkpoint(path: Path, game: Game, seed: int | None) -> NetworkAgent:
    if not path.is_file():
        raise ValueError(f"there is no checkpoint at {path}")
    return NetworkAgent(game, load_checkpoint(path, game), seed)
