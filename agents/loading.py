"""Loading agents, and the game in which they meet."""

import os
from collections.abc import Iterable
from typing import Any

from cabriola.agents import shipped
from cabriola.agents.base import Agent
from cabriola.agents.networks.locations import checkpoint_file
from cabriola.agents.refs import AgentRef, AgentSpec
from cabriola.agents.trained_rules import TrainedRules, agreed_options, trained_rules
from cabriola.envs import Game
from cabriola.envs.registry import as_game


def load_agent(spec: AgentSpec, game: Game | str, seed: int | None = 0) -> Agent:
    """Return the agent that `spec` stands for in `game`, with its randomness started from `seed`.

    `spec` is a built-in or registered name, a checkpoint file or a run's folder. A checkpoint takes a
    temperature, as in `runs/a:temperature=0`. An `Agent` is returned as it is, so whatever takes a spec
    also takes your own agent. A `game` that is only a name gets a checkpoint's own options.
    """
    ref = AgentRef.parse(spec, as_game(game))
    return ref.load(game_for(game, [ref]), seed)


def game_for(game: Game | str, agents: Iterable[AgentSpec], /, **stated: Any) -> Game:
    """The game in which `agents` meet, with the `stated` options.

    A `Game` keeps its other options. A name gets those that the user's checkpoints and `Agent` objects agree
    on, and is refused if they disagree. Shipped and scripted agents fit any.
    """
    if isinstance(game, Game):
        return as_game(game, **stated)
    default = as_game(game)
    refs = (AgentRef.parse(spec, default) for spec in agents)
    rules = [own for ref in refs if (own := _rules_of(ref, default)) is not None]
    return as_game(default, **agreed_options(default, rules, stated))


def _rules_of(ref: AgentRef, game: Game) -> TrainedRules | None:
    """`None` also for an agent of another game, or a missing file, which loading it reports."""
    if ref.agent is not None and isinstance(ref.agent.game, Game) and ref.agent.game.name == game.name:
        return TrainedRules(str(ref), [ref.agent.game.get_parameters()])
    if ref.source is None or ref.source.is_relative_to(shipped.FOLDER):
        return None
    file = checkpoint_file(ref.source)
    return trained_rules(str(ref), file, game) if os.path.isfile(file) else None  # noqa: PTH113 - never raises
