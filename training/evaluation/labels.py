"""The agents that a user lists for a match or a tournament, and the names that results give them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from cabriola.agents.refs import AgentRef, AgentSpec
from cabriola.envs import Game
from cabriola.envs.checks import brief
from cabriola.envs.registry import as_game

MAX_LABEL_LENGTH = 200

Agents: TypeAlias = "Sequence[AgentSpec] | Mapping[str, AgentSpec]"


def parse_agents(agents: Agents, game: Game | str, labels: Sequence[str] = ()) -> list[AgentRef]:
    """Each of `agents`, which is a list or a mapping by label, as a ref with its checked label.

    The first of `labels` goes to the first agent of a list, and so on. An empty one skips an agent.
    """
    if isinstance(agents, str) or not isinstance(agents, Mapping | Sequence):
        raise ValueError("agents must be a list of names, paths or Agent objects, or a dict of them by label")
    if len(labels) > len(agents):
        raise ValueError(f"there are {len(labels):,} labels for {len(agents):,} agents")
    if isinstance(agents, Mapping):
        specs, given = list(agents.values()), dict(enumerate(agents))
    else:
        specs, given = list(agents), {index: label for index, label in enumerate(labels) if label}
    for label in given.values():
        check_label(label)
    refs = (AgentRef.parse(spec, as_game(game)) for spec in specs)
    return [ref.called(given.get(index, ref.label)) for index, ref in enumerate(refs)]


def check_label(label: object) -> None:
    """Refuse all but `None` and a short text."""
    if label is not None and not (isinstance(label, str) and 0 < len(label) <= MAX_LABEL_LENGTH):
        raise ValueError(f"a label is text of 1 to {MAX_LABEL_LENGTH} characters, not {brief(label)}")


def shown_names(labels: Iterable[str | None], own_names: Iterable[str], kind: str = "agents") -> list[str]:
    """Each one's label, or its own name if it has none. A label that stands for two is refused."""
    labels = list(labels)
    names = [label or own for label, own in zip(labels, own_names, strict=True)]
    for label in labels:
        if label is not None and names.count(label) > 1:
            raise ValueError(f"two {kind} are called {brief(label)}; give each a label of its own")
    return names
