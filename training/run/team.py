"""A run with several workers. Worker 0 runs the loop and writes the files, and the others follow it."""

import contextlib
import datetime
import enum
import hashlib
import json
import os
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, distributed

from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.agents.shipped import GENERATIONS, meaning_of_ppo, ppo_meaning
from cabriola.training.config import TrainConfig
from cabriola.training.config.paths import portable
from cabriola.training.run.interrupts import LostWorkerError, held_signals
from cabriola.training.selfplay.trainer import Trainer
from cabriola.training.selfplay.workers import Workers

_INTERFACE = "GLOO_SOCKET_IFNAME"
_LONGEST_WAIT = datetime.timedelta(hours=2)
"""For a machine that has left the network, or for worker 0 to evaluate. A dead process shows at once."""


class Order(enum.IntEnum):
    """What worker 0 is about to do, and the others must do with it."""

    ITERATE, SAVE, RESTORE, STOP = range(4)


class DistributedWorkers(Workers):
    """The workers of a Gloo process group. A lost connection raises `LostWorkerError`."""

    def __init__(self, local_rank: int) -> None:
        self._group = distributed.new_group(backend="gloo", timeout=_LONGEST_WAIT)
        self.local_rank = local_rank
        self.rank, self.count = distributed.get_rank(), distributed.get_world_size()

    def leave(self) -> None:
        """End the group's threads, which abort the process if they free a tensor while Python shuts down.

        The default group would not do, since torch's own modules keep it alive.
        """
        distributed.destroy_process_group(self._group)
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
            distributed.all_gather(list(rows), own, self._group)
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
    with contextlib.ExitStack() as stack:
        with _starting_polite_threads(), _on_loopback() if folder else contextlib.nullcontext():
            if folder is not None:
                store = distributed.FileStore(str(folder / "store"), config.workers)
                distributed.init_process_group("gloo", store=store, rank=rank, world_size=config.workers)
                stack.callback(distributed.destroy_process_group)
            elif not distributed.is_initialized():  # The user's script may have joined already.
                distributed.init_process_group("gloo", timeout=_LONGEST_WAIT)
                stack.callback(distributed.destroy_process_group)
            workers = DistributedWorkers(rank if folder else int(os.environ.get("LOCAL_RANK", 0)))
        stack.callback(workers.leave)
        shared = {key: value for key, value in portable(config).items() if key not in ("threads", "device")}
        digest = hashlib.sha256(json.dumps(shared, sort_keys=True).encode()).digest()
        if len(set(workers.gather_bytes(digest))) > 1:
            raise ValueError("the workers were given different configs, or checkpoints that differ")
        yield workers


def give(order: Order, workers: Workers, own_signal: int | None = None) -> tuple[Order, int | None]:
    """Return worker 0's order, and a signal that has come to any worker."""
    said = workers.gather([order, own_signal or 0])
    return Order(int(said[0][0])), max(int(each[1]) for each in said) or None


def share_generation(generation: str, workers: Workers) -> str:
    """Before any order, return what `ppo` means to worker 0, which alone has read the run's folder."""
    return GENERATIONS[int(workers.gather([GENERATIONS.index(generation)])[0][0])]


def follow(config: TrainConfig, workers: Workers) -> None:
    """Do as worker 0 does, without callbacks, evaluations or files, until it stops."""
    with torch_threads(config.threads), held_signals() as signal_received:
        with ppo_meaning(share_generation(meaning_of_ppo(), workers)):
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


@contextlib.contextmanager
def _on_loopback() -> Iterator[None]:
    """Gloo would listen on the machine's public address, though no other machine takes part."""
    loopback = next((name for _, name in socket.if_nameindex() if name in ("lo", "lo0")), None)
    with contextlib.ExitStack() as stack:
        if loopback and _INTERFACE not in os.environ:
            os.environ[_INTERFACE] = loopback
            stack.callback(os.environ.pop, _INTERFACE)
        yield
