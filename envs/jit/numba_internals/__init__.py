"""Every private part of numba that Cabriola uses is in this package.

Reading a part that has changed raises by itself. Assigning to one or overriding one would not, so each is
followed by a check that it took effect.
"""

import itertools
import os
import secrets
from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils as cgutils
from numba.core.bytecode import FunctionIdentity
from numba.core.typing.templates import builtin_registry


def require(still_works: bool, part: str) -> None:
    """Raise `RuntimeError` unless a private `part` of numba still works as it did."""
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
    require(FunctionIdentity.from_function(require).unique_id >= first, "FunctionIdentity._unique_ids")


number_functions_afresh()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=number_functions_afresh)


def entry_point(dispatcher: Any, signature: tuple[Any, ...]) -> Callable[..., Any]:
    """Compile a jitted function for one `signature`, and return the form that checks no types."""
    compiled = dispatcher.compile(signature)
    require(callable(compiled), "Dispatcher.compile")
    return compiled


def definition(dispatcher: Any) -> tuple[Any, ...]:
    """A jitted function's Python function, and the options that it was given."""
    return dispatcher.py_func, dispatcher.targetoptions, dispatcher.locals


def overloads() -> list[Callable[..., Any]]:
    """Every function that has been decorated with `@overload` or its like, numba's own among them."""
    found = [each._overload_func for each in builtin_registry.functions if hasattr(each, "_overload_func")]
    require(bool(found), "the register of overloads")
    return found


def llvm_value(array: Any) -> Any:
    """The LLVM value of an array that `context.make_array` built."""
    return array._getvalue()
