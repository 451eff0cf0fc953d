"""Handing nutpie a C function, which its chains then call with no Python in between."""

import hashlib
from functools import cache
from typing import Any

import numba
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel
from pytensor.link.numba.cache import compile_numba_function_src

from bayesprior.graphs import Array
from bayesprior.inference.backends.base import Start

# As source, so that it is cached with the rest and not beside this file, which may be read-only.
_COPY = """
def copy_point(size, expanded, point, out, addresses):
    for i in range(size):
        out[i] = point[i]
    return 0
"""


def nutpie_model(function: Any, addresses: Array, size: int, start: Start) -> Any:
    return CompiledPyMCModel(
        dims={},
        compiled_logp_func=function,
        compiled_expand_func=_copy_point(),
        initial_point_func=start,
        shared_data={},
        shared_var_keys={},
        user_data=addresses,
        n_expanded=size,
        shape_info=(["point"], [slice(0, size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        _n_dim=size,
        _shapes={"point": (size,)},
        _coords={},
    )


@cache
def _copy_point() -> Any:
    """The sampler's "expand" step. Everything else is computed from the points afterwards."""
    doubles = types.CPointer(types.double)
    signature = types.int64(types.uint64, types.uint64, doubles, doubles, types.voidptr)
    names = {"__name__": __name__}
    key = hashlib.sha256((__name__ + _COPY).encode()).hexdigest()  # a cached one names its module
    copy = compile_numba_function_src(_COPY, "copy_point", names, cache_key=key)
    return numba.cfunc(signature, cache=True)(copy)
