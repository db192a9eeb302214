"""How kernels are compiled."""

import contextlib
import itertools
import os
import secrets
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.bytecode import FunctionIdentity
from numpy.typing import NDArray

from cabriola.envs.jit.cache import KernelCache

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
    """The dtype of a record whose `fields` are attributes, both in kernels and in plain Python.

    Each keyword names a field, and gives its NumPy type or a `(type, shape)` pair.
    """
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def copied(records: Array, times: int = 1) -> Array:
    """A flat copy of the array `records`, repeated `times` over. NumPy's takes twenty times as long."""
    return np.frombuffer(bytearray(records.tobytes() * times), records.dtype)


def read_only(array: Array) -> Array:
    """A view of `array` that cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view


def kernel(function: Function) -> Function:
    """Decorate a function to be compiled. Only other kernels can call it, and it cannot allocate."""
    return cast(Function, numba.njit(**_INNER_OPTIONS)(function))


def inline_kernel(function: Function) -> Function:
    """Like `kernel`, but always merged into its caller, so that constants fold and loops vectorise."""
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
            dispatcher._cache = KernelCache(cast(FunctionType, function))
        return dispatcher

    return compile_lazily


def unchecked(entry: Any, *examples: Any) -> Callable[..., Any]:
    """Compile the entry kernel `entry` for arguments of the types of `examples`, and return it.

    The result skips numba's look at the types, which takes longer than a step of one game. So the caller
    must make sure of them.
    """
    return entry.compile(tuple(map(numba.typeof, examples))) if hasattr(entry, "py_func") else entry
