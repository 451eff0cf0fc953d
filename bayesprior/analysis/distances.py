"""How far priors are from a reference distribution."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from bayesprior.analysis.summary import LEVEL, as_frame, interval, main_prior
from bayesprior.core.axis import Axis
from bayesprior.core.design import CONDITION, SUBJECT, Design
from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.priors.fixed import as_fixed
from bayesprior.priors.tabulated import as_table


def reference_mass(design: Design, trials: pd.DataFrame, reference: Any) -> xr.Dataset:
    """A reference's mass in the window's cells: as it is (`exact`), and as a density (`smooth`).

    It is anything that a fixed prior can be, values of θ, the name of a column of them, or a dict
    of any of these by condition. A column gives each condition the values of its own trials.
    """
    axis, condition = design.axis.inside, design.factor(CONDITION)
    if isinstance(reference, str):
        reference = table.numbers(trials, reference, missing_ok=True)
        if condition:
            codes = condition.codes(trials)
            reference = {level: reference[codes == i] for i, level in enumerate(condition.levels)}
    if isinstance(reference, dict):
        if not condition or set(reference) != set(condition.levels):
            raise InputError(
                "A dict of references needs one for each of the fit's conditions. For a table of "
                "probabilities, give pandas.Series(the_dict)."
            )
        each = [reference_mass(design, trials, reference[level]) for level in condition.levels]
        return xr.concat(each, pd.Index(condition.levels, name=CONDITION))
    reference = as_table(reference) or reference
    if np.ndim(reference):
        exact, smooth = _of_values(np.asarray(reference, dtype=float).ravel(), axis)
    else:
        fixed = as_fixed(reference)
        exact, smooth = fixed.mass(axis), fixed.smooth_mass(axis)
    theta = design.axis.theta[design.axis.window]
    return xr.Dataset({"exact": ("theta", exact), "smooth": ("theta", smooth)}, {"theta": theta})


def _of_values(values: Array, axis: Axis) -> tuple[Array, Array]:
    values = axis.gathered(values[np.isfinite(values)])
    values = values[axis.holds(values)]
    if len(np.unique(values)) < 2:
        raise InputError(
            f"The reference needs at least two different values between {axis.low:.4g} "
            f"and {axis.high:.4g}."
        )
    exact = np.histogram(axis.onto(values), np.r_[-np.inf, axis.edges[1:-1], np.inf])[0]
    # Not wrapped, so that their SD is that of the gathered values.
    places = axis.position_of(values) + np.round((values - axis.onto(values)) / axis.span)
    images = axis.kernel_edges()
    # Scott's kernel, integrated over each cell: it can be far narrower than one.
    width = places.std(ddof=1) * len(places) ** -0.2
    places, counts = np.unique(places.round(4), return_counts=True)
    smooth = np.abs(np.diff(special.ndtr((images[..., None] - places) / width) @ counts)).sum(
        axis=0
    )
    return exact / exact.sum(), smooth / smooth.sum()


def _widths(fit: Result) -> xr.DataArray:
    return xr.DataArray(fit.design.axis.inside.widths, dims="theta")


def distance_draws(fit: Result, reference: Any, subjects: bool = False) -> xr.DataArray:
    prior, widths = main_prior(fit.posterior), _widths(fit)
    target = reference_mass(fit.design, fit.trials, reference)

    def measure(density: xr.DataArray) -> xr.DataArray:
        mass = density * widths
        surplus = (mass - target["exact"]).transpose(..., "theta")
        gap = abs(surplus.copy(data=fit.axis.transport(surplus.to_numpy())))
        measures = {
            "total_variation": abs(mass - target["smooth"]).sum("theta", skipna=False) / 2,
            "wasserstein": (gap * widths).sum("theta"),
        }
        return xr.Dataset(measures).to_dataarray("measure")

    prior = fit.posterior["prior"] if subjects else prior
    if SUBJECT not in prior.dims:
        return measure(prior)
    return xr.concat([measure(prior.sel(subject=each)) for each in prior[SUBJECT]], SUBJECT)


def distance(
    fit: Result, reference: Any, subjects: bool = False, level: float = LEVEL
) -> pd.DataFrame:
    return as_frame(
        interval(distance_draws(fit, reference, subjects), level).transpose("measure", ...)
    )
