"""PyTensor graphs: putting data into them, and running them on NumPy without compiling."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache, wraps
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
import scipy.linalg  # noqa: F401  (its own BLAS must be loaded before thread pools are listed)
from numpy.typing import ArrayLike, NDArray
from pytensor.compile.mode import Mode
from pytensor.gradient import disconnected_grad
from threadpoolctl import ThreadpoolController

type Tensor = Any
type Array = NDArray[Any]

NUMPY_MODE = Mode(linker="py", optimizer=None)


def in_double_precision[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """For whatever builds graphs. The user's own PyTensor settings may ask for single precision."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with pytensor.config.change_flags(floatX="float64"):
            return function(*args, **kwargs)

    return call


def data(values: ArrayLike) -> Tensor:
    """Numbers that depend on the trials. Unlike a constant, they can change without a recompile."""
    is_graph = isinstance(values, pt.TensorVariable)
    return values if is_graph else pytensor.shared(np.array(values, order="C"))


# Zero, except in the search for the mode: at a kink, curvature says nothing of a posterior's width.
KINK_ROUNDING = data(0.0)


def numpy_function(
    inputs: Sequence[Tensor], outputs: Sequence[Tensor], mode: Any = NUMPY_MODE
) -> Callable[..., Any]:
    function = pytensor.function(list(inputs), list(outputs), mode=mode, on_unused_input="ignore")
    return np.errstate(all="ignore")(function)  # a switch computes the branch it discards too


def evaluate(*outputs: Tensor) -> list[Array]:
    return numpy_function([], [pt.as_tensor(output) for output in outputs])()


def with_gradient_of(surrogate: Tensor, value: Tensor) -> Tensor:
    """A value that was found without gradients, given those of something simpler."""
    return value + (surrogate - disconnected_grad(surrogate))


def take_rows(table: Tensor, rows: Tensor) -> Tensor:
    """One row serves for all. A single column is several times quicker to gather as a vector."""
    if table.type.shape[0] == 1:
        return table
    return table[:, 0][rows][:, None] if table.type.shape[1] == 1 else table[rows]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """The matrices are small, and on a busy machine BLAS's threads make them many times slower."""
    return _thread_pools().limit(limits=1)
