"""How kernels are compiled, and a disk cache that cannot go stale."""

import contextlib
import functools
import hashlib
import itertools
import logging
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array. Kernels get it by reference, and its fields are attributes."""

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime a kernel cannot allocate, and pays for no reference counting.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}


def _number_functions_afresh() -> None:
    """numba's symbols hold a serial number, which it counts from 1 in every process.

    Two games' copies of a generic kernel, cached by different processes, could then share a symbol, and a
    process that loaded both would run the first for either game.
    """
    FunctionIdentity._unique_ids = itertools.count(secrets.randbits(62))


_number_functions_afresh()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_number_functions_afresh)


def record_type(**fields: Any) -> np.dtype:
    """A structured dtype whose elements have attributes, both compiled and in plain Python."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def copied(records: Array, times: int = 1) -> Array:
    """NumPy's own copy goes field by field, and takes twenty times as long."""
    return np.frombuffer(bytearray(records.tobytes() * times), records.dtype)


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return cast(Function, numba.njit(**_INNER_OPTIONS)(function))


def inline_kernel(function: Function) -> Function:
    """A kernel that is always merged into its caller, so that constants fold and loops vectorise."""
    return cast(Function, numba.njit(forceinline=True, **_INNER_OPTIONS)(function))


def entry_kernel(owner: str) -> Callable[[Function], Function]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk.

    `owner` tells apart the copies of one generic kernel that are made for different games.
    """

    def compile_lazily(function: Function) -> Function:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return function
        function.__qualname__ = f"{owner}.{function.__name__}"
        dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
        with contextlib.suppress(RuntimeError):  # No folder is writable: compile in every process.
            dispatcher._cache = _CallGraphCache(function)
        return dispatcher

    return compile_lazily


def unchecked(entry: Any, *examples: Any) -> Callable[..., Any]:
    """An entry kernel for arguments of the examples' types only, which the caller must make sure of.

    It skips numba's look at the types, which takes longer than a step of one game.
    """
    return entry.compile(tuple(map(numba.typeof, examples))) if hasattr(entry, "py_func") else entry


class _CallGraphCache(FunctionCache):
    """numba's cache watches a kernel's own file. This one watches everything that the kernel uses."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())  # type: ignore[attr-defined]
        for toolkit_file in ("jit.py", "lanes.py"):  # Kernels use these without naming them.
            digest.update(_source(str(Path(__file__).with_name(toolkit_file))))
        for ingredient in _ingredients(self._py_func, set()):
            digest.update(ingredient)
        self._cache_file = IndexDataCacheFile(self._cache_path, self._impl.filename_base, digest.digest())
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs a recompile, not the run.
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # The stock key pickles the closure, whose kernels differ in every process.
        return sig, codegen.magic_tuple()


def _ingredients(value: Any, seen: set[int]) -> Iterator[bytes]:
    """The source files and constants that get compiled into a kernel."""
    value = getattr(value, "py_func", value)
    if isinstance(value, np.ndarray):
        yield value.tobytes()
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, int | float | str | np.generic):
        yield repr(value).encode()
    elif isinstance(value, FunctionType) and id(value) not in seen:
        seen.add(id(value))
        yield _source(value.__code__.co_filename)
        names = value.__code__.co_names
        used = [value.__globals__.get(name) for name in names]
        used += [cell.cell_contents for cell in value.__closure__ or ()]
        modules = [module for module in used if isinstance(module, ModuleType) and module is not np]
        used += [vars(module).get(name) for module in modules for name in names]
        yield from _ingredients(tuple(used), seen)


@functools.cache
def _source(filename: str) -> bytes:
    path = Path(filename)
    return hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b""


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("cabriola").warning("Cabriola is compiling its kernels. Later runs reuse them.")
