"""What the workers of a run tell each other. Every worker must make the same calls, in the same order."""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, distributed

from cabriola.envs.jit import Array
from cabriola.training.config import TrainConfig
from cabriola.training.distributed.gloo import group_of_torchrun, local_group
from cabriola.training.distributed.processes import LostWorkerError
from cabriola.training.selfplay.workers import Workers


class WorkerGroup(Workers):
    """The workers of a Gloo process group. A lost connection raises `LostWorkerError`."""

    def __init__(self, group: distributed.ProcessGroupGloo, local_rank: int) -> None:
        self._group, self.local_rank = group, local_rank
        self.rank, self.count = group.rank(), group.size()
        self.relayed_signal: int | None = None
        """A signal that some worker had got by the latest `exchange`."""

    def leave(self) -> None:
        """End the group's threads, which abort the process if they free a tensor while Python shuts down."""
        del self._group

    def average(self, tensor: Tensor) -> None:
        """Every worker adds up all the tensors in one order, so all get the same bits."""
        tensor.copy_(self._all_gather(tensor.cpu().flatten()).mean(dim=0).view(tensor.shape))

    def exchange(self, order: int = 0, own_signal: int | None = None) -> int:
        """Return worker 0's order, and pass on a signal that has come to this worker."""
        orders, signals = np.array(self.gather([order, own_signal or 0]), np.int64).T.tolist()
        self.relayed_signal = max(signals) or None
        return orders[0]

    def gather(self, numbers: Array | Sequence[float]) -> list[Array]:
        """Every worker's array of numbers, as float64. Only their first axes may differ."""
        own = np.asarray(numbers, np.float64)
        return [np.frombuffer(each).reshape(-1, *own.shape[1:]) for each in self.gather_bytes(own.tobytes())]

    def gather_tensors(self, tensors: Mapping[str, Tensor]) -> list[dict[str, Tensor]]:
        """Every worker's named tensors, on the CPU."""
        copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
        return [safetensors.torch.load(each) for each in self.gather_bytes(safetensors.torch.save(copies))]

    def gather_bytes(self, content: bytes) -> list[bytes]:
        """Every worker's bytes, in order of rank."""
        sizes = self._all_gather(torch.tensor([len(content)]))[:, 0].tolist()
        padded = torch.frombuffer(bytearray(content.ljust(max(sizes) + 1, b"\0")), dtype=torch.uint8)
        return [
            row[:size].tobytes() for row, size in zip(self._all_gather(padded).numpy(), sizes, strict=True)
        ]

    def _all_gather(self, own: Tensor) -> Tensor:
        rows = own.new_empty((self.count, len(own)))
        try:
            self._group.allgather([list(rows)], [own]).wait()  # type: ignore[attr-defined]
        except RuntimeError as error:
            raise LostWorkerError(f"worker {self.rank} has lost touch with another worker") from error
        return rows


@contextlib.contextmanager
def joined(config: TrainConfig, folder: Path | None = None, rank: int = 0) -> Iterator[WorkerGroup]:
    """Join the others: as `rank` through a folder on this machine, or else as torchrun's variables say."""
    if folder is None and int(os.environ["WORLD_SIZE"]) != config.workers:
        raise ValueError(
            f"workers is {config.workers}, but {os.environ['WORLD_SIZE']} processes were started"
        )
    with _starting_polite_threads():
        if folder is None:
            workers = WorkerGroup(group_of_torchrun(), int(os.environ.get("LOCAL_RANK", 0)))
        else:
            workers = WorkerGroup(local_group(folder / "store", rank, config.workers), rank)
    try:
        shared = {key: value for key, value in config.stored().items() if key not in ("threads", "device")}
        digest = hashlib.sha256(json.dumps(shared, sort_keys=True).encode()).digest()
        if len(set(workers.gather_bytes(digest))) > 1:
            raise ValueError("the workers were given different configs, or checkpoints that differ")
        yield workers
    finally:
        workers.leave()


@contextlib.contextmanager
def _starting_polite_threads() -> Iterator[None]:
    """On Linux, threads that start in this block never take a core from another when they wake.

    Gloo's listener would interrupt its sender, then spin on the sender's lock for a whole time slice.
    """
    with contextlib.ExitStack() as stack:
        if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
            with contextlib.suppress(OSError):  # A sandbox may forbid it.
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield
