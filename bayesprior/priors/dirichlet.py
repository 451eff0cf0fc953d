"""The Dirichlet."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pytensor.tensor as pt
from pydantic import Field, PositiveFloat
from scipy.interpolate import BSpline

from bayesprior.graphs import Array, Tensor, data
from bayesprior.grid import MARGIN, Axis
from bayesprior.parameters import Latents
from bayesprior.parts import part
from bayesprior.priors.base import GridPrior, Prior


@part
class Dirichlet(Prior):
    """The prior is a mixture of evenly spaced cubic B-splines, with Dirichlet weights.

    concentration: of each weight. Larger values keep the prior nearer to flat.
    size: the number of splines across the window, or "cells" for one weight in each grid cell.
    """

    kind = "dirichlet"
    concentration: PositiveFloat = 1.0
    size: Annotated[int, Field(ge=4, le=200)] | Literal["cells"] = 16

    def describe(self) -> str:
        pieces = "the grid's cells" if self.size == "cells" else f"{self.size} cubic B-splines"
        return f"a mixture of {pieces} with weights ~ Dirichlet({self.concentration:g})"

    def on(self, axis: Axis, usual_family: str) -> GridPrior:
        basis = np.eye(axis.cells) if self.size == "cells" else _splines(axis, self.size)
        return _Mixture(self.concentration, basis, len(basis))


def _splines(axis: Axis, size: int) -> Array:
    if axis.is_circle:
        spline = BSpline.basis_element(np.arange(-2, 3) / size, extrapolate=False)
        offsets = (axis.position - np.arange(size)[:, None] / size + 0.5) % 1 - 0.5
        return np.nan_to_num(spline(offsets))
    steps = size - 3
    beyond = int(np.ceil(MARGIN * steps))
    first, last = -beyond * bool(axis.below), steps + beyond * bool(axis.above)
    knots = np.arange(first - 3, last + 4) / steps
    return BSpline.design_matrix(axis.squeezed, knots, 3, extrapolate=True).toarray().T


@dataclass(frozen=True)
class _Mixture(GridPrior):
    """Independent Gamma weights, which are Dirichlet once the prior is normalised."""

    concentration: float
    basis: Array
    size: int

    def population(self, latents: Latents) -> Tensor:
        return latents.log_gamma("prior", self.concentration, self.size)

    def value(self, coefficients: Tensor) -> Tensor:
        return pt.exp(coefficients) @ data(self.basis)
