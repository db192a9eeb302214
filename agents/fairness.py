"""What an agent is shown: the game, with the cards that its seat cannot see dealt afresh.

A user's agent may look ahead with `child`, and would cheat without meaning to. Our own agents read only what
their seat sees, so they get the game itself, which is faster.
"""

import functools
from collections.abc import Iterable

from cabriola.agents.base import Agent
from cabriola.agents.scripted import ScriptedAgent
from cabriola.agents.wrapping import with_wrapped
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.jit import Array
from cabriola.envs.redealt_batch import RedealtBatch

_REMEMBERED_DEAL = 0
"""The seed of every state that `remember` gets. A memory then follows from the history, so copies agree."""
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
    for part in with_wrapped(agent):
        part.reserve_memories(batch)
    return RedealtBatch(batch, games, functools.partial(redealt_for, agent))


def redealt_for(agent: Agent, state: State, seed: int) -> State:
    """A copy of `state` with the cards that the mover cannot see dealt afresh, whatever the agent is."""
    guess = _redealt(state, seed)
    for part in with_wrapped(agent):
        if not _is_our_code(type(part).remember) and part.game in (None, state.game):
            part.carry_memory(state, guess, _redealt)
    return guess


def seeing_hidden_cards(game: Game, names: Iterable[str], agents: Iterable[Agent]) -> list[str]:
    """The names of the agents that get the true cards: those that ask, or all users' if none can be dealt."""
    return [
        str(name)
        for name, agent in zip(names, agents, strict=True)
        if agent.sees_hidden_cards or not (_is_ours(agent) or _needs_redealing(agent, game))
    ]


def _redealt(state: State, seed: int = _REMEMBERED_DEAL) -> State:
    return state.resample_from_infostate(state.current_player(), lambda: seed % 2**53 / 2**53)


def _needs_redealing(agent: Agent, game: Game) -> bool:
    return not (_is_ours(agent) or agent.sees_hidden_cards or game.rules.redeal is None)


def _is_ours(agent: Agent) -> bool:
    """A user's subclass of one of our classes is not, nor an object with a method or a script of theirs."""
    if isinstance(agent, ScriptedAgent) and not _is_our_code(agent.rater):
        return False
    return _is_our_code(type(agent)) and vars(agent).keys().isdisjoint(_WAYS_TO_ACT)


def _is_our_code(code: object) -> bool:
    return code.__module__.startswith("cabriola.")
