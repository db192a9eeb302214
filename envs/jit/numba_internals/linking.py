"""Compilers that have LLVM optimise an entry kernel once, together with all that it calls.

numba optimises each function by itself and turns it into machine code, and then does both again within every
caller. An inner kernel only ever runs within an entry kernel, so here it stays as the IR that numba wrote.
"""

from typing import Any, ClassVar

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary, RuntimeLinker
from numba.core.compiler import Compiler

from cabriola.envs.jit.numba_internals import require


class _Library(JITCodeLibrary):
    _codegen: Any

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _EntryLibrary(_Library):
    def finalize(self) -> None:
        """Link in all that the kernel calls, optimise the whole, and make its machine code."""
        module, callees = self._final_module, self._callees()
        inner = [library for library in callees if isinstance(library, _InnerLibrary)]
        exported = {function.name for function in module.functions if not function.is_declaration}
        for library in inner:
            module.link_in(library._final_module, preserve=True)
        # Kernels that call each other in a circle find each other by name.
        exported |= {each.name.removeprefix(RuntimeLinker.PREFIX) for each in module.global_variables}
        for function in module.functions:
            if function.linkage == Linkage.external and not function.is_declaration:
                function.linkage = Linkage.external if function.name in exported else Linkage.linkonce_odr
        for library in callees:  # These go last, since LLVM takes only what is called from them.
            if library not in inner:
                module.link_in(library._get_module_for_linking(), preserve=True)

        passes, builder = self._codegen._module_pass_manager()
        passes.run(module, builder)
        self._finalize_final_module()
        for library in inner:
            self._codegen.set_env(*library.environment)

    def _callees(self) -> list[Any]:
        found = list(dict.fromkeys(self._linking_libraries))
        for library in found:  # The list grows as it is read.
            if isinstance(library, _InnerLibrary):
                found += [each for each in dict.fromkeys(library._linking_libraries) if each not in found]
        return found


class _InnerLibrary(_Library):
    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> "_InnerLibrary":
        """numba asks for it to call `set_env`, which has to wait until there is machine code."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        self.environment = name, environment

    def _get_module_for_linking(self) -> Any:
        """For a caller that numba's own compiler builds, such as a user's `njit` function."""
        if self._shared_module is None:
            self._whole = whole = _EntryLibrary(self._codegen, self.name)
            whole._final_module, whole._linking_libraries = (
                self._final_module.clone(),
                self._linking_libraries,
            )
            self._shared_module = whole._get_module_for_linking()
            self._codegen.set_env(*self.environment)
        return self._shared_module


class _Compiler(Compiler):
    library_type: ClassVar[type[_Library]]

    def compile_extra(self, function: Any) -> Any:
        library = self.state.library = self.library_type(
            self.state.targetctx.codegen(), function.__qualname__
        )
        library.enable_object_caching()
        compiled = super().compile_extra(function)
        require(compiled.library is library, "the library in a compiler's state")
        return compiled


class EntryCompiler(_Compiler):
    """Compiles a kernel that Python calls."""

    library_type = _EntryLibrary


class InnerCompiler(_Compiler):
    """Compiles a kernel that only kernels call, as far as its IR."""

    library_type = _InnerLibrary
