"""Priors that are given as a table, or as a discrete distribution."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import FiniteFloat
from scipy import stats

from bayesprior.core.axis import Axis
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.parts import part
from bayesprior.priors.fixed import Fixed

MOST_VALUES = 1_000_000
_NAMES = ("count", "proportion", "probability", "frequency", "density")  # pandas gives two of them


@part
class Table(Fixed):
    """Values of θ with their weights, which need not be normalised.

    Parameters
    ----------
    values, weights : sequence of float
    is_density : bool
        Whether the weights are heights of a density, to be joined by straight lines. Otherwise
        they are the probabilities of those values and no others.
    """

    kind = "table"
    values: tuple[FiniteFloat, ...]
    weights: tuple[FiniteFloat, ...]
    is_density: bool = False

    def __post_init__(self) -> None:
        if len(self.values) != len(self.weights) or min(self.weights, default=-1) < 0:
            raise InputError(
                "A table of a distribution needs a weight of 0 or more for each value."
            )

    def describe(self) -> str:
        return f"fixed at a table of {len(self.values):,} values"

    def unnormalised_mass(self, axis: Axis) -> Array:
        values, weights = self._sorted()
        if self.is_density:
            return np.interp(axis.theta, values, weights, 0, 0, axis.period) * axis.widths
        # Each value is shared between the two nearest cells, so that it keeps its place.
        with np.errstate(invalid="ignore", divide="ignore"):
            place = axis.position_of(values) * axis.size + axis.below - 0.5
        is_on = (place >= -0.5) & (place <= axis.cells - 0.5)
        below, share = np.divmod(place[is_on], 1)
        cells = np.r_[below, below + 1].astype(int)
        cells = axis.nearest_cell(cells)
        return np.bincount(cells, np.tile(weights[is_on], 2) * np.r_[1 - share, share], axis.cells)

    def smooth_mass(self, axis: Axis) -> Array:
        """With each probability spread evenly, halfway to the nearer of its neighbours."""
        values, weights = self._sorted()
        if self.is_density or len(values) == 1:
            return self.mass(axis)
        gaps = np.diff(values)
        half = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]]) / 2
        knots, total = np.column_stack([values - half, values + half]).ravel(), weights.cumsum()
        cdf = np.column_stack([total - weights, total]).ravel()
        mass = np.diff(np.interp(axis.edges + axis.images, knots, cdf)).sum(axis=0)
        return mass / mass[axis.window].sum()

    def _sorted(self) -> tuple[Array, Array]:
        values, which = np.unique(self.values, return_inverse=True)
        return values, np.bincount(which, self.weights)


def as_table(value: Any) -> Table | None:
    """The table that this is, or None if it is something else, such as a sample of values."""
    if isinstance(getattr(value, "dist", value), stats.rv_discrete):
        return _of_discrete(value)
    if isinstance(value, xr.DataArray) and value.ndim == 1 and value.dims[0] == "theta":
        value = value.to_series().rename("density")
    if isinstance(value, pd.Series) and _is_tabulated(value):
        value = pd.DataFrame({"value": value.index, str(value.name): value.to_numpy()})
    if not isinstance(value, pd.DataFrame | np.ndarray | list | tuple) or np.ndim(value) < 2:
        return None
    table = pd.DataFrame(value if np.ndim(value) == 2 else [])
    if table.shape[1] == 1 or len(table) == 1:
        return None
    if table.shape[1] != 2 or any(each.kind not in "iuf" for each in table.dtypes):
        raise InputError(
            "A table of a distribution has two columns of numbers: values of θ, then their "
            "probabilities. Give a sample of values as a single column."
        )
    if str(table.columns[0]).lower() in _NAMES:
        table = table.iloc[:, ::-1]
    values, weights = (tuple(table.iloc[:, place].astype(float)) for place in (0, 1))
    return Table(values, weights, str(table.columns[1]).lower() == "density")


def _is_tabulated(series: pd.Series) -> bool:
    """Whether its index is θ. A column of a table of trials has the rows' numbers there."""
    if series.index.dtype.kind not in "iuf" or series.dtype.kind not in "iuf":
        return False
    sums_to_one = series.min() >= 0 and abs(series.sum() - 1) < 0.02
    if series.index.equals(pd.RangeIndex(len(series))) and series.index.name is None:
        if sums_to_one and len(series) > 5:
            raise InputError(
                "This Series sums to 1, but its index gives no values of θ. For a table of "
                "probabilities, give it those as its index; for a sample, pass a list."
            )
        return False
    is_named = series.name in _NAMES and series.index.name is not None
    return bool(series.index.dtype.kind == "f" or sums_to_one or is_named)


def _of_discrete(distribution: Any) -> Table:
    family = getattr(distribution, "dist", distribution)
    try:
        low, high = distribution.ppf([1e-12, 1 - 1e-12])
    except TypeError:
        raise InputError("Give the distribution its arguments: scipy.stats.poisson(4).") from None
    if hasattr(family, "xk"):
        return Table(tuple(family.xk + distribution.support()[0] - family.xk[0]), tuple(family.pk))
    if not high - low < MOST_VALUES:
        raise InputError(f"A discrete distribution may have at most {MOST_VALUES:,} values.")
    values = np.arange(low, high + 1)
    return Table(tuple(values), tuple(distribution.pmf(values)))
