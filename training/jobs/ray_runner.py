"""Jobs on a Ray cluster. A job carries all that it needs, so the nodes share no disk."""

import contextlib
import itertools
import logging
import socket
from collections.abc import Callable, Iterator, Mapping
from importlib import metadata
from typing import Any
from urllib.parse import urlsplit

import cloudpickle

from cabriola.envs.checks import brief, require_extra

RETRIES = 5
"""How often a job starts again after its worker or node died."""

_JOBS_IN_FLIGHT = 256
_CONNECT_SECONDS = 10


@contextlib.contextmanager
def connect(address: str) -> Iterator[None]:
    """Join a running cluster, unless the caller's own `ray.init` already has. This never starts one."""
    require_extra("ray", "ray")
    import ray

    if ray.is_initialized():
        yield
        return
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


def run_on_ray(jobs: Mapping[Any, Callable[[], Any]], threads: int, gpus: int) -> Iterator[tuple[Any, Any]]:
    import ray

    work = ray.remote(num_cpus=threads, num_gpus=gpus, max_retries=RETRIES)(_work)
    version, waiting = metadata.version("cabriola"), iter(jobs.items())
    running: dict[Any, Any] = {}
    try:
        while True:
            for key, job in itertools.islice(waiting, _JOBS_IN_FLIGHT - len(running)):
                running[work.remote(version, cloudpickle.dumps(job))] = key
            if not running:
                return
            (finished,), _ = ray.wait(list(running))
            yield running.pop(finished), ray.get(finished)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        raise ValueError(f"the Ray cluster could not finish a job: {error}") from None
    finally:
        for task in running:
            ray.cancel(task, force=True)


def _work(version: str, job: bytes) -> Any:
    """The job comes as bytes. Ray would load it before this check, and make its arrays read-only."""
    if (own := metadata.version("cabriola")) != version:
        raise ValueError(
            f"the node {socket.gethostname()} has Cabriola {own}, but this machine has {version}"
        )
    return cloudpickle.loads(job)()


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
