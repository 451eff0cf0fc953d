"""The difference between two priors: of two conditions, or of two times."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.analysis.summary import LEVEL, SAMPLE_DIMS, interval, main_prior, moments, tails
from bayesprior.core.design import CONDITION, SUBJECT, TIME
from bayesprior.errors import InputError, suggest
from bayesprior.fit.result import Result


@dataclass(frozen=True, repr=False)
class Contrast:
    """The prior at `first` minus the prior at `second`.

    density: over θ, the mean, a pointwise interval, and a band that holds for all θ at once.
    moments: the same for the mean, SD, skewness and kurtosis, with the chance of being positive.
        The band holds for the mean and SD too, and the verdict quotes it for them.
    differs: whether that band leaves out zero anywhere.
    """

    first: Any
    second: Any
    level: float
    density: xr.Dataset
    moments: pd.DataFrame
    differs: bool

    @property
    def verdict(self) -> str:
        pair = f"The priors at {self.first} and {self.second}"
        changes = " and ".join(
            "{mean:+.3g} ({joint_lower:.3g} to {joint_upper:.3g}) in the ".format(**row) + name
            for name, row in self.moments.loc[["mean", "sd"]].rename({"sd": "SD"}).iterrows()
        )
        outcome = "differ" if self.differs else "cannot be told apart"
        return (
            f"{pair} {outcome} at the {self.level:.0%} level. The first less the "
            f"second is {changes}, by intervals that hold together."
        )

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.moments.to_string(float_format='{:.3g}'.format)}"


def contrast(
    fit: Result, first: Any = None, second: Any = None, level: float = LEVEL, **where: Any
) -> Contrast:
    prior = along(fit, CONDITION, where)
    levels = prior[CONDITION].to_numpy().tolist()
    if first is None and second is None and len(levels) == 2:
        second, first = levels
    if first == second or first is None or second is None:
        raise InputError(f"Name two different conditions to compare, out of {levels}.")
    return _between(fit, prior, CONDITION, first, second, level)


def change(fit: Result, level: float = LEVEL, **where: Any) -> Contrast:
    prior = along(fit, TIME, where)
    times = prior[TIME].to_numpy().tolist()
    return _between(fit, prior, TIME, times[-1], times[0], level)


def levels_named(subject: Any, condition: Any, time: Any) -> dict[str, Any]:
    """Those that a user has given, by dimension."""
    levels = {SUBJECT: subject, CONDITION: condition, TIME: time}
    return {dim: level for dim, level in levels.items() if level is not None}


def select(fit: Result, where: dict[str, Any]) -> xr.DataArray:
    """The main prior, or a subject's own if one is named, at the given levels."""
    prior = fit.posterior["prior"] if SUBJECT in where else main_prior(fit.posterior)
    for dim, label in where.items():
        if dim not in prior.dims[2:-1]:
            raise InputError(f"This fit's prior does not vary by {dim!r}.")
        prior = _at(prior, dim, label)
    return prior


def _at(prior: xr.DataArray, dim: str, label: Any) -> xr.DataArray:
    levels = prior[dim].to_numpy().tolist()
    if dim == TIME:
        return prior.sel({dim: label}, method="nearest", drop=True)
    for place, level in enumerate(levels):
        if label == level or str(label) == str(level):
            return prior.isel({dim: place}, drop=True)
    raise InputError(f"There is no {dim} {label!r}. {suggest(label, levels)}")


def along(fit: Result, dim: str, where: dict[str, Any]) -> xr.DataArray:
    """The prior along `dim`, averaged over the other factors."""
    prior = select(fit, where)
    if dim not in prior.dims:
        setting = "drift" if dim == TIME else dim
        raise InputError(f"This fit has no {setting}. Name a column with Model(..., {setting}=).")
    return prior.mean([each for each in prior.dims[2:-1] if each != dim])


def _between(
    fit: Result, prior: xr.DataArray, dim: str, first: Any, second: Any, level: float
) -> Contrast:
    one, other = _at(prior, dim, first), _at(prior, dim, second)
    axis, density = fit.design.axis, one - other
    shifts = moments(one, axis) - moments(other, axis)
    turned = axis.gathered(shifts["mean"].to_numpy().ravel())
    turned = turned - turned.mean() + axis.wrap(turned.mean())
    shifts["mean"].values = turned.reshape(shifts["mean"].shape)
    shift = shifts.to_dataarray("moment")

    def standardised(draws: xr.DataArray) -> xr.DataArray:
        return abs(draws - draws.mean(SAMPLE_DIMS)) / draws.std(SAMPLE_DIMS).clip(1e-300)

    tested = shift.sel(moment=["mean", "sd"])
    largest = np.maximum(standardised(density).max("theta"), standardised(tested).max("moment"))
    critical = float(np.quantile(largest, np.diff(tails(level))[0]))
    differs = any(
        (abs(each.mean(SAMPLE_DIMS)) > critical * each.std(SAMPLE_DIMS)).any()
        for each in (density, tested)
    )
    bands, margin = interval(density, level), critical * density.std(SAMPLE_DIMS)
    bands = bands.assign(joint_lower=bands["mean"] - margin, joint_upper=bands["mean"] + margin)
    table = interval(shift, level).assign(p_positive=(shift > 0).mean(SAMPLE_DIMS)).to_dataframe()
    margin = critical * tested.std(SAMPLE_DIMS).to_series()
    table = table.assign(joint_lower=table["mean"] - margin, joint_upper=table["mean"] + margin)
    if dim == TIME:
        first, second = (f"{fit.design.column(TIME)} {time:.4g}" for time in (first, second))
    return Contrast(first, second, level, bands, table, differs)
