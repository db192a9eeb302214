"""Starting, joining and stopping a run's workers. torch is imported late, so they start while it loads."""

import contextlib
import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cabriola.training.config import TrainConfig
from cabriola.training.config.errors import BadKeyError
from cabriola.training.distributed.processes import LocalWorkers, LostWorkerError, local_workers

if TYPE_CHECKING:
    from cabriola.training.distributed.group import WorkerGroup
    from cabriola.training.selfplay.trainer import Trainer

_SECONDS_TO_DIE = 5


class Launcher:
    """A run's workers, for the length of a `with` block. With `workers: 1` there are none to look after.

    Worker 0 calls `start`, `trainer` and `stop`. Under torchrun, the other processes call `follow`.
    """

    def __init__(self, config: TrainConfig) -> None:
        for key, total in (("num_envs", config.ppo.num_envs), ("batch_size", config.ppo.batch_size // 2)):
            if total < config.workers:
                raise BadKeyError(f"ppo.{key}", f"is too small to share among {config.workers} workers")
        self._stack = contextlib.ExitStack()
        self._local: LocalWorkers | None = None
        self._group: WorkerGroup | None = None
        if _is_under_torchrun(config):  # Join first, so that the others hear if worker 0 refuses the run.
            self._join(config)

    @property
    def is_follower(self) -> bool:
        """Whether this process is a worker other than 0."""
        return self._group is not None and self._group.rank > 0

    @property
    def relayed_signal(self) -> int | None:
        """A signal that has come to another worker."""
        return self._group.relayed_signal if self._group else None

    def follow(self, config: TrainConfig) -> None:
        """Train as worker 0 orders, until it stops."""
        from cabriola.training.distributed.orders import follow

        assert self._group is not None
        follow(config, self._group)

    def start(self, config: TrainConfig) -> None:
        """Start the other workers on this machine, unless torchrun has started them."""
        if config.workers > 1 and self._group is None:
            self._local = self._stack.enter_context(local_workers(config, functools.partial(_work, config)))

    def trainer(self, config: TrainConfig, generation: str) -> "Trainer":
        """Worker 0's trainer, which the others keep in step with. In this run, `ppo` means `generation`."""
        from cabriola.training.distributed.orders import LeadTrainer
        from cabriola.training.selfplay.trainer import Trainer

        if self._local is not None:
            self._local.wait_until_ready()
            self._join(config, self._local.folder)
        return Trainer(config) if self._group is None else LeadTrainer(config, self._group, generation)

    def stop(self) -> None:
        """Tell the others that the run has ended. Without this, they take its end for a failure."""
        from cabriola.training.distributed.orders import Order

        if self._group is not None:
            self._group.exchange(Order.STOP)

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        with self._stack:
            if isinstance(error, LostWorkerError):
                cause = (self._local and self._local.failure(_SECONDS_TO_DIE)) or error
                raise ChildProcessError(
                    f"{cause}, so the run stopped; --resume carries on from its latest save"
                ) from error

    def _join(self, config: TrainConfig, folder: Path | None = None) -> None:
        from cabriola.training.distributed.group import joined

        self._group = self._stack.enter_context(joined(config, folder))


def _is_under_torchrun(config: TrainConfig) -> bool:
    """Whether torchrun, or something that sets the same variables, has started every worker of this run.

    Some schedulers set them for every job. A world of one process starts its workers itself.
    """
    size = os.environ.get("WORLD_SIZE", "")
    has_company = size.isdecimal() and int(size) > 1
    return config.workers > 1 and has_company and {"RANK", "MASTER_ADDR"} <= os.environ.keys()


def _work(config: TrainConfig, folder: Path, rank: int) -> None:
    """The job of a worker that `Launcher.start` has started."""
    from cabriola.training.distributed.group import joined
    from cabriola.training.distributed.orders import follow

    (folder / f"ready-{rank}").touch()
    with joined(config, folder, rank) as group:
        follow(config, group)
