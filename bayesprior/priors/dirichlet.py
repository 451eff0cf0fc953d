"""The Dirichlet."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pytensor.tensor as pt
from pydantic import Field, PositiveFloat

from bayesprior.core.axis import Axis
from bayesprior.core.parameters import Latents
from bayesprior.graphs import Array, Tensor, data
from bayesprior.parts import part
from bayesprior.priors.base import GridPrior, Prior
from bayesprior.priors.parametric import base_mass


@part
class Dirichlet(Prior):
    """The prior is a mixture of evenly spaced cubic B-splines, with Dirichlet weights.

    Parameters
    ----------
    concentration : float
        Of each weight. Larger values keep the prior nearer to flat.
    size : int or "cells"
        The number of splines across the window, or one weight in each grid cell.
    """

    kind = "dirichlet"
    prose = "free in shape, as a mixture with Dirichlet weights"
    concentration: PositiveFloat = 1.0
    size: Annotated[int, Field(ge=4, le=200)] | Literal["cells"] = 16

    def describe(self) -> str:
        pieces = "the grid's cells" if self.size == "cells" else f"{self.size} cubic B-splines"
        return f"a mixture of {pieces} with weights ~ Dirichlet({self.concentration:g})"

    def on(self, axis: Axis, usual_family: str) -> GridPrior:
        basis = np.eye(axis.cells) if self.size == "cells" else axis.spline_basis(self.size)
        return _Mixture(self.concentration, basis * base_mass(usual_family, axis), len(basis))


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
