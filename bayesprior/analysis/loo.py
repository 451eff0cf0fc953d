"""PSIS-LOO for data of any size."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from arviz_stats.utils import ELPDDataLOO
from scipy.special import log_softmax

from bayesprior.analysis.shape import with_shapes
from bayesprior.core.vectorised import TRIALS_AT_ONCE, blocks
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.inference.sampling.convergence import MAX_PARETO_K, log_weights

MOST_QUANTITIES = 3000  # of a larger posterior, evenly spaced ones speak for the rest


def loo(fit: Result) -> Any:
    """What `az.loo(fit.trace, pointwise=True)` gives, less the weights, in chunks of trials."""
    chunks = blocks(len(fit.answered), TRIALS_AT_ONCE)
    scores = pd.concat(psis(fit, fit.log_likelihood(chunk).T) for chunk in chunks)
    by_trial = scores.set_axis(pd.Index(fit.answered, name="trial")).to_xarray()
    draws = fit.posterior.sizes["chain"] * fit.posterior.sizes["draw"]
    good_k = min(1 - 1 / np.log10(draws), MAX_PARETO_K)
    return replace(
        as_elpd(by_trial["elpd"]),
        p=float((scores["within"] - scores["elpd"]).sum()),
        n_samples=draws,
        warning=not (scores["pareto_k"] <= good_k).all(),
        good_k=good_k,
        pareto_k=by_trial["pareto_k"],
        approx_posterior=fit.sampling.options.method == "laplace",
    )


def psis(fit: Result, log_likelihood: Array) -> pd.DataFrame:
    """From units × draws, each unit's `elpd` when left out, and its score `within` the sample."""
    # Too small to matter, but PSIS fails on a tail of equal values, as a sure response gives.
    log_likelihood = log_likelihood + np.linspace(0, 1e-9, log_likelihood.shape[1])
    own = log_weights(fit.groups["sample_stats"])
    with warnings.catch_warnings(action="ignore"):  # the caller reads each k
        smoothed, pareto_k = array_stats.psislw(log_likelihood - own, relative_efficiency(fit))
    within, elpd = (_log_mean(log_likelihood, each) for each in (log_softmax(own), smoothed))
    return pd.DataFrame({"elpd": elpd, "pareto_k": pareto_k, "within": within})


def relative_efficiency(fit: Result) -> float:
    """As ArviZ has it: the mean ESS of all that was drawn, over the number of draws."""
    if "relative_efficiency" not in fit.cache:
        chains, draws = fit.posterior.sizes["chain"], fit.posterior.sizes["draw"]
        posterior = with_shapes(fit.posterior, fit.axis)
        columns = [each.to_numpy().reshape(chains, draws, -1) for each in posterior.values()]
        stride = 1 + sum(each.shape[-1] for each in columns) // MOST_QUANTITIES
        values = np.concatenate([each[..., ::stride] for each in columns], axis=-1)
        with np.errstate(all="ignore"):  # a fixed prior does not vary
            ess = array_stats.ess(np.moveaxis(values, -1, 0), method="mean")
        is_known = chains > 1 and np.isfinite(ess).any()
        fit.cache["relative_efficiency"] = np.nanmean(ess) / (chains * draws) if is_known else 1.0
    return fit.cache["relative_efficiency"]


def _log_mean(log_values: Array, log_weights: Array) -> Array:
    """Of each row. SciPy's logsumexp takes five times as long."""
    terms = log_values + log_weights
    top = terms.max(axis=1, keepdims=True)
    terms -= top
    return top[:, 0] + np.log(np.exp(terms, out=terms).sum(axis=1))


def as_elpd(pointwise: Any) -> Any:
    """Pointwise values as the result that ArviZ takes, with no diagnostics."""
    elpd = xr.DataArray(pointwise)
    return ELPDDataLOO(
        elpd=float(elpd.sum()),
        se=float(np.sqrt(elpd.size * elpd.var(ddof=1))),
        p=0.0,
        n_samples=0,
        n_data_points=elpd.size,
        scale="log",
        warning=False,
        good_k=MAX_PARETO_K,
        elpd_i=elpd,
        pareto_k=xr.zeros_like(elpd),
    )
