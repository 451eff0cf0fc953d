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
