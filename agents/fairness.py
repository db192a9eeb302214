"""What an agent is shown: the game, with the cards that its seat cannot see dealt afresh.

A user's agent may look ahead with `child`, and would cheat without meaning to. Our own agents read only what
their seat sees, so they get the game itself, which is faster.
"""

import functools
from collections.abc import Iterable

from cabriola.agents.base import Agent
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.jit import Array
from cabriola.envs.redealt_batch import RedealtBatch

_OUR_MODULES = "cabriola."
_WAYS_TO_ACT = ("act", "act_batch", "action_probabilities")


def shown_state(agent: Agent, state: State, seed: int) -> State:
    """A state of its own for `agent`, which is to move in `state`.

    Give one `seed` throughout a game. The cards then seldom change, and what is cached by history is found.
    """
    return redealt_for(agent, state, seed) if _needs_redealing(agent, state.game) else state.clone()


def shown_batch(agent: Agent, batch: BatchEnv, games: Array) -> BatchEnv:
    """The batch for `agent`, which is to move in `games`."""
    if not _needs_redealing(agent, batch.game):
        return batch
    agent.reserve_memories(batch)
    return RedealtBatch(batch, games, functools.partial(redealt_for, agent))


def redealt_for(agent: Agent, state: State, seed: int) -> State:
    """A copy of `state` with the cards that the mover cannot see dealt afresh, whatever the agent is."""

    def redeal(true: State) -> State:
        return true.resample_from_infostate(true.current_player(), lambda: seed % 2**53 / 2**53)

    guess = redeal(state)
    if not type(agent).remember.__module__.startswith(_OUR_MODULES):
        agent.carry_memory(state, guess, redeal)
    return guess


def seeing_hidden_cards(game: Game, names: Iterable[str], agents: Iterable[Agent]) -> list[str]:
    """The names of the agents that get the true cards: those that ask, or all users' if none can be dealt."""
    return [
        str(name)
        for name, agent in zip(names, agents, strict=True)
        if agent.sees_hidden_cards or not (_is_ours(agent) or _needs_redealing(agent, game))
    ]


def _needs_redealing(agent: Agent, game: Game) -> bool:
    return not (_is_ours(agent) or agent.sees_hidden_cards or game.rules.redeal is None)


def _is_ours(agent: Agent) -> bool:
    """A user's subclass of one of our classes is not, nor is an object that was given a method."""
    return type(agent).__module__.startswith(_OUR_MODULES) and vars(agent).keys().isdisjoint(_WAYS_TO_ACT)
