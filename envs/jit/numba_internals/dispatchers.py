"""The two kinds of kernel, as numba's dispatchers."""

import contextlib
import gc
import pickle
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from numba import types
from numba.core import entrypoints
from numba.core.compiler import CompileResult
from numba.core.errors import TypingError
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature

from cabriola.envs.jit.numba_internals import require
from cabriola.envs.jit.numba_internals.linking import EntryCompiler, InnerCompiler

# Without numba's runtime a kernel cannot allocate, and pays for no reference counting.
# numba refuses an option that it does not know.
_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class InnerKernel(CPUDispatcher):
    """A function that only kernels can call. numba passes the same arguments when it unpickles one."""

    def __init__(self, function: Callable[..., Any], locals: dict[str, Any], options: dict[str, Any]) -> None:
        super().__init__(function, locals, {**_OPTIONS, **options, "no_cpython_wrapper": True}, InnerCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba would compile a copy for each constant argument. Only a kernel that needs one gets that."""
        if (plain := tuple(map(types.unliteral, args))) != tuple(args):
            with contextlib.suppress(TypingError):
                return super().get_call_template(plain, kws)
        return super().get_call_template(args, kws)


class CacheFile(Protocol):
    """Where one compiled kernel is kept."""

    def read(self) -> bytes | None: ...

    def write(self, payload: bytes) -> None: ...

    def claim(self) -> contextlib.AbstractContextManager[None]: ...


class EntryKernel(CPUDispatcher):
    """A function that Python calls, without the GIL. `cache_file(kernel, signature, machine)` keeps it."""

    targetctx: Any

    def __init__(self, function: Callable[..., Any], cache_file: Callable[..., CacheFile]) -> None:
        super().__init__(function, {}, {**_OPTIONS, "nogil": True}, EntryCompiler)
        self._cache_file = cache_file
        self._cache = cache = _Cache()
        require(self.stats.cache_path is cache.cache_path, "Dispatcher._cache")

    def compile(self, signature: Any) -> Any:
        """Load the kernel for these types. If it is not cached, one process compiles it and others wait."""
        arguments = tuple(normalize_signature(signature)[0])
        if arguments in self.overloads:
            return super().compile(arguments)
        entrypoints.init_all()  # Other packages' extensions of numba go into the file's name.
        file = self._cache_file(self, arguments, self.targetctx.codegen().magic_tuple())
        self._cache.files[arguments] = file
        with contextlib.nullcontext() if file.read() else file.claim(), _without_garbage_collection():
            return super().compile(arguments)


class _Cache:
    """What a dispatcher calls before and after it compiles. A base class would hide a renamed method."""

    cache_path = "see cabriola.envs.jit.cache"

    def __init__(self) -> None:
        self.files: dict[Any, CacheFile] = {}

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own also loads all of its compiler, which would take longer than a short match."""
        payload = self.files[signature].read()
        try:
            return None if payload is None else CompileResult._rebuild(context, *pickle.loads(payload))
        except ImportError:  # It was compiled from the same file under a module name that is gone.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # Those are addresses in this process.
            self.files[signature].write(dumps(compiled._reduce()))


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes millions of objects that stay alive, and each collection would visit them all."""
    with contextlib.ExitStack() as stack:
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        yield
