"""A disk cache of compiled kernels that cannot go stale.

numba's own cache watches a kernel's file alone, and keeps an index apart from the data. Here a compiled
kernel is one file, named by a digest of everything that went into it, and guarded by a checksum.
"""

import contextlib
import enum
import functools
import hashlib
import inspect
import logging
import pickle
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

_CHECKSUM_BYTES = 32
_VERSIONS = sys.version, np.__version__, numba.__version__, llvmlite.__version__
_LIBRARIES = ("numba", "numpy", "llvmlite", *sys.stdlib_module_names)  # `_VERSIONS` covers these.


class KernelCache(NullCache):
    """Stands in for a dispatcher's cache. It raises `RuntimeError` if no folder is writable."""

    def __init__(self, function: FunctionType) -> None:
        self._function, self._store = function, CompileResultCacheImpl(function)

    @property
    def cache_path(self) -> str:
        return self._store.locator.get_cache_path()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with contextlib.suppress(OSError):
            content = self._path(sig, target_context.codegen()).read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(payload).digest():
                return self._store.rebuild(target_context, pickle.loads(payload))
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not self._store.check_cachable(cres):
            return
        path, payload = self._path(sig, cres.codegen), dumps(self._store.reduce(cres))
        partial = path.with_name(f"{secrets.token_hex(8)}.partial")
        with contextlib.suppress(OSError):  # A full disk costs a recompile, not the run.
            try:
                self._store.locator.ensure_cache_path()
                partial.write_bytes(hashlib.sha256(payload).digest() + payload)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        fields = [list(getattr(kind, "fields", ())) for kind in signature]
        settings = numba.config.BOUNDSCHECK, numba.config.OPT  # type: ignore[attr-defined]
        digest = hashlib.sha256(
            repr((signature, fields, codegen.magic_tuple(), settings, _VERSIONS)).encode()
        )
        for ingredient in (_TOOLKIT, *_ingredients(self._function, set())):
            digest.update(hashlib.sha256(ingredient).digest())
        return Path(self.cache_path, f"{self._store.filename_base}.{digest.hexdigest()[:24]}.kernel")


def _ingredients(value: Any, seen: set[int]) -> Iterator[bytes]:
    """The code and the constants that get compiled into a kernel, and the files that the code is in."""
    if isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif isinstance(
        value, int | float | complex | str | bytes | np.generic | np.dtype | numba.types.Type | None
    ):
        yield repr(value).encode()
    elif isinstance(value, tuple):
        yield repr((len(value), getattr(value, "_fields", None))).encode()
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, enum.EnumMeta):
        yield repr(list(value)).encode()
    elif isinstance(value, enum.Enum):
        yield repr(value).encode()
    elif isinstance(value, CodeType):
        yield value.co_code
        yield from _ingredients((value.co_names, value.co_consts), seen)
    elif callable(value):
        name = getattr(value, "__name__", None), getattr(value, "_fields", None)
        yield repr((name, getattr(value, "_field_defaults", None))).encode()
        # A kernel or an intrinsic wraps its function.
        function = value if isinstance(value, FunctionType) else getattr(value, "__wrapped__", None)
        if isinstance(function, FunctionType) and not _is_library(function.__module__):
            yield from _function_ingredients(function, seen)


def _function_ingredients(function: FunctionType, seen: set[int]) -> Iterator[bytes]:
    if id(function) in seen:
        return
    seen.add(id(function))
    yield _source(function.__code__.co_filename)
    names = list(_names(function.__code__))
    used = [function.__code__, function.__defaults__, tuple((function.__kwdefaults__ or {}).values())]
    used += [function.__globals__.get(name) for name in names]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    modules: list[ModuleType] = []
    for module in used:  # The list grows as it is read, which follows a name like `package.module.NAME`.
        if isinstance(module, ModuleType) and module not in modules and not _is_library(module.__name__):
            modules.append(module)
            used += [vars(module).get(name) for name in names]
    yield from _ingredients(
        tuple(item for item in used if item is not None and not inspect.ismodule(item)), seen
    )


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that some code reads, its nested functions included."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


@functools.cache
def _source(filename: str) -> bytes:
    """A notebook's cell has no file, and is known by its bytecode alone."""
    path = Path(filename)
    return path.read_bytes() if path.is_file() else b""


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("cabriola").warning("Cabriola is compiling its kernels. Later runs reuse them.")


# Kernels use the compiler's options and the lanes' operators without naming them.
_TOOLKIT = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("__init__.py", "lanes.py"))
