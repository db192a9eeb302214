"""Jobs on a Ray cluster. A job carries all that it needs, so the nodes share no disk."""

import contextlib
import importlib.util
import itertools
import logging
import socket
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from importlib import metadata
from typing import Any
from urllib.parse import urlsplit

import cloudpickle

from cabriola.envs.checks import MissingExtraError, brief, require_extra
from cabriola.training.jobs.own_code import pack_own_code, run_with_own_code

RETRIES = 5
"""How often a job starts again after its worker or node died."""
MAX_WAIT_SECONDS = 3600
"""How long jobs wait for a node that is large enough. An autoscaler may be starting one."""

_JOBS_IN_FLIGHT = 256
_CONNECT_SECONDS = 10
_POLL_SECONDS = 5


@contextlib.contextmanager
def connect(address: str) -> Iterator[None]:
    """Join the running cluster at `address`, unless the caller's `ray.init` has. This never starts one."""
    require_extra("ray", "ray")
    import ray

    if ray.is_initialized():
        yield
        return
    if str(address).startswith("ray://") and importlib.util.find_spec("grpc") is None:
        raise MissingExtraError('A ray:// address needs Ray\'s client. Run: pip install "ray[client]"')
    if address != "auto":
        _check_reachable(address)
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError) as error:
        raise ValueError(f"cannot join the Ray cluster at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


def run_on_ray(
    jobs: Mapping[Any, Callable[[], Any]], threads: int, devices: Collection[str]
) -> Iterator[tuple[Any, Any]]:
    """Yield each job's key and result as it finishes, on the cluster that `connect` joined.

    A job reserves `threads` CPUs, and a GPU if `devices` has `cuda`, or has `auto` and a node has a GPU.
    """
    import ray

    gpus = int(any(d.startswith("cuda") or (d == "auto" and _has_node_for(threads, 1)) for d in devices))
    work = ray.remote(num_cpus=threads, num_gpus=gpus, max_retries=RETRIES)(_work)
    version, waiting = metadata.version("cabriola"), iter(jobs.items())
    own_code = pack_own_code()
    running: dict[Any, Any] = {}
    try:
        while True:
            for key, job in itertools.islice(waiting, _JOBS_IN_FLIGHT - len(running)):
                running[work.remote(version, own_code, cloudpickle.dumps(job))] = key
            if not running:
                return
            finished = _wait_for_one(list(running), threads, gpus)
            yield running.pop(finished), ray.get(finished)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        raise ValueError(f"the Ray cluster could not finish a job: {error}") from None
    finally:
        for task in running:
            ray.cancel(task, force=True)


def _wait_for_one(tasks: list[Any], threads: int, gpus: int) -> Any:
    """Ray would keep a task that fits no node for ever, and say so only in logs that we don't show."""
    import ray

    needs = f"{threads} CPU(s) and the GPU" if gpus else f"{threads} CPU(s)"
    problem = f"no node of the Ray cluster has the {needs} that a job needs"
    deadline = None
    while not (finished := ray.wait(tasks, timeout=_POLL_SECONDS)[0]):
        if _has_node_for(threads, gpus):
            deadline = None
        elif deadline is None:
            deadline = time.monotonic() + MAX_WAIT_SECONDS
            logging.getLogger("cabriola").warning(
                "Waiting up to %d minutes for a node to join: %s.", MAX_WAIT_SECONDS // 60, problem
            )
        elif time.monotonic() > deadline:
            raise ValueError(f"{problem}; add such a node, or lower `threads` or change `device`")
    return finished[0]


def _has_node_for(threads: int, gpus: int) -> bool:
    import ray

    sizes = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return any(size.get("CPU", 0) >= threads and size.get("GPU", 0) >= gpus for size in sizes)


def _work(version: str, own_code: bytes, job: bytes) -> Any:
    """The job comes as bytes. Ray would load it before this check, and make its arrays read-only."""
    if (own := metadata.version("cabriola")) != version:
        raise ValueError(
            f"the node {socket.gethostname()} has Cabriola {own}, but this machine has {version}"
        )
    return run_with_own_code(own_code, job)


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying a mistyped address for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except (TypeError, ValueError):
        host = port = None
    if not host or not port:
        raise ValueError(f"a Ray address is auto, HOST:PORT or ray://HOST:PORT, not {brief(address)}")
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise ValueError(f"no Ray cluster answers at {address}: {error.strerror or error}") from None
