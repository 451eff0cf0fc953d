"""What an observer hands to the noise model."""

from dataclasses import dataclass

import pytensor.tensor as pt

from bayesprior.graphs import Tensor


@dataclass(frozen=True)
class Estimates:
    """A weighted set of estimates for each row. Both arrays are rows × members."""

    values: Tensor
    weights: Tensor | None = None  # None for a set of one; each row sums to 1

    @classmethod
    def single(cls, values: Tensor) -> "Estimates":
        return cls(pt.as_tensor(values)[:, None])

    def take(self, rows: Tensor) -> "Estimates":
        if self.weights is None:
            return Estimates.single(self.values[:, 0][rows])
        return Estimates(self.values[rows], self.weights[rows])
