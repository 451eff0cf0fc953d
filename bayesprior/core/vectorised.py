"""Running a graph on NumPy for many draws of its inputs at once."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.gradient import disconnected_grad_
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.rewriting.basic import PatternNodeRewriter, out2in
from pytensor.graph.traversal import truncated_graph_inputs

from bayesprior.graphs import Array, Tensor, evaluate, numpy_function

BLOCK_VALUES = 4_000_000  # the size of the largest temporary array, when working through draws
TRIALS_AT_ONCE = 500

_MERGING_MODE = Mode(linker="py", optimizer="merge")  # work that outputs share is done once
_PATTERNS = [
    ((pt.add, "value", (pt.sub, "x", (disconnected_grad_, "x"))), "value"),  # `with_gradient_of`
    # PyTensor would loop in Python over the draws for the first, and over numbers for the second.
    ((disconnected_grad_, "x"), "x"),
    ((pt.clip, "x", "low", "high"), (pt.minimum, (pt.maximum, "x", "low"), "high")),
]
_FOR_NUMPY = out2in(
    *(PatternNodeRewriter(*each, allow_multiple_clients=True) for each in _PATTERNS),
    ignore_newtrees=False,
)


def over_draws(
    inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]
) -> Callable[..., dict[str, Array]]:
    """A function of many values of each input, stacked on a new first axis."""
    stacked = [pt.tensor(shape=(None, *each.type.shape), dtype=each.dtype) for each in inputs]
    graph = FunctionGraph(outputs=list(outputs.values()), copy_inputs=False)
    _FOR_NUMPY.rewrite(graph)
    fixed = [
        each
        for each in truncated_graph_inputs(graph.outputs, inputs)
        if each.owner and isinstance(each.type, pt.TensorType)
    ]
    given = dict(zip(fixed, map(pt.constant, evaluate(*fixed)), strict=True))  # not once a block
    graphs = vectorize_graph(graph.outputs, given | dict(zip(inputs, stacked, strict=True)))
    function = numpy_function(stacked, graphs, _MERGING_MODE)

    def run(*values: Array) -> dict[str, Array]:
        results = {}
        for (name, core), result in zip(outputs.items(), function(*values), strict=True):
            shape = result.shape[result.ndim - core.ndim :]
            results[name] = np.broadcast_to(result, (len(values[0]), *shape))
        return results

    return run


def blocks(total: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
