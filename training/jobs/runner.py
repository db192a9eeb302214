"""Running independent jobs in this process, on this machine's cores, or on a Ray cluster."""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import cloudpickle
import joblib

from cabriola.envs.checks import whole_number
from cabriola.storage.atomic import remove_open_partial_files
from cabriola.training.jobs.own_code import pack_own_code, run_with_own_code

Key = TypeVar("Key")
Result = TypeVar("Result")

MAX_WORKERS = 1024

_SAFE_PATH, _SET_BY_US = "PYTHONSAFEPATH", "cabriola"


@contextlib.contextmanager
def job_runner(
    workers: int | None, ray: str | None, threads: int = 1, devices: Collection[str] = ()
) -> Iterator["Runner"]:
    """Gives `run(jobs)`, which yields each job's key and result as it finishes.

    A job uses `threads` cores, and one of the torch `devices`. It runs on the Ray cluster at the address
    `ray`, or else in one of `workers` processes, by default as many as fill the machine.
    """
    if ray is not None:
        if workers is not None:
            raise ValueError("give workers or ray, not both: on Ray, the cluster's size decides")
        from cabriola.training.jobs.ray_runner import connect, run_on_ray

        with connect(ray):
            yield functools.partial(run_on_ray, threads=threads, devices=devices)
    else:
        workers = max(1, joblib.cpu_count() // threads) if workers is None else workers
        yield functools.partial(
            _run_here, workers=whole_number("workers", workers, 1, MAX_WORKERS), threads=threads
        )


Runner = Callable[[Mapping[Any, Callable[[], Any]]], Iterator[tuple[Any, Any]]]


def is_picklable(thing: Any) -> bool:
    """Whether `thing` can be copied to another process."""
    try:
        cloudpickle.loads(cloudpickle.dumps(thing))
    except Exception:  # A user's object can refuse in any way it likes.
        return False
    return True


def _run_here(
    jobs: Mapping[Key, Callable[[], Result]], workers: int, threads: int
) -> Iterator[tuple[Key, Result]]:
    if min(workers, len(jobs)) <= 1:
        yield from ((key, job()) for key, job in jobs.items())
        return
    # joblib's workers take classes from a notebook or a script, which needs no `__main__` guard.
    with joblib.parallel_config("loky", inner_max_num_threads=threads):
        pool = joblib.Parallel(
            min(workers, len(jobs)), return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
    work = functools.partial(joblib.delayed(_work), os.getpid(), pack_own_code())
    try:
        with _safe_path():
            yield from pool(work(key, cloudpickle.dumps(job)) for key, job in jobs.items())
    except BrokenProcessPool as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"a worker process failed; try fewer workers. {reason}") from error


@contextlib.contextmanager
def _safe_path() -> Iterator[None]:
    """joblib starts its processes with `python -m`, which would import from the working directory first."""
    if not os.environ.get(_SAFE_PATH):
        os.environ[_SAFE_PATH] = _SET_BY_US
    try:
        yield
    finally:
        _unset_safe_path()


def _unset_safe_path() -> None:
    if os.environ.get(_SAFE_PATH) == _SET_BY_US:
        os.environ.pop(_SAFE_PATH, None)


def _work(parent: int, own_code: bytes, key: Key, job: bytes) -> tuple[Key, Any]:
    if parent == os.getpid():  # joblib stays in one process where it may not start others.
        return key, cloudpickle.loads(job)()
    _unset_safe_path()  # A script that a user's agent starts still finds the files beside it.
    _exit_with_parent()
    return key, run_with_own_code(own_code, job)


@functools.cache
def _exit_with_parent() -> None:
    """A worker that outlived a killed command would keep its run's folder locked against a resume."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        remove_open_partial_files()
        os._exit(1)

    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()
