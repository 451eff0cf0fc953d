"""An exponential that the compiler can vectorise.

Numba calls the C library's exp once for each element, which stops a loop from using vector
instructions. With the measurement summed out, those calls were half of the time of a gradient.
"""

import hashlib
import math
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key
from pytensor.tensor.elemwise import Elemwise

_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_LOG_2 = math.log(2)
_LOWEST = -600.0  # below it the result is 0, as products would soon be subnormal and slow


@numba.njit(fastmath={"contract"}, forceinline=True)
def vector_exp(x: float) -> float:
    """2ᵏ · exp(r) with |r| ≤ log(2) / 2, to a relative error under 1e-13."""
    k = np.floor(min(max(x, _LOWEST), 709.0) * (1 / _LOG_2) + 0.5)
    r, series = x - k * _LOG_2, 0.0
    for coefficient in _TAYLOR:
        series = series * r + coefficient
    power_of_two = np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)
    return 0.0 if x < _LOWEST else series * power_of_two


class _VectorExp(ps.Exp):
    pass


@register_funcify_and_cache_key(_VectorExp)
def _lower(op: Any, **_: Any) -> tuple[Any, str]:
    return vector_exp, hashlib.sha256(Path(__file__).read_bytes()).hexdigest()


@node_rewriter([pt.exp])
def _use_vector_exp(graph: Any, node: Any) -> Any:
    if type(node.op.scalar_op) is ps.Exp and node.inputs[0].dtype == "float64":
        return [Elemwise(_VectorExp())(*node.inputs)]
    return None


def with_vector_exp(mode: Any) -> Any:
    """The swap comes after the rewrites that look for exp, and before loops are fused."""
    return mode.register((in2out(_use_vector_exp), 48))
