"""A digest of everything that goes into a compiled kernel, from whichever file it comes.

It follows the names that the code reads. So it cannot see what an `@overload` or an `@intrinsic` imports in
its own body or reads from a file, nor code that is registered through numba's low-level API.
"""

import enum
import functools
import hashlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.extending import is_jitted

from cabriola.envs.jit.numba_internals import definition, overloads

_VERSIONS = sys.version, np.__version__, numba.__version__, llvmlite.__version__
# Kernels use this package's lowerings and operators without naming them.
_TOOLKIT = sorted(hashlib.sha256(file.read_bytes()).digest() for file in Path(__file__).parent.rglob("*.py"))
_PLAIN = (int, float, complex, str, bytes, range, slice, np.dtype, numba.types.Type, type(None))


def kernel_digest(kernel: Any, signature: Any, machine: Any) -> str:
    """The hex digest of a jitted function as compiled for the types in `signature` and for `machine`."""
    settings = numba.config.BOUNDSCHECK, numba.config.OPT  # type: ignore[attr-defined]
    context = repr((signature, list(map(_field_names, signature)), machine, settings, _VERSIONS))
    # Nothing leads from a function to its overloads, so all those from outside the libraries count.
    extensions = [function for function in overloads() if not _is_library(function.__module__)]
    digest = hashlib.sha256()
    for part in (context.encode(), *_TOOLKIT, *_parts((kernel, extensions), {})):
        digest.update(b"%d:%b" % (len(part), part))
    return digest.hexdigest()


def _field_names(kind: Any) -> list[Any]:
    """The name of a named tuple's type leaves them out."""
    named, nested = (isinstance(kind, base) for base in (numba.types.BaseNamedTuple, numba.types.BaseTuple))
    return [*(kind.fields if named else ()), *map(_field_names, kind if nested else ())]


def _parts(value: Any, seen: dict[int, tuple[int, Any]]) -> Iterator[bytes]:
    """Describe a value and all that it leads to. `seen` numbers the objects so far, and keeps them alive."""
    if isinstance(value, np.ndarray | np.generic):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif isinstance(value, _PLAIN):
        yield repr(value).encode()
    elif id(value) in seen:
        yield b"same as %d" % seen[id(value)][0]
    else:
        if not isinstance(value, tuple | frozenset):  # Whether equal constants are one object is an accident.
            seen[id(value)] = len(seen), value
        contents = _contents(value)
        yield repr((type(value).__name__, len(contents))).encode()
        for item in contents:
            yield from _parts(item, seen)


def _contents(value: Any) -> tuple[Any, ...]:
    if isinstance(value, tuple | list):
        return getattr(value, "_fields", None), *value
    if isinstance(value, set | frozenset):
        return tuple(sorted(value, key=repr))
    if isinstance(value, Mapping):
        return tuple(value.items())
    if isinstance(value, enum.Enum):
        return value.name, value.value, type(value)
    if isinstance(value, enum.EnumMeta):
        return tuple(value.__members__.items())
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, value.co_consts
    if isinstance(value, ModuleType):  # The function that reads it adds the attributes.
        return (value.__name__,)
    if is_jitted(value):
        return definition(value)
    if isinstance(value, FunctionType) and not _is_library(value.__globals__.get("__name__")):
        # numba imports a kernel's module by name as it loads, so one file under two names is two kernels.
        return value.__module__, _source_digest(value.__code__.co_filename), *_used_by(value)
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    module = getattr(value, "__module__", None) or type(value).__module__
    # An intrinsic, a ufunc or a static method wraps its function.
    outline = module, getattr(value, "__name__", None), getattr(value, "__wrapped__", None)
    owner = module if isinstance(value, type) else type(value).__module__
    if _is_library(owner) and not isinstance(value, SimpleNamespace):
        return outline
    attributes = {name: item for name, item in getattr(value, "__dict__", {}).items() if name[:2] != "__"}
    return *outline, attributes, value.__bases__ if isinstance(value, type) else type(value)


def _used_by(function: FunctionType) -> list[Any]:
    """A function's code, defaults, closure and globals, and the attributes of modules that it may read."""
    names = list(dict.fromkeys(_names(function.__code__)))
    used = [function.__code__, *(function.__defaults__ or ()), function.__kwdefaults__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    used += [function.__globals__.get(name) for name in names]
    modules: list[ModuleType] = []
    for module in used:  # The list grows as it is read, which follows a name like `package.module.NAME`.
        if isinstance(module, ModuleType) and module not in modules and not _is_library(module.__name__):
            modules.append(module)
            used += [getattr(module, name, None) for name in names]
    return used


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that some code reads, its nested functions included."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@functools.cache
def _is_library(module: str | None) -> bool:
    """Whether `_VERSIONS` covers a module. A user's own file may have the name of a standard one."""
    package = (module or "").partition(".")[0]
    if package in sys.stdlib_module_names:
        file = getattr(sys.modules.get(package), "__file__", None)
        return file is None or Path(file).is_relative_to(Path(enum.__file__).parent)
    return package in ("numba", "numpy", "llvmlite")


@functools.cache
def _source_digest(filename: str) -> str:
    """A notebook's cell has no file, and is known by its bytecode alone."""
    path = Path(filename)
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
