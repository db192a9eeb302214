"""Everything that a run needs to carry on, in one file."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from cabriola.agents.networks.tensor_files import read_header, read_tensors, write_tensors
from cabriola.envs.checks import brief
from cabriola.training.selfplay.trainer import Trainer

VERSION = 1
_KIND = "resume-state"
_COUNTERS = ("steps", "iteration", "updates")


@dataclasses.dataclass
class RunStats:
    """The run's own counters, beside the learner's."""

    seconds: float = 0.0
    best_win_share: float | None = None
    """The best evaluation so far. In a game that pays its own returns, it is a mean return."""
    best_margin: float = 0.0
    """That evaluation's lead in mean score, where it breaks ties."""
    opponents: list[str] = dataclasses.field(default_factory=list)
    """What the logs call the evaluations' opponents. Their paths may change, but a curve must go on."""
    has_learned: bool = True
    """Whether any update has been made. A state that does not say is taken to have had one."""
    checkpoints: list[str] = dataclasses.field(default_factory=list)
    """The files that get the saved weights. A run that is killed before it writes them does so on resume."""


@dataclasses.dataclass(frozen=True)
class ResumeState:
    """The content of a resume state's file."""

    path: Path
    tensors: dict[str, Tensor]
    header: dict[str, Any]

    @property
    def steps(self) -> int:
        return self.header["steps"]

    def restore(self, trainer: Trainer) -> RunStats:
        """Put the trainer back as it was saved, and return the run's own counters."""
        try:
            trainer.restore(self.tensors, [self.header[name] for name in _COUNTERS])
            stats = RunStats(**self.header["notes"])
        except (ValueError, KeyError, TypeError, RuntimeError) as error:
            raise ValueError(f"{self.path} does not fit this run: {brief(str(error))}") from None
        trainer.seconds = stats.seconds
        return stats


def save_resume_state(path: Path, trainer: Trainer, stats: RunStats, run_id: str) -> None:
    """Write the state of the trainer and the run's `stats`, marked as those of the run with this id."""
    tensors = {name: tensor.detach().cpu() for name, tensor in trainer.state_dict().items()}
    header = {
        "run": run_id,
        "encoding_version": trainer.agent_network.game.encoding_version,
        **dict(zip(_COUNTERS, trainer.counters, strict=True)),
        "notes": dataclasses.asdict(stats),
    }
    write_tensors(path, _KIND, VERSION, tensors, {**header, "sha256": _checksum(tensors, header)})


def read_resume_state(path: Path, run_id: str, encoding_version: int) -> ResumeState:
    """Read a state that is whole, belongs to the run with this id, and is for this encoding of its game."""
    header, tensors = read_header(path, _KIND, VERSION), read_tensors(path)
    if header.get("sha256") != _checksum(tensors, header):
        raise ValueError(f"{path} is damaged: its checksum does not match")
    if header.get("run") != run_id:
        raise ValueError(f"{path} belongs to another run")
    if header.get("encoding_version") != encoding_version:
        raise ValueError(f"{path} is for another encoding version of the game")
    return ResumeState(path, tensors, header)


def _checksum(tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> str:
    """Nothing else would notice a flipped bit in the optimiser or in a random stream."""
    own = {key: value for key, value in header.items() if key not in ("format", "version", "sha256")}
    digest = hashlib.sha256(json.dumps(own, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():
            digest.update(tensor.contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
