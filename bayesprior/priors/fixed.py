"""Priors that are given, not inferred."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pytensor.tensor as pt
from scipy import stats

from bayesprior.core.axis import Axis
from bayesprior.core.parameters import Latents
from bayesprior.errors import InputError
from bayesprior.graphs import Array, Tensor, data
from bayesprior.parts import part
from bayesprior.priors.base import GridPrior, Prior

LEAST_SHARE = 0.002


class Fixed(Prior):
    is_normalised: ClassVar[bool] = False

    @abstractmethod
    def unnormalised_mass(self, axis: Axis) -> Array: ...

    def checked_mass(self, axis: Axis) -> Array:
        mass = np.asarray(self.unnormalised_mass(axis), dtype=float)
        if not np.isfinite(mass).all() or (mass < 0).any():
            raise InputError(
                f"The prior, {self.describe()}, is negative or not finite on the grid."
            )
        return mass

    def mass(self, axis: Axis) -> Array:
        """The mass in each cell, summing to 1 over the window."""
        mass = self.checked_mass(axis)
        self.check_reaches(axis, mass[axis.window].sum())
        return mass / mass[axis.window].sum()

    def smooth_mass(self, axis: Axis) -> Array:
        """The same as a density, to draw or to compare with one."""
        return self.mass(axis)

    def check_reaches(self, axis: Axis, within: float) -> None:
        # Where θ ends with the window, a distribution that lies outside it is in other units.
        if within <= LEAST_SHARE * (self.is_normalised and axis.cells == axis.size):
            raise InputError(
                f"The prior, {self.describe()}, has next to no mass between {axis.low:.4g} and "
                f"{axis.high:.4g}, where the trials lie. Check its units."
            )

    def on(self, axis: Axis, usual_family: str) -> GridPrior:
        return _Known(self.mass(axis))


@part
class Distribution(Fixed):
    """A prior that is fixed at a continuous SciPy distribution.

    Parameters
    ----------
    name : str
        Its name in `scipy.stats`.
    shapes : sequence of float
        Its shape parameters, in SciPy's order.
    loc, scale : float
        As in SciPy.
    """

    kind = "distribution"
    is_normalised = True
    name: str
    shapes: tuple[float, ...] = ()
    loc: float = 0.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        family = getattr(stats, self.name, None)
        if not isinstance(family, stats.rv_continuous):
            raise InputError(f"scipy.stats has no continuous distribution called {self.name!r}.")
        if len(self.shapes) != family.numargs:
            raise InputError(f"{self.name} takes {family.numargs} shapes: {family.shapes}.")

    def describe(self) -> str:
        settings = [*(f"{s:g}" for s in self.shapes), f"loc={self.loc:g}", f"scale={self.scale:g}"]
        return f"fixed at {self.name}({', '.join(settings)})"

    @property
    def frozen(self) -> Any:
        return getattr(stats, self.name)(*self.shapes, loc=self.loc, scale=self.scale)

    def unnormalised_mass(self, axis: Axis) -> Array:
        frozen = self.frozen
        edges = axis.edges + axis.images
        # Each tail is accurate from its own side only.
        from_below, from_above = np.diff(frozen.cdf(edges)), -np.diff(frozen.sf(edges))
        mass = np.where(edges[:, 1:] < frozen.median(), from_below, from_above)
        return np.maximum(mass, 0).sum(axis=0)


@part
class Density(Fixed):
    """A prior that is fixed at a function of your own.

    Parameters
    ----------
    prior : callable
        From an array of θ to a density, which need not be normalised.
    """

    kind = "density"
    prior: Callable[[Array], Array]

    def describe(self) -> str:
        return f"fixed at the density {getattr(self.prior, '__name__', 'given')}"

    def unnormalised_mass(self, axis: Axis) -> Array:
        return self.prior(axis.theta) * axis.widths


def as_fixed(value: Any) -> Fixed:
    """A fixed prior from a frozen SciPy distribution, a table, a `pdf` or a function."""
    from bayesprior.priors.tabulated import as_table  # which is itself Fixed

    if isinstance(value := as_table(value) or value, Fixed):
        return value
    family = getattr(value, "dist", None)
    if isinstance(family, stats.rv_continuous) and hasattr(stats, family.name):
        shapes = (family.shapes or "").replace(",", " ").split()
        given = dict(zip([*shapes, "loc", "scale"], value.args, strict=False)) | value.kwds
        return Distribution(family.name, tuple(given.pop(name) for name in shapes), **given)
    density = getattr(value, "pdf", value)
    if not callable(density) or isinstance(value, stats.rv_continuous):
        raise InputError(
            f"{value!r:.60} is not a prior. Give a frozen SciPy distribution, such as "
            "scipy.stats.beta(2, 2), a table of values and probabilities, or a function from θ "
            "to a density."
        )
    return Density(density)


@dataclass(frozen=True)
class _Known(GridPrior):
    mass: Array
    size = 0

    def population(self, latents: Latents) -> Tensor:
        return pt.zeros(1)

    def value(self, coefficients: Tensor) -> Tensor:
        return data(self.mass) + coefficients
