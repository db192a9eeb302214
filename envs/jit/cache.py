"""The disk cache of compiled kernels.

numba's own cache watches a kernel's file alone, and keeps an index apart from the data. Here a compiled
kernel is one file, named by a digest of everything that went into it, and guarded by a checksum.
"""

import contextlib
import functools
import hashlib
import logging
import secrets
from pathlib import Path
from typing import Any

from cabriola.envs.jit.digest import kernel_digest
from cabriola.envs.jit.numba_internals import DiskCache

_CHECKSUM_BYTES = 32


class KernelCache(DiskCache):
    """A file that is missing, damaged or cannot be written costs a compilation, never the run."""

    def suffix(self, signature: Any, machine: Any) -> str:
        return f".{kernel_digest(self.dispatcher, signature, machine)[:24]}.kernel"

    def read(self, path: Path) -> bytes | None:
        with contextlib.suppress(OSError):
            content = path.read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == _checksum(path, payload):
                return payload
        _announce_compiling()
        return None

    def write(self, path: Path, payload: bytes) -> None:
        partial = path.with_name(f"{secrets.token_hex(8)}.partial")
        with contextlib.suppress(OSError):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(_checksum(path, payload) + payload)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the name too, so one kernel's file cannot pass for another's."""
    return hashlib.sha256(ascii(path.name).encode() + payload).digest()


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("cabriola").warning("Cabriola is compiling its kernels. Later runs reuse them.")
