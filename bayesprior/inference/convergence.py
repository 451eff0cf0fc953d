"""Whether draws can be trusted."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from bayesprior.graphs import Array

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_PARETO_K = 0.7
THETA_POINTS = 12  # priors are smooth, so a few points across the window speak for the rest


def log_weights(stats: xr.Dataset) -> Array:
    """Of the draws: all 0, unless they come from a Laplace approximation."""
    if "log_q" not in stats:
        return np.zeros(stats.sizes["chain"] * stats.sizes["draw"])
    return np.maximum((stats["log_p"] - stats["log_q"]).to_numpy().ravel(), -1e300)


@dataclass(frozen=True)
class Convergence:
    """Of NUTS, or for a Laplace fit the Pareto k of its importance weights alone."""

    divergences: int = 0
    r_hat: float | None = None
    ess: float | None = None
    pareto_k: float | None = None

    @classmethod
    def of_nuts(cls, posterior: xr.Dataset, stats: xr.Dataset) -> "Convergence":
        if "theta" in posterior.dims:
            points = np.linspace(0, posterior.sizes["theta"] - 1, THETA_POINTS).round().astype(int)
            posterior = posterior.isel(theta=points)
        columns = [each.to_numpy().reshape(*each.shape[:2], -1) for each in posterior.values()]
        draws = np.moveaxis(np.concatenate(columns, axis=-1), -1, 0)
        draws = draws[np.ptp(draws, axis=(1, 2)) > 0]  # a fixed prior has nothing to converge
        if not len(draws):
            return cls(int(stats["divergences"].sum()), np.inf, 0.0)
        halves = (
            draws
            if draws.shape[1] > 1
            else draws[:, 0, : draws.shape[2] // 2 * 2].reshape(len(draws), 2, -1)
        )
        r_hat, ess = array_stats.rhat(halves), array_stats.ess(draws)
        return cls(int(stats["divergences"].sum()), float(np.nanmax(r_hat)), float(np.nanmin(ess)))

    @classmethod
    def of_laplace(cls, stats: xr.Dataset) -> "Convergence":
        # psislw takes log-likelihoods, whose negatives are the log weights.
        return cls(pareto_k=float(array_stats.psislw(-log_weights(stats))[1]))

    @property
    def mixed(self) -> bool:
        return (
            self.r_hat is None
            or self.ess is None
            or (self.r_hat <= MAX_R_HAT and self.ess >= MIN_ESS)
        )

    @property
    def ok(self) -> bool:
        if self.pareto_k is not None:
            return self.pareto_k <= MAX_PARETO_K
        return self.mixed and self.divergences == 0

    @property
    def figures(self) -> str:
        return (
            f"largest R-hat {self.r_hat:.3f}, smallest effective sample size {self.ess:.0f}, "
            f"{self.divergences} divergence{'s' * (self.divergences != 1)}"
        )

    def __str__(self) -> str:
        if self.pareto_k is not None:
            figure = f"its importance weights have a Pareto k of {self.pareto_k:.2f}"
            if self.ok:
                return f"The Laplace approximation is close to the posterior: {figure}."
            return (
                f"The Laplace approximation is rough: {figure}, above {MAX_PARETO_K}. "
                'Fit with method="nuts" before you quote an interval.'
            )
        if self.ok:
            return f"The sampler converged: {self.figures}."
        return (
            f"The sampler has not converged: {self.figures}. R-hat should be at most {MAX_R_HAT} "
            f"and the sample size at least {MIN_ESS}, with no divergences. Do not rely on these "
            "results. The summary shows which parameters fall short. Take more draws, or try a "
            "model that suits the responses better."
        )
