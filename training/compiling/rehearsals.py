"""Rehearsals: pieces of work too small to take time, which call the same kernels as the real work.

They stand in for a list of the kernels and their arguments' types, which would go stale.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from cabriola.agents import Agent
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.compiled import CompiledNetwork, weight_shapes
from cabriola.agents.networks.registry import call_factory
from cabriola.agents.scripted import ScriptedAgent
from cabriola.agents.search import GuidedSearchAgent, IsmctsAgent
from cabriola.envs import BatchEnv, Game
from cabriola.envs.jit import unchecked
from cabriola.envs.moves import features_of, list_moves, position_features

Rehearsal: TypeAlias = Callable[[], object]


def for_match(game: Game, agents: Iterable[Agent]) -> list[Rehearsal]:
    """What a batch of games between these agents needs. Move features come last: they take longest."""
    return [partial(step_batch, game), *for_agents(game, agents)]


def for_agents(game: Game, agents: Iterable[Agent]) -> list[Rehearsal]:
    """What the built-in ones among `agents` need."""
    layers, players, features = [], [], []
    for agent in agents:
        player = agent.guide if type(agent) is GuidedSearchAgent else agent
        if type(agent) is ScriptedAgent:
            players.append(partial(play_script, game, agent.script))
        elif type(agent) is IsmctsAgent:
            players.append(partial(search, game, None))
        elif type(player) is NetworkAgent and type(model := player.model) is CompiledNetwork:
            layers.append(partial(run_layers, model.game, model.spec))
            if player is not agent:
                players.append(partial(search, model.game, model.spec))
            if model.feature_set is not None:
                features.append(partial(describe_moves, model.game, model.feature_set))
    return [*players, *layers, *features]


def step_batch(game: Game) -> None:
    """Deal and step a batch, and compile what gives a game's returns."""
    batch = BatchEnv(game, 1)
    batch.step(batch.reset().action_mask.argmax(axis=1))
    unchecked(game.engine.returns, game.undealt, np.zeros(1))


def play_script(game: Game, script: str) -> None:
    """Ask a scripted agent for a move."""
    _ask(ScriptedAgent(game, script), game)


def describe_moves(game: Game, feature_set: str) -> None:
    """Work out a set of move features, for no positions."""
    position_features(game, np.zeros((0, game.observation_layout.size), np.float32), feature_set)


def run_layers(game: Game, spec: Mapping[str, Any]) -> None:
    """Sample a move from a built-in network. Its inputs are zeros, which takes no kernel of the game."""
    network = blank_network(game, spec)
    moves = list_moves(
        game, np.zeros((1, game.observation_layout.size)), np.eye(1, game.num_distinct_actions())
    )
    if network.feature_set is not None:
        sizes = features_of(game, network.feature_set)
        position, features = (
            np.zeros((1, size), np.float32) for size in (sizes.position_size, sizes.move_size)
        )
        moves = moves._replace(position=position, features=features)
    moves.sample(np.exp(network.infer(moves)[0]), np.zeros(1))


def search(game: Game, spec: Mapping[str, Any] | None) -> None:
    """Search for a move, guided by the built-in network of `spec`, or by the game's heuristics for `None`."""
    if spec is None:
        _ask(IsmctsAgent(game, simulations=1), game)
    else:
        _ask(GuidedSearchAgent(NetworkAgent(game, blank_network(game, spec)), simulations=1), game)


def blank_network(game: Game, spec: Mapping[str, Any]) -> CompiledNetwork:
    """A built-in network whose weights are zeros."""
    shapes = weight_shapes(call_factory(game, spec))
    return CompiledNetwork(game, spec, {name: np.zeros(shape) for name, shape in shapes.items()}, "score")


def _ask(agent: Agent, game: Game) -> None:
    batch = BatchEnv(game, 1)
    batch.reset()
    agent.act_batch(batch)
