"""Users' networks by name. A checkpoint stores the name, never code or an import path."""

from collections.abc import Callable
from typing import Any

BUILT_IN_NETWORKS = ("move_scorer", "mlp")
USER_NETWORKS: dict[str, Callable[..., Any]] = {}


def register_network(name: str, factory: Callable[..., Any]) -> None:
    """Let configs and checkpoints name a network of your own.

    `factory(game, **options)` returns a `torch.nn.Module` that maps a batch of observations to
    `(logits, values)`, of the shapes (batch, actions) and (batch,). Masking is done for you.
    """
    if not isinstance(name, str) or not name or not callable(factory):
        raise ValueError("register_network takes a name and a function or class that builds the network")
    if name in BUILT_IN_NETWORKS:
        raise ValueError(f"{name!r} is a built-in network; choose another name")
    USER_NETWORKS[name] = factory
