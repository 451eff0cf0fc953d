"""Moments of priors, and intervals of anything."""

from collections.abc import Hashable

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.analysis.levels import met
from bayesprior.core.axis import Axis
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.model.reported import POPULATION

LEVEL = 0.9
SAMPLE_DIMS = ("chain", "draw")
PRIORS = (POPULATION + "prior", "prior")
MEANINGS = {
    "sensory_sigma": "sensory noise",
    "sigma": "response noise σ",
    "added_noise_scale": "scale of the added noise",
    "chance_sigma": "noise in stated chances",
    "lapse_rate": "lapse rate",
    "overshoot_cost": "cost of overshooting, against undershooting,",
    "exponent": "exponent of the loss",
}


def tails(level: float) -> list[float]:
    if not 0 < level < 1:
        raise InputError(f"An interval's level is a fraction, such as 0.9, not {level}.")
    return [(1 - level) / 2, (1 + level) / 2]


def interval(draws: xr.DataArray, level: float = LEVEL) -> xr.Dataset:
    """The posterior mean and an equal-tailed interval."""
    if "subject" in draws.dims:  # quantiles copy their input, which for a large group is large
        each = [interval(draws.sel(subject=label), level) for label in draws["subject"]]
        return xr.concat(each, "subject")
    lower, upper = draws.quantile(tails(level), SAMPLE_DIMS, skipna=False).drop_vars("quantile")
    mean = draws.mean(SAMPLE_DIMS, skipna=False, dtype=float)
    return xr.Dataset({"mean": mean, "lower": lower, "upper": upper})


def as_frame(summary: xr.Dataset) -> pd.DataFrame:
    """A row for each combination of levels, or the one row where there are none."""
    summary = summary.reset_coords(drop=True)
    summary = summary if summary.dims else summary.expand_dims("row")
    return summary.to_dataframe(summary[next(iter(summary))].dims)


def moments(density: xr.DataArray, axis: Axis) -> xr.Dataset:
    """The mean, SD, skewness and excess kurtosis over the window; on a circle, the first two."""
    values = axis.inside.moments(density.to_numpy())
    template = density.isel(theta=0, drop=True)
    return xr.Dataset({name: template.copy(data=value) for name, value in values.items()})


def average(draws: xr.DataArray, axis: Axis | None = None) -> xr.DataArray:
    """Over every factor. Pass the axis if the draws are values of θ, which may be angles."""
    by_level = draws.to_numpy().reshape(*draws.shape[:2], -1)
    if axis is not None:
        by_level = axis.gathered(by_level.ravel()).reshape(by_level.shape)
    return xr.DataArray(by_level.mean(axis=-1), dims=SAMPLE_DIMS)


def figure(draws: xr.DataArray, axis: Axis | None = None) -> str:
    """That average's mean and interval, for a sentence."""
    bands = interval(average(draws, axis))
    values = map(float, bands.values())
    return "{} ({} to {})".format(*(f"{x:,.0f}" if abs(x) >= 999.5 else f"{x:.3g}" for x in values))


def listed(words: list[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def typical(posterior: xr.Dataset, name: str) -> xr.DataArray:
    """The population's value of a parameter, if it has one."""
    return posterior[POPULATION * (POPULATION + name in posterior) + name]


def main_prior(posterior: xr.Dataset) -> xr.DataArray:
    """The population's prior where there is one, and otherwise the subjects' own."""
    for name in PRIORS:
        if name in posterior:
            return posterior[name]
    raise InputError("This fit's observer has no prior.")


def scalars(posterior: xr.Dataset, axis: Axis) -> xr.Dataset:
    """Draws of every parameter, with priors reduced to their moments."""
    found: dict[Hashable, xr.DataArray] = {}
    for name in PRIORS:
        if name in posterior:
            of_prior = moments(posterior[name], axis)
            found |= {f"{name}_{moment}": draws for moment, draws in of_prior.items()}
    rest = {name: each for name, each in posterior.items() if "theta" not in each.dims}
    found |= dict(sorted(rest.items(), key=lambda item: "sigma" not in str(item[0])))
    return xr.Dataset(dict(sorted(found.items(), key=lambda item: "subject" in item[1].dims)))


def summary(fit: Result, level: float = LEVEL, subjects: bool | None = None) -> pd.DataFrame:
    subjects = not fit.design.has_population if subjects is None else subjects
    posterior = fit.posterior if subjects else fit.posterior.drop_dims("subject", errors="ignore")
    draws = scalars(posterior, fit.axis)
    if not draws:
        raise InputError("These subjects were fitted apart, so there is no population to show.")
    rows = []
    for name, each in draws.items():
        figures = interval(each, level).assign(sd=each.std(SAMPLE_DIMS))
        if fit.sampling.options.method == "nuts":
            with np.errstate(invalid="ignore", divide="ignore"):  # a fixed prior does not vary
                figures = figures.assign(ess_bulk=az.ess(each), r_hat=az.rhat(each))
        frame = as_frame(figures)
        if "subject" in each.dims:
            frame = frame[met(fit, list(map(str, each.dims[2:]))).to_numpy().ravel()]
        levels = frame.index.to_frame().astype(str).agg(", ".join, axis=1)
        rows.append(frame.set_axis([f"{name}[{x}]" for x in levels] if each.ndim > 2 else [name]))
    table = pd.concat(rows)
    return table[["mean", "sd", *table.columns.drop(["mean", "sd"])]]


def prior_table(fit: Result, name: str = "prior", level: float = LEVEL) -> pd.DataFrame:
    """A prior's density at each θ, with its band, in long form."""
    bands = interval(fit.posterior[name], level).rename(mean="density")
    return as_frame(bands).reset_index()
