"""Agents inside agents. What a user's agent holds in its attributes is seeded and remembered with it."""

import numpy as np

from cabriola.agents.base import Agent
from cabriola.envs.rng import spread_seed

_WRAPPED_SEEDS = 7


def with_wrapped(agent: Agent) -> list[Agent]:
    """`agent`, and then the agents that its attributes hold, alone or in a list or dict, at any depth."""
    agents = [agent]
    for outer in agents:  # The list grows as it is read.
        for value in list(vars(outer).values()):  # Another thread's match may be adding to them.
            agents += [inner for inner in _agents_in(value) if all(inner is not known for known in agents)]
    return agents


def reseed_with_wrapped(agent: Agent, seed: int | None) -> None:
    """Reseed the agents that `agent` wraps, and then itself, so that its own `reseed` has the last word."""
    for index, inner in enumerate(reversed(with_wrapped(agent)[1:])):
        if isinstance(inner.rng, np.random.Generator):  # Another kind of generator is the user's to seed.
            inner.reseed(int(spread_seed(seed, 1, _WRAPPED_SEEDS, index)[0]))
    agent.reseed(seed)


def _agents_in(value: object) -> list[Agent]:
    """A collection is judged by its first item, since a table of values or a log may be long."""
    items = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else [value]
    )
    if not isinstance(next(iter(items), None), Agent):
        return []
    return list({id(item): item for item in items if isinstance(item, Agent)}.values())
