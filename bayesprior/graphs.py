"""PyTensor graphs: putting data into them, and running them on NumPy without compiling."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
import scipy.linalg  # noqa: F401  (its own BLAS must be loaded before thread pools are listed)
from numpy.typing import ArrayLike, NDArray
from pytensor.compile.mode import Mode
from pytensor.graph.replace import vectorize_graph
from threadpoolctl import ThreadpoolController

type Tensor = Any
type Array = NDArray[Any]

NUMPY_MODE = Mode(linker="py", optimizer=None)
_MERGING_MODE = Mode(linker="py", optimizer="merge")  # work that outputs share is done once
BLOCK_VALUES = 4_000_000  # the size of the largest temporary array, when working through draws
TRIALS_AT_ONCE = 500


def data(values: ArrayLike) -> Tensor:
    """Numbers that depend on the trials. Unlike a constant, they can change without a recompile."""
    return pytensor.shared(np.array(values, order="C"))


# Zero, except in the search for the mode: at a kink, curvature says nothing of a posterior's width.
KINK_ROUNDING = data(0.0)


def numpy_function(
    inputs: Sequence[Tensor], outputs: Sequence[Tensor], mode: Any = NUMPY_MODE
) -> Callable[..., Any]:
    function = pytensor.function(list(inputs), list(outputs), mode=mode, on_unused_input="ignore")
    return np.errstate(all="ignore")(function)  # a switch computes the branch it discards too


def evaluate(*outputs: Tensor) -> list[Array]:
    return numpy_function([], [pt.as_tensor(output) for output in outputs])()


def over_draws(
    inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]
) -> Callable[..., dict[str, Array]]:
    """A function of many values of each input, stacked on a new first axis."""
    stacked = [pt.tensor(shape=(None, *each.type.shape), dtype=each.dtype) for each in inputs]
    graphs = vectorize_graph(list(outputs.values()), dict(zip(inputs, stacked, strict=True)))
    function = numpy_function(stacked, graphs, _MERGING_MODE)

    def run(*values: Array) -> dict[str, Array]:
        results = {}
        for (name, core), result in zip(outputs.items(), function(*values), strict=True):
            shape = result.shape[result.ndim - core.ndim :]
            results[name] = np.broadcast_to(result, (len(values[0]), *shape))
        return results

    return run


def take_rows(table: Tensor, rows: Tensor) -> Tensor:
    """One row serves for all. A single column is several times quicker to gather as a vector."""
    if table.type.shape[0] == 1:
        return table
    return table[:, 0][rows][:, None] if table.type.shape[1] == 1 else table[rows]


def blocks(total: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """The matrices are small, and on a busy machine BLAS's threads make them many times slower."""
    return _thread_pools().limit(limits=1)
