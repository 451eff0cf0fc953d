"""Error bars for least squares, from the posterior whose mode it finds."""

import warnings
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pytensor.tensor as pt
import xarray as xr
from scipy.linalg import null_space, solve_triangular
from scipy.special import softmax

from bayesprior.convex.estimate import Estimate
from bayesprior.convex.least_squares import Equations
from bayesprior.convex.problem import Problem
from bayesprior.convex.smoothing import Quadratic
from bayesprior.errors import FitWarning, InputError
from bayesprior.graphs import Array, Tensor, data, in_double_precision, one_thread
from bayesprior.inference.convergence import MIN_ESS, Convergence
from bayesprior.inference.native import compile_density
from bayesprior.inference.nuts import Run, run_nutpie
from bayesprior.noise.families import Family
from bayesprior.vectorised import over_draws

DRAWS, KEPT = 4000, 1000
WALL = 0.1  # how far below zero NUTS may take a mass, in that mass's own SDs
MOST_RUNS = 6


@in_double_precision
def error_bars(
    estimate: Estimate, method: Literal["importance", "laplace"] = "importance", seed: int = 0
) -> Estimate:
    """A least-squares estimate with `se`, given its σ and smoothness.

    method: "laplace" ignores that masses cannot be negative, so it is too wide where they are near
        0. "importance" weights its draws to correct that. If fewer than 400 then count, NUTS draws
        from the same posterior instead. `bars` says which was used.
    """
    if estimate.program != "least_squares" or method not in ("importance", "laplace"):
        raise InputError('Error bars are for least_squares, by "importance" or "laplace".')
    assert estimate.sigma and estimate.smoothness
    problem, rng = (
        Problem.of(estimate.model, estimate.trials, estimate.literal),
        np.random.default_rng(seed),
    )
    equations, total = Equations(problem), estimate.mass @ problem.counted
    mode, sigma = estimate.mass / total, estimate.sigma / equations.unit
    posterior = _Posterior(
        equations.unweighted(mode), estimate.smoothness, sigma, problem.spec.noise.family
    )
    along = null_space(problem.counted[None])
    root = np.linalg.qr(
        equations.weighted(mode).matrix(estimate.smoothness)[0][:-1] @ along, mode="r"
    )
    spread = sigma * along @ solve_triangular(root, np.eye(len(root)))
    noise = rng.normal(size=(DRAWS, len(root)))
    draws, effective, used, note = mode + noise @ spread.T, float(DRAWS), str(method), ""
    weights = np.full(DRAWS, 1 / DRAWS)
    if method == "importance":
        weights = posterior.weights(draws, -(noise**2).sum(axis=1) / 2)
        effective = float(1 / (weights**2).sum()) if weights.any() else 0.0
    if effective < MIN_ESS:
        note = f" Importance sampling left {effective:.0f} effective draws of {DRAWS:,}."
        draws, found = posterior.sample(mode, spread, seed)
        if not found.mixed:
            note += f" NUTS did not converge either ({found.figures}), so there are no error bars."
            warnings.warn(note.strip(), FitWarning, stacklevel=2)
            return replace(estimate, verdict=estimate.verdict + note)
        weights, effective, used = np.full(len(draws), 1 / len(draws)), found.ess or 0.0, "nuts"
    se = np.sqrt(weights @ (draws - weights @ draws) ** 2)
    kept = rng.choice(draws, KEPT, p=weights).clip(0)
    note += f" Error bars are by {used}, from {effective:,.0f} effective draws."
    arrays = {**estimate.arrays, "se": se * total, "draws": kept * total}
    return replace(
        estimate,
        verdict=estimate.verdict + note,
        arrays=arrays,
        bars=used,
        effective_draws=effective,
    )


@dataclass(frozen=True)
class _Posterior:
    quadratic: Quadratic
    smoothness: float
    sigma: float
    family: Family

    def log_density(self, mass: Tensor) -> Tensor:
        """Where no mass is negative."""
        rows, target, roughness = (
            self.quadratic.rows,
            self.quadratic.target,
            self.quadratic.roughness,
        )
        z = data(target / self.sigma) - data(rows / self.sigma) @ mass
        rough = data(roughness * np.sqrt(self.smoothness) / self.sigma) @ mass
        return self.family.log_density(z).sum() - (rough**2).sum() / 2

    def weights(self, draws: Array, log_proposal: Array) -> Array:
        mass, inside, weights = pt.vector(), (draws >= 0).all(axis=1), np.zeros(len(draws))
        if inside.any():
            log_target = over_draws([mass], {"p": self.log_density(mass)})(draws[inside])["p"]
            weights[inside] = softmax(log_target - log_proposal[inside])
        return weights

    def sample(self, centre: Array, spread: Array, seed: int) -> tuple[Array, Convergence]:
        """NUTS cannot meet a hard wall, so zero is a steep one, scaled from run to run."""
        z, inputs = pt.vector(), [pt.vector(), pt.matrix(), pt.vector()]
        mass = inputs[0] + inputs[1] @ z
        wall = (pt.minimum(mass, 0) / inputs[2]) ** 2
        density = compile_density(z, inputs, self.log_density(mass) - wall.sum() / 2)
        sd, settled = np.sqrt((spread**2).sum(axis=1)), 0
        for attempt in range(MOST_RUNS):
            starts = np.random.default_rng([seed, attempt]).uniform(
                -0.01, 0.01, (4, spread.shape[1])
            )
            run = Run(max(1000 * settled, 300), 300, 4, 0.9, seed + attempt, None, False, starts, 8)
            with one_thread():
                points = run_nutpie(density.with_leading([centre, spread, WALL * sd]), run)[0]
            draws = centre + points @ spread.T
            named = xr.Dataset({"mass": (("chain", "draw", "theta"), draws)})
            found = Convergence.of_nuts(named, xr.Dataset({"divergences": 0}))
            draws, points = (each.reshape(-1, each.shape[-1]) for each in (draws, points))
            if settled and found.mixed:
                break
            # Once the scale holds still, each further run is twice as long.
            settled = max(2 * settled, int((draws.std(axis=0) > sd / 3).all()))
            sd = draws.std(axis=0)
            covariance = np.cov(points.T)
            covariance += 1e-3 * np.diag(np.diag(covariance))
            centre, spread = draws.mean(axis=0), spread @ np.linalg.cholesky(covariance)
        return draws, found
