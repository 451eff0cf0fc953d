"""A Numba compiler whose machine code calls only its own copies of functions.

Numba leaves each callee as a weak symbol, so a process runs whichever copy it loaded first. Copies
round differently, and a seed would then give other draws just after compiling than ever after.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal


class SelfContained(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        library = _Library(target.codegen(), "self_contained")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)


class _Unfinished(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        for library in dict.fromkeys(self._linking_libraries):
            self._reload_init.update(library._reload_init)
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self._finalized = True


class ForLinking(Compiler):
    """For a function that only a `SelfContained` one calls, which optimises and assembles both."""

    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        super().__init__(typing, target, _Unfinished(target.codegen(), "for_linking"), *others)
        self.state.flags.no_compile = True

    def compile_extra(self, function: Any) -> Any:
        # Numba files a callee under its entry point, which has to be some built-in of its own.
        result = super().compile_extra(function)._replace(entry_point=[].copy)
        callee = result.entry_point, result.fndesc, [result.library]
        result.target_context.insert_user_function(*callee)
        return result
