"""Two-parameter families."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytensor.tensor as pt

from bayesprior.core.axis import Axis
from bayesprior.core.parameters import Latents
from bayesprior.errors import InputError
from bayesprior.graphs import Array, Tensor, data
from bayesprior.parts import part
from bayesprior.priors.base import GridPrior, Prior

LONG_TAILED = "long-tailed"  # log-normal, which a free-form prior leaves for a power law
TAIL_POWER = 2.0  # by which its mass per log θ typically falls; its density goes by one more


def _beta(axis: Axis, place: Tensor, width: Tensor) -> Tensor:
    a, b = 3 * pt.exp(place / 2 - 1.5 * width), 3 * pt.exp(-place / 2 - 1.5 * width)
    return (a - 1) * data(np.log(axis.theta)) + (b - 1) * data(np.log1p(-axis.theta))


def _gamma(axis: Axis, place: Tensor, width: Tensor) -> Tensor:
    shape, theta = 4 * pt.exp(-1.5 * width), axis.theta / axis.middle
    return (shape - 1) * data(np.log(theta)) - shape * pt.exp(-place) * data(theta)


def _normal(axis: Axis, place: Tensor, width: Tensor) -> Tensor:
    """Normal in θ on a line, and in log θ on a log axis."""
    z = (data(axis.position - 0.5) - place / 2) / (0.25 * pt.exp(width))
    return -(z**2) / 2 - data(np.log(axis.widths))


def _von_mises(axis: Axis, x: Tensor, y: Tensor) -> Tensor:
    """(x, y) points to the mode, so that no direction is favoured, and its length sets κ."""
    cosine, sine = map(data, axis.embedded(axis.theta))
    return (x * cosine + y * sine) * (1 + x**2 + y**2)


# Each takes two standard normal coefficients to a log density, and has a range of θ.
_FAMILIES = {
    "beta": (_beta, 0, 1),
    "gamma": (_gamma, 0, np.inf),
    "normal": (_normal, -np.inf, np.inf),
    LONG_TAILED: (_normal, 0, np.inf),
    "von_mises": (_von_mises, -np.inf, np.inf),
}


def sufficient_statistics(family: str, axis: Axis) -> list[Array]:
    """Functions of θ whose weighted sums are the log densities of a family's members.

    Each has the scale at which a weight of 3 makes a prior about a fifth of the window wide. They
    level off in the padding, as a free-form prior does.
    """
    if family == "von_mises":
        return list(axis.embedded(axis.theta))
    theta, offset = axis.theta_at(axis.squeezed), axis.squeezed - 0.5
    # Without this margin, a density with a pole at θ's end would depend on the width of a cell.
    margin = 0.002 * axis.span * (not axis.is_log)
    if family == "beta":
        return [np.log(theta + margin), np.log(1 - theta + 0.002 * axis.span)]
    if family == "gamma":
        return [np.log((theta + margin) / axis.middle), 2 * (axis.middle - theta) / axis.span]
    return [3 * offset, -5 * offset**2]


def base_mass(family: str, axis: Axis) -> Array:
    """What a free-form prior departs from: a mass for each cell."""
    return np.exp(-TAIL_POWER * into_tail(axis)) if family == LONG_TAILED else np.ones(axis.cells)


def into_tail(axis: Axis) -> Array:
    """How far each cell is above the window, in log θ."""
    return np.log(np.maximum(axis.theta / axis.high, 1))


@part
class Parametric(Prior):
    """A family with a location and a width, both inferred.

    Parameters
    ----------
    family : {"beta", "gamma", "normal", "von_mises"}, optional
        By default, the task's usual one.
    """

    kind = "parametric"
    prose = "of a parametric family, with its place and width inferred"
    family: Literal["beta", "gamma", "normal", "von_mises"] | None = None

    def describe(self) -> str:
        family = f"a {self.family} distribution" if self.family else "of the task's usual family"
        return f"{family}, with broad normal hyperpriors on its location and log width"

    def on(self, axis: Axis, usual_family: str) -> GridPrior:
        name = self.family or usual_family or "normal"
        log_density, low, high = _FAMILIES[name]
        if axis.has_ends == (name == "von_mises"):
            raise InputError("A circular task takes the von_mises family, and no other task does.")
        if axis.theta[0] <= low or axis.theta[-1] >= high:
            raise InputError(
                f"A {name} prior needs θ between {low} and {high}, but the grid runs from "
                f"{axis.edges[0]:.3g} to {axis.edges[-1]:.3g}. Choose another family."
            )
        return _Family(axis, log_density)


@dataclass(frozen=True)
class _Family(GridPrior):
    axis: Axis
    log_density: Callable[[Axis, Tensor, Tensor], Tensor]
    size = 2

    def population(self, latents: Latents) -> Tensor:
        return latents.normal("prior", pt.zeros(1), self.size)

    def value(self, coefficients: Tensor) -> Tensor:
        place, width = coefficients[..., 0, None], coefficients[..., 1, None]
        log_mass = self.log_density(self.axis, place, width) + data(np.log(self.axis.widths))
        return pt.special.softmax(log_mass, axis=-1)
