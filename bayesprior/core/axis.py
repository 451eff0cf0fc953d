"""The cells of θ, and the geometry of the space that they lie in.

`Axis` is a line, and defines what parts may ask of any axis. `LogAxis` here and `CircleAxis` in
`circle` answer the same questions, so a formula that is written with these methods suits all three.
Methods that take `number` work on arrays or, given `number=data`, on graphs.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.interpolate import BSpline, CubicSpline
from scipy.special import softmax

from bayesprior.graphs import Array, Tensor, data
from bayesprior.parts import part

MARGIN = 0.25  # how far past the window, in window lengths, a free-form prior keeps its freedom


@part
class Axis:
    """Cells of equal width on a line: `size` in the window, and `below` and `above` of padding."""

    low: float
    high: float
    size: int
    below: int = 0
    above: int = 0
    shape: str = "line"  # its name in a saved file

    is_log: ClassVar[bool] = False
    has_ends: ClassVar[bool] = True  # and so an order, and a middle to be drawn toward

    def __post_init__(self) -> None:
        assert self.shape == type(self).shape, "each shape has a class of its own"

    # The cells

    @property
    def cells(self) -> int:
        return self.below + self.size + self.above

    @property
    def window(self) -> slice:
        return slice(self.below, self.below + self.size)

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def middle(self) -> float:
        """The θ halfway along the window."""
        return float(self.theta_at(0.5))

    @cached_property
    def position(self) -> Array:
        """Each cell's centre on the scale where the window runs from 0 to 1."""
        return (np.arange(self.cells) - self.below + 0.5) / self.size

    @cached_property
    def squeezed(self) -> Array:
        """Positions with the padding squeezed into MARGIN, so that its length affects no prior."""
        inside = np.clip(self.position, 0, 1)
        return inside + MARGIN * np.tanh((self.position - inside) / MARGIN)

    @property
    def nearness(self) -> Array:
        """A log weight: 0 in the window, and fading out about where a prior loses its freedom."""
        return -((np.abs(self.position - np.clip(self.position, 0, 1)) / (1.2 * MARGIN)) ** 4)

    @cached_property
    def theta(self) -> Array:
        return self.theta_at(self.position)

    @cached_property
    def edges(self) -> Array:
        return self.theta_at((np.arange(self.cells + 1) - self.below) / self.size)

    @cached_property
    def widths(self) -> Array:
        return np.diff(self.edges)

    @property
    def halved(self) -> Self:
        """With each cell cut in two."""
        return replace(self, size=2 * self.size, below=2 * self.below, above=2 * self.above)

    @property
    def inside(self) -> Self:
        """The window alone."""
        return replace(self, below=0, above=0)

    def theta_at(self, position: Any, number: Any = float) -> Any:
        return number(self.low) + position * number(self.span)

    def position_of(self, theta: Array) -> Array:
        return (self.onto(theta) - self.low) / self.span

    def cell_of(self, theta: Array) -> Array:
        """The cell that holds each θ, or the nearest."""
        return np.searchsorted(self.edges[1:-1], theta, side="right")

    def nearest_cell(self, index: Array) -> Array:
        """For indices that may run off the grid."""
        return index.clip(0, self.cells - 1)

    def holds(self, theta: Array) -> Array:
        """Whether each θ is in the window."""
        return (theta >= self.low) & (theta <= self.high)

    # Differences

    @property
    def period(self) -> float | None:
        return None

    @property
    def images(self) -> Array:
        """A column of the shifts that leave θ the same, as far as any distribution reaches."""
        return np.zeros((1, 1))

    def turns(self, apart: Any) -> Any:
        """The whole turns in a difference of positions."""
        return 0

    def wrap(self, difference: Any, number: Any = float) -> Any:
        """A difference in θ, the short way."""
        return difference

    def onto(self, theta: Any, number: Any = float) -> Any:
        """The same θ, within the window if it has an image there."""
        return theta

    def gathered(self, draws: Array, around: Array | None = None) -> Array:
        """Values next to their mean over the first axis, or to `around`, for plain statistics."""
        return draws

    # Averages

    def embedded(self, theta: Any, number: Any = float) -> tuple[Any, ...]:
        """Coordinates in which values of θ can be averaged or interpolated."""
        return (theta,)

    def projected(self, *coordinates: Any, number: Any = float) -> Any:
        """The θ nearest to such coordinates."""
        return coordinates[0]

    @property
    def mean_terms(self) -> Array:
        """Two functions over the cells, whose sums under any masses give `mean_from` their mean."""
        return np.stack([np.ones(self.cells), self.theta])

    def mean_from(self, first: Tensor, second: Tensor) -> Tensor:
        return second / first

    def variance(self, mass: Tensor) -> Tensor:
        """Of masses that sum to 1 over their last axis."""
        centred = self.theta - self.middle
        return mass @ data(centred**2) - (mass @ data(centred)) ** 2

    def moments(self, density: Array) -> dict[str, Array]:
        """Of densities over the cells, on the last axis. The first two may be chains and draws."""
        powers = ((self.theta - self.middle) / self.span) ** np.arange(1, 5)[:, None]
        m1, m2, m3, m4 = self._expect(density, powers)
        variance = np.maximum(m2 - m1**2, 1e-12)
        return {
            "mean": self.middle + self.span * m1,
            "sd": self.span * np.sqrt(variance),
            "skewness": (m3 - 3 * m1 * m2 + 2 * m1**3) / variance**1.5,
            "kurtosis": (m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4) / variance**2 - 3,
        }

    def transport(self, surplus: Array) -> Array:
        """The least mass that must cross each cell to level a surplus, along its last axis."""
        return surplus.cumsum(axis=-1)

    def _expect(self, density: Array, functions: Array) -> Array:
        """One chain at a time, so that single-precision draws are not all copied."""
        weights = (functions * self.widths).T
        raw = np.stack([chain @ weights for chain in np.atleast_2d(density)])
        return np.moveaxis(raw.reshape(*density.shape[:-1], len(functions)), -1, 0)

    # Smooth functions

    def fourier_basis(self, size: int) -> tuple[Array, Array]:
        """Angular frequencies per window, and orthonormal functions × cells, with no constant."""
        length = 1 + 2 * MARGIN
        frequency = np.arange(1, size + 1) * np.pi / length
        return frequency, np.sqrt(2 / length) * np.cos(np.outer(frequency, self.squeezed + MARGIN))

    def spline_basis(self, size: int) -> Array:
        """Cubic B-splines × cells: `size` over the window, and more over any padding."""
        steps = size - 3
        beyond = int(np.ceil(MARGIN * steps))
        first, last = -beyond * bool(self.below), steps + beyond * bool(self.above)
        knots = np.arange(first - 3, last + 4) / steps
        return BSpline.design_matrix(self.squeezed, knots, 3, extrapolate=True).toarray().T

    def interpolated(self, values: Array, position: Array) -> Array:
        """A smooth curve through values at the cells, which are on the last axis."""
        return CubicSpline(self.position, values, axis=-1)(position)

    def regions(self, count: int) -> tuple[Array, Array]:
        """The positions of evenly spaced, overlapping regions, and each cell's share in each."""
        centres = (np.arange(count) + 0.5) / count
        offset = self.squeezed[:, None] - centres
        return centres, softmax(-0.5 * (3 * count * (offset - self.turns(offset))) ** 2, axis=1)

    def kernel_edges(self) -> Array:
        """Images × the window's edges, as positions: where a kernel's mass counts for each cell.

        They are mirrored at the ends, where half of it would otherwise be lost.
        """
        edges = np.linspace(0, 1, self.size + 1)
        return np.array([edges, -edges, 2 - edges])


@part
class LogAxis(Axis):
    """Cells of equal width in log θ. Differences and averages are still those of θ."""

    shape: str = "log"
    is_log = True

    def theta_at(self, position: Any, number: Any = float) -> Any:
        return number(self.low) * np.exp(position * number(np.log(self.high / self.low)))

    def position_of(self, theta: Array) -> Array:
        return np.log(theta / self.low) / np.log(self.high / self.low)
