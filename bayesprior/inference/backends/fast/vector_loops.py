"""Rewrites that let the compiler use vector instructions in the loops over trials.

One call keeps a whole fused loop scalar, be it to the C library or to the loop's own body,
once that is too long for LLVM to inline unasked. So does a scatter at the loop's end.
"""

import hashlib
import math
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from numpy.polynomial import Chebyshev, Polynomial
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph.basic import Apply
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key
from pytensor.link.numba.dispatch.scalar import numba_funcify_Composite
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.subtensor import AdvancedIncSubtensor
from scipy.special import erfcx

_LOG_2 = math.log(2)
_LOWEST = -600.0  # below it exp gives 0, as products would soon be subnormal and slow
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


def _halves(series: Any) -> tuple[tuple[float, ...], ...]:
    """Its even and odd terms, which run side by side, and are each short enough to be unrolled."""
    terms = series.convert(kind=Polynomial).coef
    return tuple(tuple(terms[first::2][::-1].tolist()) for first in (0, 1))


_EXP_EVEN, _EXP_ODD = _halves(Polynomial([1 / math.factorial(power) for power in range(12)]))
# erfcx(x) · (x + 4) is nearly flat in u = (x - 4) / (x + 4).
_ERFC_EVEN, _ERFC_ODD = _halves(
    Chebyshev.interpolate(lambda u: erfcx(4 * (1 + u) / (1 - u)) * 8 / (1 - u), 21)
)
_TAN_EIGHTH = math.tan(math.pi / 8)
# arctan(t) / t, in t².
_ARCTAN_EVEN, _ARCTAN_ODD = _halves(
    Chebyshev.interpolate(lambda s: np.arctan(s**0.5) / s**0.5, 9, (0, _TAN_EIGHTH**2))
)

_inlined = numba.njit(fastmath={"contract"}, forceinline=True, error_model="numpy")


@_inlined
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@_inlined
def vector_exp(x: float) -> float:
    """2ᵏ · exp(r) with |r| ≤ log(2) / 2."""
    k = np.floor(min(max(x, _LOWEST), 709.0) * (1 / _LOG_2) + 0.5)
    power_of_two = np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)
    r = x - k * _LOG_2
    series = _polynomial(_EXP_EVEN, r * r) + r * _polynomial(_EXP_ODD, r * r)
    return 0.0 if x < _LOWEST else series * power_of_two


@_inlined
def vector_log(x: float) -> float:
    """K · log(2) + 2 atanh((m - 1) / (m + 1)), where x = 2ᵏ · m and m is within √2 of 1."""
    subnormal = x < 1e-300
    bits = np.float64(x * 2.0**64 if subnormal else x).view(np.int64)
    k = (bits - 0x3FE6A09E667F3BCD) >> 52  # the bits of √½
    m = np.int64(bits - (k << 52)).view(np.float64)
    ratio, power = (m - 1) / (m + 1), np.float64(np.int32(k)) - (64.0 if subnormal else 0.0)
    finite = power * _LOG_2 + ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
    limit = -np.inf if x == 0 else (np.nan if x < 0 else x)
    return finite if (x > 0) & (x < np.inf) else limit


@_inlined
def vector_erfc(x: float) -> float:
    scale = 1 / (abs(x) + 4)
    u = 1 - 8 * scale
    series = _polynomial(_ERFC_EVEN, u * u) + u * _polynomial(_ERFC_ODD, u * u)
    tail = vector_exp(-x * x) * scale * series
    return 2 - tail if x < 0 else tail


@_inlined
def vector_arctan2(y: float, x: float) -> float:
    """Folded into the first octant, and measured from the nearer of its edges."""
    is_steep = abs(y) > abs(x)
    rise, run = abs(x) if is_steep else abs(y), abs(y) if is_steep else abs(x)
    is_far = rise > _TAN_EIGHTH * run
    t = (rise - run if is_far else rise) / (rise + run if is_far else (1.0 if run == 0 else run))
    square = t * t
    series = _polynomial(_ARCTAN_EVEN, square**2) + square * _polynomial(_ARCTAN_ODD, square**2)
    angle = t * series + (math.pi / 4 if is_far else 0.0)
    angle = math.pi / 2 - angle if is_steep else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y)


class _Exp(ps.Exp):
    function = vector_exp


class _Log(ps.Log):
    function = vector_log


class _Erfc(ps.Erfc):
    function = vector_erfc


class _ArcTan2(ps.ArcTan2):
    function = vector_arctan2


_VECTOR_FORMS = {ps.Exp: _Exp, ps.Log: _Log, ps.Erfc: _Erfc, ps.ArcTan2: _ArcTan2}


def _lower(op: Any, **_: Any) -> tuple[Any, str]:
    source = Path(__file__).read_bytes() + f"{__name__}.{type(op).__name__}".encode()
    return type(op).function, hashlib.sha256(source).hexdigest()


for _form in _VECTOR_FORMS.values():
    register_funcify_and_cache_key(_form)(_lower)


@node_rewriter([pt.exp, pt.log, pt.erfc, pt.arctan2])
def _use_vector_forms(graph: Any, node: Any) -> Any:
    form = _VECTOR_FORMS.get(type(node.op.scalar_op))
    return form and node.inputs[0].dtype == "float64" and [Elemwise(form())(*node.inputs)]


class _Fence(TypeCastingOp):
    """The identity, across which no rewrite sees."""

    __props__ = ()

    def make_node(self, x: Any) -> Any:
        return Apply(self, [x], [x.type()])


@node_rewriter([AdvancedIncSubtensor])
def _scatter_afterwards(graph: Any, node: Any) -> Any:
    """Only single values. Whole rows are scattered with vector instructions anyway."""
    target, values, *indices = node.inputs
    is_apart = values.owner and isinstance(values.owner.op, _Fence)
    if values.ndim and all(values.type.broadcastable[1:]) and not is_apart:
        return [node.op(target, _Fence()(values), *indices)]
    return None


class _InlinedBody(ps.Composite):
    pass


@register_funcify_and_cache_key(_InlinedBody)
def _lower_inlined(op: Any, node: Any, **options: Any) -> tuple[Any, str | None]:
    body, key = numba_funcify_Composite(op, node, **options)
    return numba_njit(body.py_func, forceinline=True), key


@node_rewriter([Elemwise])
def _inline_body(graph: Any, node: Any) -> Any:
    body = node.op.scalar_op
    if type(body) is not ps.Composite or all(node.outputs[0].type.broadcastable):
        return None
    # A bare scalar would be passed through a wrapper of PyTensor's own, which is not inlined.
    inputs = [_Fence()(each) if all(each.type.broadcastable) else each for each in node.inputs]
    return Elemwise(_InlinedBody(body.inputs, body.outputs))(*inputs, return_list=True)


def with_vector_loops(mode: Any) -> Any:
    """PyTensor fuses loops at position 49, after the rewrites that look for exp and log."""
    before = in2out(_use_vector_forms, _scatter_afterwards)
    return mode.register((before, 48), (in2out(_inline_body), 49.2))
