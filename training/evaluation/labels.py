"""The names that a user gives to the agents of a match or a tournament."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from cabriola.agents.loading import AgentSpec
from cabriola.envs.checks import brief

MAX_LABEL_LENGTH = 200


class Labelled(NamedTuple):
    label: str | None
    """`None` leaves the agent its own name."""
    spec: AgentSpec


Agents: TypeAlias = "Sequence[AgentSpec | Labelled] | Mapping[str, AgentSpec]"


def with_labels(agents: Agents) -> list[Labelled]:
    """Each of `agents`, which is a list of agents or a mapping of label to agent, with its checked label."""
    if isinstance(agents, Mapping):
        listed = [Labelled(label, spec) for label, spec in agents.items()]
    elif isinstance(agents, Sequence) and not isinstance(agents, str):
        listed = [each if isinstance(each, Labelled) else Labelled(None, each) for each in agents]
    else:
        raise ValueError("agents must be a list of names, paths or Agent objects, or a dict of them by label")
    for label, _ in listed:
        if label is not None and not (isinstance(label, str) and 0 < len(label) <= MAX_LABEL_LENGTH):
            raise ValueError(f"a label is text of 1 to {MAX_LABEL_LENGTH} characters, not {brief(label)}")
    return listed


def label_in_order(specs: Sequence[str], labels: Sequence[str]) -> list[Labelled]:
    """Give the first of `labels` to the first of `specs`, and so on. An empty label skips an agent."""
    if len(labels) > len(specs):
        raise ValueError(f"there are {len(labels):,} labels for {len(specs):,} agents")
    padded = [*labels, *[""] * (len(specs) - len(labels))]
    return [Labelled(label or None, spec) for label, spec in zip(padded, specs, strict=True)]


def shown_names(labels: Iterable[str | None], own_names: Iterable[str]) -> list[str]:
    """Each agent's label, or its own name if it has none. A label that stands for two agents is refused."""
    labels = list(labels)
    names = [label or own for label, own in zip(labels, own_names, strict=True)]
    for label in labels:
        if label is not None and names.count(label) > 1:
            raise ValueError(f"two agents are called {brief(label)}; give each a label of its own")
    return names
