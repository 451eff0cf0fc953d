"""A log density and its gradient as a C function, compiled once for each shape of graph.

Whatever depends on the data alone is computed beforehand and passed in by address. What is left
of the graph is the key to Numba's disk cache, so another data set, in this process or a later
one, skips differentiating, rewriting and compiling alike.
"""

import ctypes
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from numba import types
from numba.extending import overload
from nutpie.compile_pymc import address_as_void_pointer
from pytensor.compile.mode import get_mode
from pytensor.graph.basic import Constant
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors, toposort
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch import numba_funcify
from pytensor.tensor.subtensor import AdvancedSubtensor

from bayesprior.graphs import Array, Tensor, evaluate
from bayesprior.inference.backends.base import Backend, Start, value_and_gradient
from bayesprior.inference.backends.fast.linking import ForLinking, SelfContained
from bayesprior.inference.backends.fast.nutpie_model import nutpie_model
from bayesprior.inference.backends.fast.vector_loops import with_vector_loops

_DOUBLES = types.CPointer(types.double)
_SIGNATURE = types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr)
_FAST_MATH = {"arcp", "contract", "afn", "reassoc", "nsz"}  # all but those that assume no NaN

# nutpie's calling convention: 0 is success, and a positive code rejects the point.
_SOURCE = """
def log_density(size, point, gradient, value, addresses):
    table = carray(addresses, {entries}, int64)
    result, slope = graph(carray(point, size), {arguments})
    out = carray(gradient, size)
    value[0] = check = result.item()
    for i in range(size):
        out[i] = slope[i]
        check += 0 * slope[i]
    return 0 if isfinite(check) else 3
"""

_compiled: dict[str, Any] = {}


@dataclass(frozen=True)
class FastDensity:
    function: Any  # a numba.cfunc
    arrays: tuple[Array, ...]

    backend: ClassVar[Backend] = "fast"

    @classmethod
    def compile(cls, point: Tensor, inputs: Sequence[Tensor], log_density: Tensor) -> "FastDensity":
        fixed = _fixed_inputs([point, *inputs], log_density)
        holders = [pt.tensor(dtype=each.dtype, shape=each.type.shape) for each in fixed]
        log_density = clone_replace(log_density, dict(zip(fixed, holders, strict=True)))
        arguments = [point, *inputs, *holders]
        key = _fingerprint(arguments, [log_density])
        if key not in _compiled:
            _compiled[key] = _compile(arguments, log_density, key)
        blanks = [np.zeros((0,) * each.ndim) for each in inputs]
        values = [np.array(value, order="C") for value in evaluate(*fixed)]
        density = cls(_compiled[key], (*blanks, *values))
        density.for_nutpie(1, np.zeros)  # if this fails, it should while there is another way
        return density

    def for_nutpie(self, size: int, start: Start) -> Any:
        return nutpie_model(self.function, self.addresses, size, start)

    @cached_property
    def addresses(self) -> Array:
        """Each array's address, then its shape."""
        entries = [n for array in self.arrays for n in (array.ctypes.data, *array.shape)]
        return np.array(entries, dtype=np.int64)

    def given(self, inputs: Sequence[Any]) -> "FastDensity":
        leading = tuple(np.array(each, dtype=float, order="C") for each in inputs)
        return replace(self, arrays=leading + self.arrays[len(leading) :])

    def __call__(self, point: Array) -> tuple[float, Array]:
        point = np.ascontiguousarray(point, dtype=float)
        gradient, value = np.zeros_like(point), np.full(1, np.nan)
        pointers = (
            a.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for a in (point, gradient, value)
        )
        failed = self.function.ctypes(len(point), *pointers, self.addresses.ctypes.data)
        return (-np.inf, np.zeros_like(point)) if failed else (value[0], gradient)


