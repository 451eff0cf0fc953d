"""What an observer hands to the noise model."""

from collections.abc import Callable
from dataclasses import dataclass

import pytensor.tensor as pt

from bayesprior.core.axis import Axis
from bayesprior.graphs import Tensor, data, take_rows


@dataclass(frozen=True)
class Estimates:
    """A weighted set of estimates for each row. `Estimates.single(values)` makes sets of one.

    Parameters
    ----------
    values : tensor
        Rows × members.
    weights : tensor, optional
        The same shape, or one row for all. Each row sums to 1. None for a set of one.
    variance : tensor, optional
        Of each member, where it stands for a spread of estimates.
    """

    values: Tensor
    weights: Tensor | None = None
    variance: Tensor | None = None

    @classmethod
    def single(cls, values: Tensor) -> "Estimates":
        return cls(pt.as_tensor(values)[:, None])

    @staticmethod
    def as_members(nested: Tensor) -> Tensor:
        """From rows × sets × members of each set."""
        rows, sets, members = nested.type.shape
        return nested.reshape((rows or -1, sets * members))

    def mean(self, axis: Axis) -> Tensor:
        weights = 1 if self.weights is None else self.weights
        sums = ((weights * each).sum(axis=-1) for each in axis.embedded(self.values, data))
        return axis.projected(*sums, number=data)

    def mapped(self, function: Callable[[Tensor], Tensor]) -> "Estimates":
        """The set after a smooth function of each member, whose slope scales their variances."""
        values = function(self.values)
        if self.variance is None:
            return Estimates(values, self.weights)
        slope = pt.grad(values.sum(), self.values)
        return Estimates(values, self.weights, slope**2 * self.variance)

    def take(self, rows: Tensor) -> "Estimates":
        arrays = (self.values, self.weights, self.variance)
        return Estimates(*(each if each is None else take_rows(each, rows) for each in arrays))
