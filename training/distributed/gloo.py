"""The Gloo group through which a run's workers talk, and the address at which each one listens.

Left to itself, Gloo listens where the host's name resolves to. That is too public for workers on one machine,
and on stock Debian it is loopback, which no other machine can reach.
"""

import datetime
import functools
import ipaddress
import os
import socket
from pathlib import Path

from torch import distributed
from torch.distributed import ProcessGroupGloo, Store

_LONGEST_WAIT = datetime.timedelta(hours=2)
"""For a machine that has left the network, or for worker 0 to evaluate. A dead process shows at once."""


def local_group(file: Path, rank: int, count: int) -> ProcessGroupGloo:
    """Join the other workers on this machine, which meet through `file` and listen on loopback alone."""
    return _listening_at("127.0.0.1", distributed.FileStore(str(file), count), rank, count)


def group_of_torchrun() -> ProcessGroupGloo:
    """Join the workers that torchrun's variables describe, on `GLOO_SOCKET_IFNAME` if that is set."""
    try:
        store, rank, count = _rendezvous()
        # The store outlives a run, so each attempt of a script, and each run in it, takes keys of its own.
        store = distributed.PrefixStore(f"cabriola-{os.environ.get('TORCHELASTIC_RESTART_COUNT')}", store)
        store = distributed.PrefixStore(str((store.add("arrivals", 1) - 1) // count), store)
        address = _reachable_address(store, rank, count)
        if os.environ.get("GLOO_SOCKET_IFNAME"):
            return ProcessGroupGloo(store, rank, count, _LONGEST_WAIT)
        return _listening_at(address, store, rank, count)
    except (RuntimeError, OSError) as error:
        raise ConnectionError(f"this worker cannot reach the others: {error}") from error


@functools.cache
def _rendezvous() -> tuple[Store, int, int]:
    return next(distributed.rendezvous("env://", timeout=_LONGEST_WAIT))


def _reachable_address(store: Store, rank: int, count: int) -> str:
    """This machine's address on the way to the first machine, or on that one, on the way to another."""
    own = _address_towards(os.environ["MASTER_ADDR"])
    store.set(f"address-{rank}", own)
    if not _is_loopback(own):
        return own
    addresses = (store.get(f"address-{other}").decode() for other in range(count))
    return next((_address_towards(other) for other in addresses if not _is_loopback(other)), own)


def _address_towards(host: str) -> str:
    """Connecting a datagram socket picks a route and sends nothing."""
    found = socket.getaddrinfo(host, 1, type=socket.SOCK_DGRAM)
    # Gloo needs all workers in one family, so IPv4 comes first on every machine.
    family, kind, _, _, target = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    with socket.socket(family, kind) as probe:
        probe.connect(target)
        return probe.getsockname()[0]


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def _listening_at(address: str, store: Store, rank: int, count: int) -> ProcessGroupGloo:
    """torch's public way to choose is a variable, which names an interface and holds for all threads."""
    options = ProcessGroupGloo._Options()  # type: ignore[attr-defined]
    options._devices, options._timeout = [ProcessGroupGloo.create_device(hostname=address)], _LONGEST_WAIT
    return ProcessGroupGloo(store, rank, count, options)
