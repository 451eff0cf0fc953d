"""The shape of a prior, draw by draw: its quantiles, its humps and its slope."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import peak_prominences

from bayesprior.analysis.levels import Where, cells, select
from bayesprior.analysis.summary import LEVEL, PRIORS, moments, tails
from bayesprior.core.axis import Axis
from bayesprior.core.design import SUBJECT, TIME
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.graphs import Array

# A peak is a hump if it stands above the trough toward any higher one by these shares of its own
# height and of the highest. Smaller ripples are in every draw of a broad prior.
LEAST_DEPTH, LEAST_PROMINENCE = 0.25, 0.1
LEAST_CHANCE = 0.005  # of a number of humps, for it to get a row
# At this share of its peak, cutting a normal off takes a sixth from its SD.
MOST_AT_AN_END = 0.2
LEAST_RESULTANT = 0.15  # below it an angle's distribution has no one direction

type Functions = Mapping[str, Callable[[Array, Array], float]]


@dataclass(frozen=True)
class Humps:
    """Of each of some curves."""

    count: Array
    places: Array  # curves × humps: each one's θ, the most prominent first, then NaN
    depth: Array  # of the trough beside the second, as a share of its height; 0 with only one

    @classmethod
    def of(cls, density: Array, axis: Axis) -> "Humps":
        """From curves × the window's cells."""
        curves, size = density.shape
        start = np.zeros(curves, dtype=int) if axis.has_ends else density.argmin(axis=1)
        rolled = np.take_along_axis(density, (start[:, None] + np.arange(size)) % size, axis=1)
        # Zeros let a peak stand at an end, and walls part one curve from the next.
        padded = np.pad(rolled / rolled.max(axis=1, keepdims=True), [(0, 0), (1, 1)]).round(9)
        line = np.pad(padded, [(0, 0), (0, 1)], constant_values=2).ravel()
        curve, cell = np.nonzero((padded[:, 1:-1] > padded[:, :-2]) & (np.diff(padded)[:, 1:] <= 0))
        peaks = curve * (size + 3) + cell + 1
        line[peaks] += 1e-12 * (1 - cell / size)  # of two that are equal, the first is the higher
        prominence = peak_prominences(line, peaks)[0]
        before, top, after = (line[peaks + step] for step in (-1, 0, 1))
        offset = (after - before) / (2 * (2 * top - before - after))
        offset[(cell == 0) | (cell == size - 1)] = 0
        theta = axis.onto(axis.theta_at((start[curve] + cell + offset + 0.5) / size))
        found = pd.DataFrame({"curve": curve, "theta": theta, "depth": prominence / top})
        is_hump = (found["depth"] >= LEAST_DEPTH) & (prominence >= LEAST_PROMINENCE)
        found = found.assign(prominence=prominence)[is_hump].sort_values(
            "prominence", ascending=False
        )
        found["rank"] = found.groupby("curve").cumcount()
        table = found.pivot(index="curve", columns="rank").reindex(range(curves))
        places, depth = table["theta"].to_numpy(), table["depth"].get(1, np.zeros(curves))
        return cls((~np.isnan(places)).sum(axis=1), places, np.nan_to_num(depth))

    @property
    def chances(self) -> Array:
        """Of each number of them, from none."""
        return np.bincount(self.count) / len(self.count)

    def in_order(self, count: int, density: Array, axis: Axis) -> Array:
        """From low θ to high, in the curves that have so many. A circle is cut at its trough."""
        places = self.places[self.count == count, :count]
        opposite = axis.inside.theta[density.mean(axis=0).argmin()] + axis.span / 2
        places = np.sort(axis.gathered(places, around=np.array(opposite)), axis=1)
        middles = np.median(places, axis=0)
        turns = np.round((axis.onto(middles) - middles) / axis.span) * axis.span
        return (places + turns)[:, np.argsort(middles + turns)]


def quantile(density: Array, axis: Axis, share: float) -> Array:
    """Of curves × the window's cells, each taken as level within a cell."""
    mass = density * axis.inside.widths
    mass = mass / mass.sum(axis=-1, keepdims=True)
    passed = ((share - (mass.cumsum(axis=-1) - mass)) / (mass + 1e-300)).clip(0, 1)
    return axis.theta_at(passed.sum(axis=-1) / axis.size)


