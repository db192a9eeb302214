"""Everything that a run needs to carry on, in one file."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from cabriola.agents.networks.tensor_files import read_tensors, write_tensors
from cabriola.envs.checks import brief
from cabriola.training.selfplay.learner import SelfPlayPPO

VERSION = 1
_KIND = "resume-state"


@dataclasses.dataclass
class Notes:
    """The run's own counters, beside the model's."""

    seconds: float = 0.0
    best_win_share: float = -1.0
    checkpoints: list[str] = dataclasses.field(default_factory=list)
    """The files that get the saved weights. A run that is killed before it writes them does so on resume."""


@dataclasses.dataclass(frozen=True)
class ResumeState:
    path: Path
    tensors: dict[str, Tensor]
    facts: dict[str, Any]

    @property
    def steps(self) -> int:
        return self.facts["steps"]

    def restore(self, model: SelfPlayPPO) -> Notes:
        """Put the model back as it was saved."""
        try:
            model.network.load_state_dict(self._group("network/"))
            optimizer = model.policy.optimizer
            indices = sorted({int(name.partition(".")[0]) for name in self._group("optimizer/")})
            moments = {index: self._group(f"optimizer/{index}.") for index in indices}
            optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
            model.lineup.pool.load_state_dict(self._group("pool/"))
            model.lineup.seats[:] = self.tensors["lineup/seats"].numpy()
            model.batch.restore({name: value.numpy() for name, value in self._group("batch/").items()})
            model.num_timesteps = self.steps
            model.iteration, model._n_updates = self.facts["iteration"], self.facts["updates"]
            return Notes(**self.facts["notes"])
        except (ValueError, KeyError, TypeError, RuntimeError) as error:
            raise ValueError(f"{self.path} does not fit this run: {brief(str(error))}") from None

    def _group(self, prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): t for name, t in self.tensors.items() if name.startswith(prefix)}


def save_resume_state(path: Path, model: SelfPlayPPO, notes: Notes, run_id: str) -> None:
    moments = model.policy.optimizer.state_dict()["state"]
    groups: dict[str, Mapping[str, Any]] = {
        "network": model.network.state_dict(),
        "optimizer": {
            f"{index}.{name}": value for index, state in moments.items() for name, value in state.items()
        },
        "pool": model.lineup.pool.state_dict(),
        "lineup": {"seats": model.lineup.seats},
        "batch": model.batch.snapshot(),
    }
    tensors = {
        f"{group}/{name}": torch.as_tensor(value).detach().cpu()
        for group, named in groups.items()
        for name, value in named.items()
    }
    facts = {
        "run": run_id,
        "encoding_version": model.batch.game.encoding_version,
        "steps": model.num_timesteps,
        "iteration": model.iteration,
        "updates": model._n_updates,
        "notes": dataclasses.asdict(notes),
    }
    write_tensors(path, _KIND, VERSION, tensors, {**facts, "sha256": _checksum(tensors, facts)})


def read_resume_state(path: Path, run_id: str, encoding_version: int) -> ResumeState:
    tensors, facts = read_tensors(path, _KIND, VERSION)
    if facts.get("sha256") != _checksum(tensors, facts):
        raise ValueError(f"{path} is damaged: its checksum does not match")
    if facts.get("run") != run_id:
        raise ValueError(f"{path} belongs to another run")
    if facts.get("encoding_version") != encoding_version:
        raise ValueError(f"{path} is for another encoding version of the game")
    return ResumeState(path, tensors, facts)


def _checksum(tensors: Mapping[str, Tensor], facts: Mapping[str, Any]) -> str:
    """Nothing else would notice a flipped bit in the optimiser or in a random stream."""
    own = {key: value for key, value in facts.items() if key not in ("format", "version", "sha256")}
    digest = hashlib.sha256(json.dumps(own, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():
            digest.update(tensor.contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