def _fixed_inputs(varying: list[Tensor], output: Tensor) -> list[Tensor]:
    """The largest subgraphs that depend on data but on nothing in `varying`."""
    moving = set(varying)
    from_data = {v for v in ancestors([output]) if not v.owner and not isinstance(v, Constant)}
    found: dict[Tensor, None] = {}
    for node in toposort([output]):
        gives_arrays = all(isinstance(v.type, pt.TensorType) for v in node.outputs)
        # Gathering rows costs nothing once it is fused, and done beforehand it floods the cache.
        gathers_rows = isinstance(node.op, AdvancedSubtensor) and node.outputs[0].ndim == 2
        if moving.intersection(node.inputs) or not gives_arrays or gathers_rows:
            moving.update(node.outputs)
            found |= dict.fromkeys(v for v in node.inputs if v in from_data and v not in moving)
        elif from_data.intersection(node.inputs):
            from_data.update(node.outputs)
    return list(found)


def _fingerprint(arguments: list[Tensor], outputs: list[Tensor]) -> str:
    digest = hashlib.sha256(_toolchain())
    names = {variable: f"{i} {_type_name(variable)}" for i, variable in enumerate(arguments)}
    digest.update(repr(list(names.values())).encode())
    for node in toposort(outputs):
        if isinstance(node.op, HasInnerGraph):
            digest.update(_fingerprint(node.op.inner_inputs, node.op.inner_outputs).encode())
        settings = [getattr(node.op, name) for name in getattr(node.op, "__props__", ())]
        digest.update(f"{node.op} {[str(each) for each in settings]}".encode())
        for variable in node.inputs:
            digest.update(names.get(variable, _type_name(variable)).encode())
            if isinstance(variable, Constant):
                value = variable.data
                digest.update(
                    value.tobytes() if hasattr(value, "tobytes") else repr(value).encode()
                )
        for variable in node.outputs:
            names[variable] = f"{len(names)} {_type_name(variable)}"
    return digest.hexdigest()


def _type_name(variable: Tensor) -> str:
    """The repr of a type with no settings, such as None's, holds its address in this process."""
    kind = variable.type
    return repr(
        [type(kind).__name__, *(getattr(kind, name) for name in getattr(kind, "__props__", ()))]
    )


@cache
def _toolchain() -> bytes:
    versions = [version(name) for name in ("pytensor", "pymc", "numba", "numpy", "scipy")]
    here = Path(__file__)
    sources = [here, *map(here.with_stem, ("linking", "vector_loops")), here.parents[1] / "base.py"]
    return repr(versions).encode() + b"".join(path.read_bytes() for path in sources)


def _compile(arguments: list[Tensor], log_density: Tensor, key: str) -> Any:
    def graph(*args: Any) -> Any: ...

    @cache
    def differentiate() -> Any:
        outputs = value_and_gradient(arguments[0], log_density)
        mode = with_vector_loops(get_mode("NUMBA"))
        function = pytensor.function(arguments, outputs, mode=mode, on_unused_input="ignore")
        return numba_funcify(function.maker.fgraph).py_func

    # Numba asks for the body of `graph` only when its cache has no entry under the key.
    options = {"fastmath": _FAST_MATH, "pipeline_class": ForLinking}
    overload(graph, strict=False, jit_options=options)(lambda *_: differentiate())

    reads, entry = [], 0
    for each in arguments[1:]:
        shape = "".join(f"table[{entry + 1 + axis}], " for axis in range(each.ndim))
        reads.append(f"carray(pointer(table[{entry}]), ({shape}), types.{each.dtype})")
        entry += 1 + each.ndim
    source = _SOURCE.format(entries=entry, arguments=", ".join(reads))
    names = {
        "carray": numba.carray,
        "pointer": address_as_void_pointer,
        "types": types,
        "int64": types.int64,
        "isfinite": np.isfinite,
        "graph": graph,
        "__name__": __name__,
    }
    function = compile_numba_function_src(source, "log_density", names, cache_key=key)
    return numba.cfunc(_SIGNATURE, cache=True, pipeline_class=SelfContained)(function)