def log_log_slope(density: Array, axis: Axis, between: tuple[float, float] | None = None) -> Array:
    """Of a straight line through log density against log θ, weighted evenly along the latter."""
    inside, (low, high) = axis.inside, between or (axis.low, axis.high)
    used = (inside.theta >= low) & (inside.theta <= high) & (inside.theta > 0)
    if used.sum() < 2:
        raise InputError(f"The grid has under two cells above 0 between {low:g} and {high:g}.")
    x, weights = np.log(inside.theta[used]), (inside.widths / inside.theta)[used]
    x -= np.average(x, weights=weights)
    return np.log(density[..., used] + 1e-300) @ (weights * x) / (weights @ x**2)


def moments_suit(density: Array, axis: Axis) -> bool:
    """Whether a mean and an SD say something of these curves, and not of the window."""
    if not axis.has_ends:
        mass = density * axis.widths
        return bool(np.hypot(*(axis.mean_terms @ mass.mean(axis=0))) > LEAST_RESULTANT)
    return not open_ends(density, axis)


def open_ends(density: Array, axis: Axis) -> list[str]:
    """Those of the window at which the prior is still high, and goes on."""
    heights = np.median(density[:, [0, -1]] / density.max(axis=1, keepdims=True), axis=0)
    is_open = (heights > MOST_AT_AN_END) & [axis.below > 0, axis.above > 0]
    return [end for end, each in zip(("lower", "upper"), is_open, strict=True) if each]


def as_curves(density: xr.DataArray) -> Array:
    """Draws × θ, averaged over any subjects or times."""
    density = density.mean([dim for dim in (SUBJECT, TIME) if dim in density.dims])
    return density.to_numpy().reshape(-1, density.sizes["theta"])


def with_shapes(draws: xr.Dataset, axis: Axis) -> xr.Dataset:
    """With the measures of the main prior among them, as prior_mean and so on."""
    name = next((each for each in PRIORS if each in draws), None)
    if name is None:
        return draws
    curves, template = (
        draws[name].to_numpy().reshape(-1, axis.size),
        draws[name].isel(theta=0, drop=True),
    )
    humps = Humps.of(curves, axis)
    found = {
        "mode": axis.gathered(humps.places[:, 0]),
        "humps": humps.count,
        "trough_depth": humps.depth,
    }
    found |= {"median": quantile(curves, axis, 0.5)} if axis.has_ends else {}
    found |= {"log_log_slope": log_log_slope(curves, axis)} if axis.is_log else {}
    measures = {key: template.copy(data=x.reshape(template.shape)) for key, x in found.items()}
    named = (*moments(draws[name], axis).items(), *measures.items())
    return draws.assign({f"{name}_{key}": each for key, each in named})


def shape(
    fit: Result,
    level: float = LEVEL,
    quantiles: Sequence[float] = (0.25, 0.75),
    between: tuple[float, float] | None = None,
    functions: Functions | None = None,
    where: Where | None = None,
) -> pd.DataFrame:
    if not all(0 < each < 1 for each in quantiles):
        raise InputError(f"Quantiles are fractions between 0 and 1, not {list(quantiles)}.")
    axis, prior, rows = fit.axis, select(fit, where or {}), dict[str, list[float]]()
    for label, cell in cells(prior):
        curves, suffix = as_curves(prior.sel(cell)), f"[{label}]" * bool(cell)
        humps, draws = Humps.of(curves, axis), {}
        if axis.has_ends:
            draws["median"] = quantile(curves, axis, 0.5)
            draws |= {f"quantile_{each:g}": quantile(curves, axis, each) for each in quantiles}
        places = humps.in_order(int(humps.chances.argmax()), curves, axis)
        draws |= {f"mode_{number}": each for number, each in enumerate(places.T, 1)}
        draws["trough_depth"] = humps.depth
        if axis.has_ends and (between or axis.low > 0):
            draws["log_log_slope"] = log_log_slope(curves, axis, between)
        for name, function in (functions or {}).items():
            draws[name] = np.array([float(function(axis.inside.theta, x.copy())) for x in curves])
        rows |= {k + suffix: [x.mean(), *np.quantile(x, tails(level))] for k, x in draws.items()}
        for count in np.flatnonzero(humps.chances >= LEAST_CHANCE):
            name = f"chance_of_{count}_hump{'s' * int(count > 1)}{suffix}"
            rows[name] = [humps.chances[count], np.nan, np.nan]
    return pd.DataFrame.from_dict(rows, orient="index", columns=["mean", "lower", "upper"])
