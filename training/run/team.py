"""A run with several workers. Worker 0 runs the loop and writes the files, and the others follow it."""

import contextlib
import enum
import hashlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, distributed

from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.training.config import TrainConfig
from cabriola.training.run.gloo import group_of_torchrun, local_group
from cabriola.training.run.interrupts import LostWorkerError, held_signals
from cabriola.training.selfplay.trainer import Trainer
from cabriola.training.selfplay.workers import Workers


class Order(enum.IntEnum):
    """What worker 0 is about to do, and the others must do with it."""

    ITERATE, SAVE, RESTORE, STOP = range(4)


class DistributedWorkers(Workers):
    """The workers of a Gloo process group. A lost connection raises `LostWorkerError`."""

    def __init__(self, group: distributed.ProcessGroupGloo, local_rank: int) -> None:
        self._group, self.local_rank = group, local_rank
        self.rank, self.count = group.rank(), group.size()

    def leave(self) -> None:
        """End the group's threads, which abort the process if they free a tensor while Python shuts down."""
        del self._group

    def average(self, tensor: Tensor) -> None:
        """Every worker adds up all the tensors in one order, so all get the same bits."""
        tensor.copy_(self._all_gather(tensor.cpu().flatten()).mean(dim=0).view(tensor.shape))

    def gather_bytes(self, content: bytes) -> list[bytes]:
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
def joined(config: TrainConfig, folder: Path | None = None, rank: int = 0) -> Iterator[Workers]:
    """Join the others: as `rank` through a folder on this machine, or else as torchrun's variables say."""
    if folder is None and int(os.environ["WORLD_SIZE"]) != config.workers:
        raise ValueError(
            f"workers is {config.workers}, but {os.environ['WORLD_SIZE']} processes were started"
        )
    with _starting_polite_threads():
        if folder is None:
            workers = DistributedWorkers(group_of_torchrun(), int(os.environ.get("LOCAL_RANK", 0)))
        else:
            workers = DistributedWorkers(local_group(folder / "store", rank, config.workers), rank)
    try:
        shared = {key: value for key, value in config.stored().items() if key not in ("threads", "device")}
        digest = hashlib.sha256(json.dumps(shared, sort_keys=True).encode()).digest()
        if len(set(workers.gather_bytes(digest))) > 1:
            raise ValueError("the workers were given different configs, or checkpoints that differ")
        yield workers
    finally:
        workers.leave()


def give(order: Order, workers: Workers, own_signal: int | None = None) -> tuple[Order, int | None]:
    """Return worker 0's order, and a signal that has come to any worker."""
    said = workers.gather([order, own_signal or 0])
    return Order(int(said[0][0])), max(int(each[1]) for each in said) or None


def follow(config: TrainConfig, workers: Workers) -> None:
    """Do as worker 0 does, without callbacks, evaluations or files, until it stops."""
    with torch_threads(config.threads), held_signals() as signal_received:
        trainer = Trainer(config, workers)
        silent = trainer.learner.attach(None)
        while (order := give(Order.STOP, workers, signal_received())[0]) != Order.STOP:
            if order == Order.ITERATE:
                trainer.iterate(silent)
            elif order == Order.SAVE:
                trainer.state_dict()
            else:
                trainer.restore({}, (0, 0, 0))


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
