"""PSIS-LOO for data of any size."""

from dataclasses import replace
from typing import Any

import arviz as az
import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from arviz_stats.utils import ELPDDataLOO

from bayesprior.fit.result import Result
from bayesprior.graphs import TRIALS_AT_ONCE, Array, blocks
from bayesprior.inference.convergence import MAX_PARETO_K


def loo(fit: Result) -> Any:
    """What `az.loo(fit.trace, pointwise=True)` gives, less the weights, in chunks of trials."""
    chunks = [_chunk(fit, trials) for trials in blocks(len(fit.answered), TRIALS_AT_ONCE)]
    elpd, pareto_k = (
        xr.concat([c[name] for c in chunks], "trial") for name in ("elpd_i", "pareto_k")
    )
    good_k, figures = chunks[0]["good_k"], as_elpd(elpd)
    return replace(
        figures,
        p=float(sum(chunk["p"] for chunk in chunks)),
        n_samples=chunks[0]["n_samples"],
        warning=bool((pareto_k > good_k).any()),
        good_k=good_k,
        pareto_k=pareto_k,
        approx_posterior=fit.sampling.options.method == "laplace",
    )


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


def tie_breaker(draws: int) -> Array:
    """Too small to matter, but PSIS fails on a tail of equal values, as a sure response gives."""
    return np.linspace(0, 1e-9, draws)


def _chunk(fit: Result, trials: slice) -> dict[str, Any]:
    log_likelihood = fit.trace["log_likelihood"].to_dataset().isel(trial=trials).compute()
    shape = log_likelihood["response"].shape[:2]
    nudge = tie_breaker(shape[0] * shape[1]).reshape(shape)
    log_likelihood = log_likelihood + xr.DataArray(nudge, dims=("chain", "draw"))
    tree = xr.DataTree.from_dict(
        {"log_likelihood": log_likelihood, "posterior": log_likelihood.isel(trial=0)}
    )
    if fit.sampling.options.method == "laplace":
        stats = fit.groups["sample_stats"]
        result = az.loo_approximate_posterior(tree, stats["log_p"], stats["log_q"], pointwise=True)
    else:
        # The efficiency only sets the length of the smoothed tail, so the chunk's total will do.
        total = log_likelihood["response"].sum("trial").to_numpy()
        result = az.loo(
            tree, pointwise=True, reff=float(array_stats.ess(total, method="mean", relative=True))
        )
    return {
        name: getattr(result, name) for name in ("elpd_i", "pareto_k", "p", "good_k", "n_samples")
    }
