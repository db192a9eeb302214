"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.extending import is_jitted
from numpy.typing import NDArray

from cabriola.envs.jit.cache import KernelFile
from cabriola.envs.jit.numba_internals import entry_point
from cabriola.envs.jit.numba_internals.dispatchers import EntryKernel, InnerKernel

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array. Kernels get it by reference, and its fields are attributes."""

Function = TypeVar("Function", bound=Callable[..., Any])

_AS_PYTHON = numba.config.DISABLE_JIT  # type: ignore[attr-defined]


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
    return function if _AS_PYTHON else cast(Function, InnerKernel(function, {}, {}))


def inline_kernel(function: Function) -> Function:
    """Like `kernel`, but always merged into its caller, so that constants fold and loops vectorise."""
    return function if _AS_PYTHON else cast(Function, InnerKernel(function, {}, {"forceinline": True}))


def entry_kernel(owner: str) -> Callable[[Function], Function]:
    """A decorator that compiles a function for Python to call. It releases the GIL and is cached on disk.

    `owner`, usually a game's name, labels its cache files, since a generic kernel has a copy for each game.
    """

    def compile_lazily(function: Function) -> Function:
        if _AS_PYTHON:
            return function
        function.__qualname__ = f"{owner}.{function.__name__}"
        return cast(Function, EntryKernel(function, KernelFile))

    return compile_lazily


def unchecked(entry: Any, *examples: Any) -> Callable[..., Any]:
    """Compile the entry kernel `entry` for arguments of the types of `examples`, and return it.

    The result skips numba's look at the types, which takes longer than a step of one game. So the caller
    must make sure of them.
    """
    return entry_point(entry, tuple(map(numba.typeof, examples))) if is_jitted(entry) else entry
