"""All that exists to open what earlier releases stored. Each function gives an old value today's form.

The old files are in tests/fixtures. Modules of the other packages appear here only as the names in them.
"""

import importlib
import json
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from cabriola.storage.atomic import write_atomically
from cabriola.storage.formats import json_text
from cabriola.storage.text import decode

# Pickles and Stable-Baselines3 zips

MOVED_MODULES = {
    "cabriola.envs.batch_kernels": "cabriola.envs.engine.batch",
    "cabriola.envs.picture": "cabriola.envs.drawing.picture",
    "cabriola.agents.gym_env": "cabriola.agents.gym.env",
    "cabriola.agents.gym_vector": "cabriola.agents.gym.vector",
    "cabriola.agents.learner": "cabriola.agents.gym.learner",
    "cabriola.agents.neural": "cabriola.agents.networks.agent",
    "cabriola.agents.sb3_agent": "cabriola.agents.sb3.agent",
    "cabriola.agents.sb3_env": "cabriola.agents.sb3.env",
    "cabriola.agents.sb3_policy": "cabriola.agents.sb3.policy",
}
_MOVED_CLASSES = {
    "cabriola.agents.networks.MoveScorer": f"{__name__}._FirstNetwork",
    "cabriola.agents.networks.DenseNetwork": f"{__name__}._FirstNetwork",
    "cabriola.agents.networks.Mlp": "torch.nn.Module",
    "cabriola.training.selfplay._NoBuffer": "sb3_contrib.common.maskable.buffers.MaskableRolloutBuffer",
}


class _Forwarder:
    """Imports a moved module under its old name, when that is first asked for."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED_MODULES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's default will do, since `exec_module` replaces it."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED_MODULES[module.__name__])


sys.meta_path.append(_Forwarder())


def moved_class(module: str, name: str) -> Any:
    """The class that was `name` in `module`, for that module's `__getattr__`."""
    if f"{module}.{name}" not in _MOVED_CLASSES:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    home, _, present_name = _MOVED_CLASSES[f"{module}.{name}"].rpartition(".")
    return getattr(importlib.import_module(home), present_name)


class _FirstNetwork:
    """A network of 0.1, which turns into one of today's classes as it loads. Its layers kept their names."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        modules = importlib.import_module("cabriola.agents.networks.modules")
        is_ours = state["spec"]["name"] in ("move_scorer", "mlp")
        if is_ours:
            architecture = modules.call_factory(state["game"], state["spec"])
            state = state | {"architecture": architecture, "feature_set": architecture.feature_set}
        self.__class__ = modules.BuiltInNetwork if is_ours else modules.UserNetwork
        self.__setstate__(state)


def pickled_agent(state: dict[str, Any]) -> dict[str, Any]:
    """0.1 called a network agent's model `network`."""
    return {"model" if name == "network" else name: value for name, value in state.items()}


def pickled_batch(saved: tuple[Any, ...]) -> tuple[Any, ...]:
    """0.1 kept a named tuple of all the buffers, and `copy` came with 0.3."""
    game, num_envs, reward, threads, kept, started, *copy = saved
    buffers = kept if isinstance(kept, dict) else kept._asdict()
    return game, num_envs, reward, threads, buffers, started, all(copy)


def complete_learner_batch(games: Any) -> None:
    """0.1 had one seat and one lineup for all of a learner's games."""
    if not hasattr(games, "_lineups"):
        agents, seat = games._opponents, games._checked("seat", vars(games).pop("_seat"))
        games._set_up(seat, agents if len(agents) > 1 else agents[0], agents)


def pickled_result(state: dict[str, Any]) -> dict[str, Any]:
    """These fields came with 0.2 and 0.3."""
    return {"shipped": {}, "saw_hidden_cards": []} | state


# Records, and the folders of long work

PPO_IN_RECORDS = "ppo-v1"
"""What `ppo` means in a record that does not say."""


def folder_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """A folder of 0.1 does not say what `ppo` meant."""
    return {"ppo": "ppo-v0"} | stored


def compared_settings(stored: dict[str, Any], wanted: Mapping[str, Any]) -> dict[str, Any]:
    """Before 0.3, an exploit search stored no `agent_details`, and endless steps beside its minutes."""
    return (
        {"agent_details": wanted.get("agent_details")}
        | stored
        | ({"steps": None} if stored.get("minutes") else {})
    )


def is_run_before_0_3(manifest: Mapping[str, Any]) -> bool:
    """Both of those releases call themselves 0.1.0."""
    packages = manifest.get("packages")
    return isinstance(packages, dict) and packages.get("cabriola") == "0.1.0"


def has_first_tournament_rules(version: int) -> bool:
    """In such a folder a game's name means its default options, and the deals are those of `BatchEnv`."""
    return version == 1


def collector_state(state: Mapping[str, Any]) -> dict[str, Any]:
    """Seats got a memory in 0.2, and episodes a length in 0.3."""
    return {"seats/memory": 0, "seats/has_moved": True, "lineup/lengths": 0, **state}


def return_of_share(win_share: float, players: int) -> float:
    """0.1 stored no returns. Its games paid only for a win, so they follow from a seat's win share."""
    return (players * win_share - 1) / (players - 1)


def measured_response(stored: dict[str, Any], players: int) -> dict[str, Any]:
    """A stored measurement of a best response, with its mean return."""
    interval = [return_of_share(end, players) for end in stored["ci95"]]
    return {"mean_return": return_of_share(stored["win_share"], players), "return_ci95": interval} | stored


def name_object_opponent(manifest: Path, name: str) -> None:
    """An exploit search of 0.1 stored an `Agent` object as `random`. Give it `name` in a run's `manifest`."""
    stored = json.loads(decode(manifest.read_bytes()))
    opponents = stored["config"]["opponents"]
    if list(opponents) == ["random"]:
        stored["config"]["opponents"] = {name: opponents["random"]}
        write_atomically(manifest, json_text(stored))
