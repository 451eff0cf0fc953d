"""How much of a result comes from the data, and how much from the hyperprior."""

import warnings
from collections.abc import Iterator
from typing import Any

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.analysis.levels import select
from bayesprior.analysis.summary import SAMPLE_DIMS, as_frame, interval, scalars
from bayesprior.core.design import SUBJECT
from bayesprior.fit.result import Result
from bayesprior.model.forward import responses_of
from bayesprior.model.simulate import draw_prior
from bayesprior.nuisance.heaping import PREFIX

HYPERPRIOR_DRAWS = 400
SENSITIVE = 0.05  # Kallioinen and others' threshold, on the cumulative Jensen-Shannon distance
FAR_OUTSIDE = 3.5  # in SDs: one parameter in 2,000 is drawn further out
REPORTED = ("prior_mean", "prior_sd", "sigma", "sensory_sigma", "exponent")


def contraction(fit: Result, **where: Any) -> xr.DataArray:
    """At each θ, the share of the hyperprior's band that the data have taken away."""
    prior = select(fit, where)
    of_population = fit.design.has_population and SUBJECT not in where
    if ("hyperprior", of_population) not in fit.cache:
        scope = responses_of(fit.model, fit.design, fit.trials, fit.answered[:1])[1]
        draws = draw_prior(
            scope.slots["prior"].unknown, fit.design, of_population, HYPERPRIOR_DRAWS
        )
        fit.cache["hyperprior", of_population] = interval(
            xr.DataArray(draws[None], dims=(*SAMPLE_DIMS, "theta"))
        )
    before, after = fit.cache["hyperprior", of_population], interval(prior)
    # In logs, or a tall peak would seem unknown just for being tall.
    wide, narrow = (
        xr.apply_ufunc(np.log, (b["upper"] + 1e-300) / (b["lower"] + 1e-300))
        for b in (before, after)
    )
    left = narrow / wide.where(wide > 1e-6)
    return (1 - left).clip(0, 1).rename("contraction")


def conflicts(fit: Result) -> Iterator[str]:
    """Parameters that the responses have pushed far outside their hyperpriors."""
    for key, draws in fit.groups.get("standardised", {}).items():
        name, means = str(key), draws.mean(SAMPLE_DIMS).to_numpy().ravel()
        z = means[np.abs(means).argmax()]
        # Responses may have next to no noise, and nearly all of them may be rounded.
        if abs(z) > FAR_OUTSIDE and not (name.startswith(PREFIX) or (name == "sigma" and z < 0)):
            yield (
                f"The posterior of {name} lies {abs(z):.1f} SDs {'above' if z > 0 else 'below'} "
                "the middle of its hyperprior. The model may be straining to fit something that it "
                "lacks, so check the task, the units and the responses against the estimates."
            )


def sensitivity(fit: Result) -> pd.Series:
    """How far each main result moves when the top-level hyperpriors are raised to a power."""
    draws = scalars(fit.posterior.drop_dims(SUBJECT, errors="ignore"), fit.axis)
    names = [name for name in draws if str(name).removeprefix("population_") in REPORTED]
    draws = draws[[name for name in names if float(draws[name].std(SAMPLE_DIMS).min()) > 1e-12]]
    if not draws:
        return pd.Series(dtype=float, name="sensitivity")
    tree = xr.DataTree.from_dict({"posterior": draws, "log_prior": fit.groups["log_prior"]})
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        found = az.psense(tree, group="prior")
    largest = {name: as_frame(found[[name]])[name].max() for name in draws}
    return pd.Series(largest, name="sensitivity")
