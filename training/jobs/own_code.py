"""A user's imports and registrations, carried to the processes that run jobs."""

import functools
from typing import Any

import cloudpickle

from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.agents.registry import USER_AGENTS
from cabriola.envs.registry import game_class, game_names, register_game
from cabriola.training.config.learners import USER_LEARNERS
from cabriola.training.jobs.imports import current_imports

_GAME = "game"
_REGISTRIES: dict[str, dict[str, Any]] = {
    "network": USER_NETWORKS,
    "agent": USER_AGENTS,
    "learner": USER_LEARNERS,
}


def pack_own_code() -> bytes:
    """All that the user has imported and registered in this process, for `run_with_own_code`.

    Each registration is pickled by itself, so one that cannot travel stops only the jobs that need it.
    """
    games = {name: game_class(name) for name in game_names()}
    registered, left_behind = {}, {}
    for kind, registry in {_GAME: games, **_REGISTRIES}.items():
        for name, value in registry.items():
            try:
                registered[kind, name] = cloudpickle.dumps(value)
            except Exception as error:  # A user's object can refuse in any way it likes.
                left_behind[kind, name] = repr(error)
    return cloudpickle.dumps((current_imports(), registered, left_behind))


def run_with_own_code(own_code: bytes, job: bytes) -> Any:
    """Unpack `own_code` and run the pickled `job`. It comes as bytes, since it may need that code to load."""
    left_behind = _unpack(own_code)
    try:
        return cloudpickle.loads(job)()
    except ValueError as error:
        for (kind, name), reason in left_behind.items():
            if f"unknown {kind} {name!r}" in str(error):
                raise ValueError(f"the {kind} {name!r} cannot be sent to another process: {reason}") from None
        raise


@functools.lru_cache(maxsize=1)
def _unpack(own_code: bytes) -> dict[tuple[str, str], str]:
    imports, registered, left_behind = cloudpickle.loads(own_code)
    imports.repeat()
    for (kind, name), pickled in registered.items():
        try:
            if kind != _GAME:
                _REGISTRIES[kind][name] = cloudpickle.loads(pickled)
            elif name not in game_names():
                game = cloudpickle.loads(pickled)
                if name not in game_names():  # Loading it may import a module that registers it.
                    register_game(game)
        except Exception as error:  # Its module may be missing from this machine.
            left_behind[kind, name] = repr(error)
    return left_behind
