"""Every private part of numba that Cabriola uses.

Reading a part that has changed raises by itself. Assigning to one would not, so each assignment is followed
by a check that it took effect.
"""

import itertools
import os
import pickle
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import cgutils as cgutils
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import CompileResultCacheImpl
from numba.core.serialize import dumps
from numba.core.typing.templates import builtin_registry

# Without numba's runtime a kernel cannot allocate, and pays for no reference counting.
# numba refuses an option that it does not know.
ENTRY_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INNER_OPTIONS: dict[str, Any] = {**ENTRY_OPTIONS, "no_cpython_wrapper": True}


def _require(still_works: bool, part: str) -> None:
    if not still_works:
        raise RuntimeError(
            f"Cabriola relies on {part}, which has changed in numba {numba.__version__}. "
            "Install an older numba or a newer Cabriola."
        )


def number_functions_afresh() -> None:
    """Start the serial numbers in numba's symbols at random, where it counts from 1 in every process.

    Two games' copies of a generic kernel, cached by different processes, could otherwise share a symbol, and
    a process that loaded both would run the first for either game.
    """
    first = secrets.randbits(62)
    FunctionIdentity._unique_ids = itertools.count(first)
    _require(FunctionIdentity.from_function(_require).unique_id >= first, "FunctionIdentity._unique_ids")


number_functions_afresh()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=number_functions_afresh)


def entry_point(dispatcher: Any, signature: tuple[Any, ...]) -> Callable[..., Any]:
    """Compile a jitted function for one `signature`, and return the form that checks no types."""
    compiled = dispatcher.compile(signature)
    _require(callable(compiled), "Dispatcher.compile")
    return compiled


def definition(dispatcher: Any) -> tuple[Any, ...]:
    """A jitted function's Python function, and the options that it was given."""
    return dispatcher.py_func, dispatcher.targetoptions, dispatcher.locals


def overloads() -> list[Callable[..., Any]]:
    """Every function that has been decorated with `@overload` or its like, numba's own among them."""
    found = [each._overload_func for each in builtin_registry.functions if hasattr(each, "_overload_func")]
    _require(bool(found), "the register of overloads")
    return found


def llvm_value(array: Any) -> Any:
    """The LLVM value of an array that `context.make_array` built."""
    return array._getvalue()


class DiskCache(ABC):
    """Takes the place of a jitted function's cache, and leaves a subclass to name, read and write the files.

    It has no base class of numba's, whose idle methods would hide a renamed one.
    """

    @classmethod
    def install(cls, dispatcher: Any) -> None:
        """Give a jitted function this cache, unless it has no source file or no folder is writable."""
        try:
            store = CompileResultCacheImpl(dispatcher.py_func)
        except RuntimeError:
            return
        dispatcher._cache = cache = cls(dispatcher, store)
        _require(dispatcher.stats.cache_path == cache.cache_path, "Dispatcher._cache")

    def __init__(self, dispatcher: Any, store: Any) -> None:
        self.dispatcher, self._store = dispatcher, store
        self.cache_path: str = store.locator.get_cache_path()
        self._paths: dict[Any, Path] = {}

    @abstractmethod
    def suffix(self, signature: Any, machine: Any) -> str:
        """The end of the name of the file that holds the function, as compiled for these."""

    @abstractmethod
    def read(self, path: Path) -> bytes | None:
        """What was written to `path`, or `None` to have the function compiled."""

    @abstractmethod
    def write(self, path: Path, payload: bytes) -> None:
        """Store a compiled function."""

    # numba calls these: the first before it compiles, and the second after.

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The stored function for `signature`, or `None` to have it compiled."""
        context.refresh()
        name = self._store.filename_base + self.suffix(signature, context.codegen().magic_tuple())
        path = self._paths[signature] = Path(self.cache_path, name)
        payload = self.read(path)
        try:
            return None if payload is None else self._store.rebuild(context, pickle.loads(payload))
        except ImportError:  # It was compiled from the same file under a module name that is gone.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store the function that was `compiled` for `signature`, if numba can cache it."""
        if self._store.check_cachable(compiled):
            self.write(self._paths[signature], dumps(self._store.reduce(compiled)))
