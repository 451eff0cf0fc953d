"""What a user asks of the θ axis, and laying out cells to suit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, FiniteFloat

from bayesprior.core.axis import Axis, LogAxis
from bayesprior.core.circle import CircleAxis
from bayesprior.errors import InputError
from bayesprior.parts import part

MAX_CELLS = 5000

type Span = tuple[float, float]


@part
class Grid:
    """How to lay out θ. Whatever is left unset is chosen from the design.

    Parameters
    ----------
    size : int, optional
        The number of cells in the window.
    window : (float, float), optional
        The range of θ over which priors are normalised, summarised and shown.
    padding : float
        How far the grid runs on past the window where θ does, in likelihood SDs.
    log : bool, optional
        Whether cells are evenly spaced in log θ.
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


def as_axis(saved: Any) -> Any:
    """An axis from itself, or from its settings as a file holds them."""
    if not isinstance(saved, Mapping):
        return saved
    return {each.shape: each for each in (Axis, LogAxis, CircleAxis)}[saved["shape"]](**saved)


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
    bare = (LogAxis if grid.log else Axis)(low, high, size)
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
    return replace(bare, below=int(below), above=int(above))
