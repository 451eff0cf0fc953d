"""Whether draws can be trusted."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

from bayesprior.core.design import SUBJECT
from bayesprior.graphs import Array

# The first two are those of Vehtari and others (2021), and the third of Vehtari and others (2024).
MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_PARETO_K = 0.7
THETA_POINTS = 12  # priors are smooth, so a few points across the window speak for the rest
NAMED_SUBJECTS = 8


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
    worst: str | None = None  # the quantity with the largest R-hat
    unmixed_subjects: tuple[str, ...] = ()  # whose R-hat is too high, and above the population's

    @classmethod
    def of_nuts(cls, posterior: xr.Dataset, stats: xr.Dataset) -> "Convergence":
        if "theta" in posterior.dims:
            points = np.linspace(0, posterior.sizes["theta"] - 1, THETA_POINTS).round().astype(int)
            posterior = posterior.isel(theta=points)
        draws = np.moveaxis(_columns(posterior), -1, 0)
        varies = np.ptp(draws, axis=(1, 2)) > 0  # a fixed prior has nothing to converge
        draws = draws[varies]
        if not len(draws):
            return cls(int(stats["divergences"].sum()), np.inf, 0.0)
        halves = (
            draws
            if draws.shape[1] > 1
            else draws[:, 0, : draws.shape[2] // 2 * 2].reshape(len(draws), 2, -1)
        )
        r_hat, ess = array_stats.rhat(halves), array_stats.ess(draws)
        columns = _labels(posterior)[varies].assign(r_hat=r_hat)
        worst = columns["name"][columns["r_hat"].idxmax()]
        figures = int(stats["divergences"].sum()), float(np.nanmax(r_hat)), float(np.nanmin(ess))
        return cls(*figures, worst=worst, unmixed_subjects=_worse_than_the_population(columns))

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
        where = f" The chains differ most in {self.worst}." * bool(self.worst and not self.mixed)
        if subjects := self.unmixed_subjects:
            who = f"subject{'s' * (len(subjects) > 1)} {', '.join(subjects[:NAMED_SUBJECTS])}"
            more = f" and {len(subjects) - NAMED_SUBJECTS:,} more" * (
                len(subjects) > NAMED_SUBJECTS
            )
            where += f" They differ more on {who}{more} than on the population."
        return (
            f"The sampler has not converged: {self.figures}.{where} "
            f"R-hat should be at most {MAX_R_HAT} "
            f"and the sample size at least {MIN_ESS}, with no divergences. Do not rely on these "
            "results. The summary shows which parameters fall short. Take more draws, or try a "
            "model that suits the responses better."
        )


def _columns(posterior: xr.Dataset) -> Array:
    """Every value of every variable, laid end to end along the last axis."""
    columns = [each.to_numpy().reshape(*each.shape[:2], -1) for each in posterior.values()]
    return np.concatenate(columns, axis=-1)


def _labels(posterior: xr.Dataset) -> pd.DataFrame:
    """Of each of those columns: its name, as a summary gives it, and any subject whose it is."""
    rows = []
    for name, draws in posterior.items():
        for values in product(*(draws[dim].to_numpy() for dim in draws.dims[2:])):
            levels = {
                k: str(v) for k, v in zip(draws.dims[2:], values, strict=True) if k != "theta"
            }
            label = f"{name}[{', '.join(levels.values())}]" if levels else str(name)
            rows.append((label, levels.get(SUBJECT)))
    return pd.DataFrame(rows, columns=["name", SUBJECT])


def _worse_than_the_population(columns: pd.DataFrame) -> tuple[str, ...]:
    """Subjects, from the worst R-hat down."""
    of_population = columns["r_hat"][columns[SUBJECT].isna()].max()
    worst = columns.groupby(SUBJECT)["r_hat"].max().sort_values(ascending=False)
    return tuple(worst.index[worst > np.maximum(of_population, MAX_R_HAT)])
