"""Agents by name or path."""

import os
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

from cabriola.agents.base import Agent
from cabriola.agents.networks.locations import checkpoint_file
from cabriola.agents.scripted import ScriptedAgent
from cabriola.agents.specs import SETTINGS, search_budget, split_spec
from cabriola.envs import Game
from cabriola.envs.checks import brief, require_extra, unknown
from cabriola.envs.registry import as_game

if TYPE_CHECKING:
    from cabriola.agents.networks.agent import NetworkAgent

AgentSpec: TypeAlias = "str | os.PathLike[str] | Agent"


def load_agent(spec: AgentSpec, game: Game | str, seed: int | None = 0) -> Agent:
    """An agent for a game, from a built-in name, a checkpoint file or a run's folder.

    An `Agent` is returned as it is, so whatever takes a spec also takes your own agent.
    """
    game = as_game(game)
    if isinstance(spec, Agent):
        spec.check_game(game)
        return spec
    if not isinstance(spec, str | os.PathLike):
        raise ValueError(f"an agent is a name, a path or an instance of Agent, not {brief(spec)}")
    agent = _load(spec, game, seed)
    agent.name = os.fspath(spec)
    return agent


def agent_names(game: Game) -> list[str]:
    if game.foresight is None:
        return ["random", *game.scripted, "ppo"]
    return ["random", *game.scripted, "ismcts", "ppo", "search"]


def is_agent_name(spec: str, game: Game) -> bool:
    """Whether a spec is a built-in agent, as opposed to a path."""
    return split_spec(spec)[0] in agent_names(game)


def _load(spec: "str | os.PathLike[str]", game: Game, seed: int | None) -> Agent:
    if spec == "ppo":
        return _load_shipped(game, seed)
    if isinstance(spec, str) and is_agent_name(spec, game):
        name, settings = split_spec(spec)
        return (
            _load_search(name, settings, game, seed) if name in SETTINGS else ScriptedAgent(game, name, seed)
        )
    path = Path(os.path.expanduser(spec))  # noqa: PTH111 - Path.expanduser raises for an unknown user
    if not os.fspath(spec) or not (os.path.exists(path) or path.suffix or len(path.parts) > 1):  # noqa: PTH110
        raise ValueError(f"{unknown('agent', os.fspath(spec), agent_names(game))}, or a checkpoint's path")
    return _load_checkpoint(checkpoint_file(path), game, seed)


def _load_search(name: str, settings: dict[str, str], game: Game, seed: int | None) -> Agent:
    from cabriola.agents.search.agents import GuidedSearchAgent, IsmctsAgent

    if name == "ismcts":
        return IsmctsAgent(game, *search_budget(settings, IsmctsAgent.default_simulations), seed)
    budget, checkpoint = (
        search_budget(settings, GuidedSearchAgent.default_simulations),
        settings.get("checkpoint", "ppo"),
    )
    if checkpoint != "ppo" and is_agent_name(checkpoint, game):
        raise ValueError(f"search needs a checkpoint to guide it, not the agent {brief(checkpoint)}")
    return GuidedSearchAgent(cast("NetworkAgent", _load(checkpoint, game, seed)), *budget, seed)


def _load_shipped(game: Game, seed: int | None) -> Agent:
    path = (
        Path(str(resources.files("cabriola.checkpoints"))) / f"{game.name}-{game.num_players()}p.safetensors"
    )
    remedy = "To train one, put the game and its options in a config and run `cabriola train CONFIG`"
    if not path.is_file():
        raise ValueError(f"no shipped checkpoint fits {game!r}. {remedy}")
    try:
        return _load_checkpoint(path, game, seed)
    except ValueError as error:
        raise ValueError(f"no shipped checkpoint fits {game!r} ({error}). {remedy}") from None


def _load_checkpoint(path: Path, game: Game, seed: int | None) -> Agent:
    if not path.is_file():
        raise ValueError(f"there is no checkpoint at {path}")
    require_extra("train", "torch", "safetensors")
    from cabriola.agents.networks.agent import NetworkAgent
    from cabriola.agents.networks.checkpoint import load_checkpoint

    return NetworkAgent(game, load_checkpoint(path, game), seed)
