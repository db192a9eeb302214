"""The processes of a run's other workers on this machine, and how each one ended."""

import contextlib
import dataclasses
import functools
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cloudpickle

from cabriola.storage.signals import handling
from cabriola.training.config import TrainConfig
from cabriola.training.config.errors import BadKeyError
from cabriola.training.jobs.own_code import pack_own_code, run_with_own_code
from cabriola.training.jobs.runner import is_picklable

_MAIN = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import main; main()"
"""A worker imports from where worker 0 does. PYTHONPATH would also run a `sitecustomize.py` from there."""
_POLL_SECONDS = 0.02
_WORKER_BYTES = 300 * 2**20
"""What a process takes before it holds any games, mostly for torch."""


class LostWorkerError(ConnectionError):
    """Another worker has ended, or cannot be reached."""


@dataclasses.dataclass(frozen=True)
class LocalWorkers:
    """The processes of the workers from rank 1 up, and the private folder in which they meet worker 0."""

    folder: Path
    processes: list["subprocess.Popen[bytes]"]

    def wait_until_ready(self) -> None:
        """Wait for every process to load, since joining would wait for a dead one for ever."""
        while not (cause := self.failure()):
            if len(list(self.folder.glob("ready-*"))) == len(self.processes):
                return
            time.sleep(_POLL_SECONDS)
        raise ChildProcessError(cause)

    def failure(self, patience: float = 0) -> str | None:
        """Which worker has ended and why, if one does within so many seconds."""
        deadline = time.monotonic() + patience
        while True:
            for rank, process in enumerate(self.processes, 1):
                if (status := process.poll()) is None or (self.folder / f"bystander-{rank}").exists():
                    continue
                if (error := self.folder / f"error-{rank}").exists():
                    return f"worker {rank} failed: {error.read_text(encoding='utf-8')}"
                how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
                return f"worker {rank} {how}"
            if time.monotonic() >= deadline:
                return None
            time.sleep(_POLL_SECONDS)


def machine_memory() -> int:
    """Its bytes of memory, or a huge number where the system does not tell."""
    with contextlib.suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf.
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return sys.maxsize


@contextlib.contextmanager
def local_workers(config: TrainConfig, work: Callable[[Path, int], None]) -> Iterator[LocalWorkers]:
    """Run `work(folder, rank)` in a process for each rank from 1. None outlives the block, or this process.

    `work` makes the file `ready-RANK` in that folder once it has loaded.
    """
    if config.workers > (most := machine_memory() // _WORKER_BYTES):
        raise BadKeyError("workers", f"this machine's memory holds {most} at most")
    for name, ref in config.agents.items():
        if not is_picklable(ref):
            raise ValueError(f"the agent {name} cannot be pickled, so it cannot be sent to other workers")
    with tempfile.TemporaryDirectory(prefix="cabriola-") as scratch, contextlib.ExitStack() as stack:
        workers, own_code = LocalWorkers(Path(scratch), []), pack_own_code()
        for rank in range(1, config.workers):
            job = cloudpickle.dumps(functools.partial(work, workers.folder, rank))
            (workers.folder / f"job-{rank}").write_bytes(pickle.dumps((own_code, job)))
            command = [sys.executable, "-c", _MAIN, scratch, str(rank), *map(str, sys.path)]
            # A group of its own keeps Ctrl-C away, since worker 0 decides when all stop.
            process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
            workers.processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        yield workers


def main() -> None:
    """The main function of a worker that `local_workers` started."""
    folder, rank = Path(sys.argv[1]), int(sys.argv[2])
    threading.Thread(target=_exit_with_worker_0, daemon=True).start()
    try:
        with handling([signal.SIGINT], signal.SIG_IGN):  # On Windows, Ctrl-C reaches it all the same.
            run_with_own_code(*pickle.loads((folder / f"job-{rank}").read_bytes()))
    except LostWorkerError:  # Worker 0 says which one.
        (folder / f"bystander-{rank}").touch()
    except Exception as error:
        (folder / f"error-{rank}").write_text(f"{type(error).__name__}: {error}", encoding="utf-8")
        if not isinstance(error, ValueError | OSError):
            raise


def _exit_with_worker_0() -> None:
    os.read(sys.stdin.fileno(), 1)  # Nothing is ever written, so this returns when the pipe closes.
    os._exit(0)
