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

from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.inference.convergence import MAX_PARETO_K, log_weights
from bayesprior.vectorised import TRIALS_AT_ONCE, blocks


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
        warning=bool((scores["pareto_k"] > good_k).any()),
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
        smoothed, pareto_k = array_stats.psislw(log_likelihood - own)
    within, elpd = (_log_mean(log_likelihood, each) for each in (log_softmax(own), smoothed))
    return pd.DataFrame({"elpd": elpd, "pareto_k": pareto_k, "within": within})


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
