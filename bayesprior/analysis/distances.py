"""How far priors are from a reference distribution."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from bayesprior import trials as table
from bayesprior.analysis.summary import LEVEL, as_frame, interval, main_prior
from bayesprior.design import CONDITION, SUBJECT
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.grid import Axis
from bayesprior.priors.fixed import as_fixed


def reference_mass(fit: Result, reference: Any) -> xr.Dataset:
    """A reference's mass in the window's cells: as it is (`exact`), and as a density (`smooth`).

    It is a distribution, a density function, values of θ, the name of a column of them, or a dict
    of any of these by condition. A column gives each condition the values of its own trials.
    """
    axis, condition = fit.design.axis.inside, fit.design.factor(CONDITION)
    if isinstance(reference, str):
        reference = table.numbers(fit.trials, reference, missing_ok=True)
        if condition:
            codes = condition.codes(fit.trials)
            reference = {level: reference[codes == i] for i, level in enumerate(condition.levels)}
    if isinstance(reference, dict):
        if not condition or set(reference) != set(condition.levels):
            raise InputError("A dict of references needs one for each of the fit's conditions.")
        each = [reference_mass(fit, reference[level]) for level in condition.levels]
        return xr.concat(each, pd.Index(condition.levels, name=CONDITION))
    if np.ndim(reference):
        exact, smooth = _of_values(np.asarray(reference, dtype=float).ravel(), axis)
    else:
        exact = smooth = as_fixed(reference).mass(axis)
    return xr.Dataset(
        {"exact": ("theta", exact), "smooth": ("theta", smooth)}, {"theta": fit.posterior["theta"]}
    )


def _of_values(values: Array, axis: Axis) -> tuple[Array, Array]:
    values = axis.gathered(values[~np.isnan(values)])
    values = values if axis.is_circle else values[(values >= axis.low) & (values <= axis.high)]
    if len(np.unique(values)) < 2:
        raise InputError(
            f"The reference needs at least two different values between {axis.low:.4g} "
            f"and {axis.high:.4g}."
        )
    exact = np.histogram(axis.onto(values), np.r_[-np.inf, axis.edges[1:-1], np.inf])[0]
    if axis.is_circle:
        places, images = (values - axis.low) / axis.span, axis.position + np.array([[-1], [0], [1]])
    else:  # mirrored at the window's ends, which would otherwise lose half their mass
        places, images = (
            axis.position_of(values),
            np.array([axis.position, -axis.position, 2 - axis.position]),
        )
    smooth = stats.gaussian_kde(places)(images.ravel()).reshape(images.shape).sum(axis=0)
    return exact / exact.sum(), smooth / np.sum(smooth)


def _widths(fit: Result) -> xr.DataArray:
    return xr.DataArray(fit.design.axis.inside.widths, dims="theta")


def distance_draws(fit: Result, reference: Any, subjects: bool = False) -> xr.DataArray:
    prior, target, widths = main_prior(fit.posterior), reference_mass(fit, reference), _widths(fit)

    def measure(density: xr.DataArray) -> xr.DataArray:
        mass = density * widths
        gap = (mass - target["exact"]).cumsum("theta")
        # On a circle, mass may go either way round.
        gap = abs(gap - gap.median("theta") if fit.design.axis.is_circle else gap)
        measures = {
            "total_variation": abs(mass - target["smooth"]).sum("theta") / 2,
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
