"""The θ axis: what a user asks for (`Grid`) and the cells that come of it (`Axis`)."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import pytensor.tensor as pt
from pydantic import Field, FiniteFloat
from scipy.special import softmax

from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.parts import part

MAX_CELLS = 5000
MARGIN = 0.25  # how far past the window, in window lengths, a free-form prior keeps its freedom

type Span = tuple[float, float]


@part
class Grid:
    """How to lay out θ. Whatever is left unset is chosen from the design.

    size: the number of cells in the window.
    window: the range of θ over which priors are normalised, summarised and shown.
    padding: how far the grid runs on past the window where θ does, in likelihood SDs.
    log: whether cells are evenly spaced in log θ.
    """

    size: Annotated[int, Field(ge=2, le=MAX_CELLS)] | None = None
    window: tuple[FiniteFloat, FiniteFloat] | None = None
    padding: Annotated[FiniteFloat, Field(ge=0)] = 5.0
    log: bool | None = None

    def __post_init__(self) -> None:
        if self.window and self.window[0] >= self.window[1]:
            raise InputError(f"The grid's window {self.window} must run from low to high.")

    @classmethod
    def parse(cls, value: Any) -> "Grid":
        """A Grid from itself, its settings, a size, a (low, high) window or the cells' centres."""
        if isinstance(value, Grid):
            return value
        if value is None or isinstance(value, Mapping):
            return cls(**(value or {}))
        if np.ndim(value) == 0:
            return cls(size=value)
        points = np.asarray(value, dtype=float)
        if len(points) == 2:
            return cls(window=(points[0], points[1]))
        steps = np.diff(points)
        if len(points) < 2 or not np.allclose(steps, steps[0], rtol=1e-6, atol=0):
            raise InputError(
                "Grid points must be evenly spaced. For a log axis, use Grid(log=True)."
            )
        return cls(len(points), (points[0] - steps[0] / 2, points[-1] + steps[0] / 2), log=False)


@part
class Axis:
    """Cells of equal width in θ, log θ or angle: `size` in the window, the rest padding."""

    low: float
    high: float
    size: int
    below: int = 0
    above: int = 0
    shape: Literal["line", "log", "circle"] = "line"

    @property
    def cells(self) -> int:
        return self.below + self.size + self.above

    @property
    def is_circle(self) -> bool:
        return self.shape == "circle"

    def wrap(self, difference: Any, number: Any = float) -> Any:
        """A difference in θ, the short way round if the axis is a circle."""
        if not self.is_circle:
            return difference
        return difference - number(self.span) * np.floor(difference * number(1 / self.span) + 0.5)

    def onto(self, theta: Any, number: Any = float) -> Any:
        """θ within the window, if the axis is a circle."""
        return (
            number(self.middle) + self.wrap(theta - number(self.middle), number)
            if self.is_circle
            else theta
        )

    def angle_of(self, cosine: Any, sine: Any, number: Any = float) -> Any:
        """The θ in the direction of a sum of the `unit_vectors` of several."""
        angle = (np.arctan2 if number is float else pt.arctan2)(sine, cosine)
        return self.onto(angle * number(self.span / (2 * np.pi)), number)

    def unit_vectors(self, theta: Any, number: Any = float) -> tuple[Any, Any]:
        angle = theta * number(2 * np.pi / self.span)
        return np.cos(angle), np.sin(angle)

    def gathered(self, draws: Array) -> Array:
        """Angles moved next to their mean over the first axis, ready for plain statistics."""
        if not self.is_circle:
            return draws
        mean = self.angle_of(*(each.mean(axis=0) for each in self.unit_vectors(draws)))
        return mean + self.wrap(draws - mean)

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
    def theta(self) -> Array:
        return self.theta_at(self.position)

    @cached_property
    def edges(self) -> Array:
        return self.theta_at((np.arange(self.cells + 1) - self.below) / self.size)

    @cached_property
    def widths(self) -> Array:
        return np.diff(self.edges)

    def theta_at(self, position: Any, number: Any = float) -> Any:
        """θ at positions. Pass `number=data` when they are a graph."""
        if self.shape == "log":
            return number(self.low) * np.exp(position * number(np.log(self.high / self.low)))
        return number(self.low) + position * number(self.span)

    def position_of(self, theta: Array) -> Array:
        if self.shape == "log":
            return np.log(theta / self.low) / np.log(self.high / self.low)
        return (self.onto(theta) - self.low) / self.span

    def cell_of(self, theta: Array) -> Array:
        """The cell that holds each θ, or the nearest."""
        return np.searchsorted(self.edges[1:-1], theta, side="right")

    @cached_property
    def squeezed(self) -> Array:
        """Positions with the padding squeezed into MARGIN, so that its length affects no prior."""
        inside = np.clip(self.position, 0, 1)
        return inside + MARGIN * np.tanh((self.position - inside) / MARGIN)

    def regions(self, count: int) -> tuple[Array, Array]:
        """The positions of evenly spaced, overlapping regions, and each cell's share in each."""
        centres = (np.arange(count) + 0.5) / count
        offset = self.squeezed[:, None] - centres
        offset -= np.round(offset) * self.is_circle
        return centres, softmax(-0.5 * (3 * count * offset) ** 2, axis=1)

    @property
    def halved(self) -> "Axis":
        """With each cell cut in two."""
        return replace(self, size=2 * self.size, below=2 * self.below, above=2 * self.above)

    @property
    def inside(self) -> "Axis":
        """The window alone."""
        return Axis(self.low, self.high, self.size, shape=self.shape)


def lay_out(
    grid: Grid,
    window: Span,
    size: int,
    reach: Span,
    support: Span,
) -> Axis:
    """An axis over the window, padded to cover `reach` without leaving θ's `support`."""
    low, high = max(window[0], support[0]), min(window[1], support[1])
    if low >= high:
        raise InputError(f"The grid's window {window} lies outside the range of θ, {support}.")
    if grid.log and low <= 0:
        raise InputError(
            "A log grid needs a window above 0. Set one with Grid(window=(low, high))."
        )
    bare = Axis(low, high, size, shape="log" if grid.log else "line")
    with np.errstate(divide="ignore", invalid="ignore"):
        wanted, allowed = bare.position_of(np.array([reach, support]))
    outward = np.array([-1, 1])
    wanted, allowed = (size * (ends - [0, 1]) * outward for ends in (wanted, allowed))
    below, above = np.clip(np.fmin(np.ceil(wanted), np.floor(allowed + 1e-9)), 0, None)
    if not below + size + above <= MAX_CELLS:
        raise InputError(
            f"The grid would need {below + size + above:,.0f} cells with its padding, "
            f"and the limit is {MAX_CELLS:,}. Give Grid a smaller size or padding, or a wider "
            "window."
        )
    return Axis(low, high, size, int(below), int(above), bare.shape)
