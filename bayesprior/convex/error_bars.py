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
from bayesprior.core.vectorised import over_draws
from bayesprior.errors import FitWarning, InputError
from bayesprior.graphs import Array, Tensor, data, in_double_precision, one_thread
from bayesprior.inference.backends.base import Density, compile_density
from bayesprior.inference.sampling.convergence import MIN_ESS, Convergence
from bayesprior.inference.sampling.nuts import Run, sample_nutpie
from bayesprior.inference.sampling.retry import Chains, converge
from bayesprior.noise.families import Family

DRAWS, KEPT = 4000, 1000
WALL = 0.1  # how far below zero NUTS may take a mass, in that mass's own SDs
PILOT_DRAWS, MOST_PILOTS = 300, 4  # each pilot can narrow a wall by the factor that it was off
SETTLED = 3  # a wall within this factor of its intended width moves no error bar noticeably


@in_double_precision
def error_bars(
    estimate: Estimate, method: Literal["importance", "laplace"] = "importance", seed: int = 0
) -> Estimate:
    """Add standard errors to a least-squares estimate, given its σ and smoothness.

    Parameters
    ----------
    estimate : Estimate
        From `least_squares`.
    method : {"importance", "laplace"}
        The latter ignores that masses cannot be negative, so it is too wide where they are near 0.
        The former weights its draws to correct that, and if fewer than 400 then count, NUTS draws
        from the same posterior instead.
    seed : int
        Of the draws.

    Returns
    -------
    Estimate
        With `se`. `bars` says which method was used.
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
    factor = sigma * along @ solve_triangular(root, np.eye(len(root)))
    noise = rng.normal(size=(DRAWS, len(root)))
    draws, effective, used, note = mode + noise @ factor.T, float(DRAWS), str(method), ""
    weights = np.full(DRAWS, 1 / DRAWS)
    if method == "importance":
        weights = posterior.weights(draws, -(noise**2).sum(axis=1) / 2)
        effective = float(1 / (weights**2).sum()) if weights.any() else 0.0
    if effective < MIN_ESS:
        note = f" Importance sampling left {effective:.0f} effective draws of {DRAWS:,}."
        draws, found = posterior.sample(mode, factor, seed)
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

    def sample(self, centre: Array, root: Array, seed: int) -> tuple[Array, Convergence]:
        """NUTS cannot meet a hard wall, so zero is a steep one, which pilot runs put to scale."""
        z, inputs = pt.vector(), [pt.vector(), pt.matrix(), pt.vector()]
        mass = inputs[0] + inputs[1] @ z
        wall = (pt.minimum(mass, 0) / inputs[2]) ** 2
        density = compile_density(z, inputs, self.log_density(mass) - wall.sum() / 2)
        affine = _Affine(density, centre, root, np.sqrt((root**2).sum(axis=1)))
        starts = np.random.default_rng(seed).uniform(-0.01, 0.01, (4, root.shape[1]))
        run = Run(PILOT_DRAWS, PILOT_DRAWS, 4, 0.9, seed, None, False, starts, 8)
        with one_thread():
            for _ in range(MOST_PILOTS):
                before, (affine, starts) = affine.sd, affine.refitted(affine.sample(run)[0])
                run = replace(run, starts=starts, seed=run.seed + 1)
                if (affine.sd > before / SETTLED).all():
                    break
            rows = len(self.quadratic.rows)
            chains, found = converge(affine, replace(run, draws=KEPT), _diagnose, None, rows)
        return chains.coordinates.masses(chains.points).reshape(-1, len(centre)), found


@dataclass(frozen=True)
class _Affine:
    """Coordinates z, in which the masses are centre + root · z. `sd` is that of each mass."""

    density: Density
    centre: Array
    root: Array
    sd: Array

    def masses(self, points: Array) -> Array:
        return self.centre + points @ self.root.T

    def sample(self, run: Run) -> tuple[Array, xr.Dataset]:
        return sample_nutpie(self.density.given([self.centre, self.root, WALL * self.sd]), run)

    def refitted(self, points: Array) -> tuple["_Affine", Array]:
        flat = points.reshape(-1, points.shape[-1])
        mean, covariance = flat.mean(axis=0), np.cov(flat.T)
        root = np.linalg.cholesky(covariance + 1e-3 * np.diag(np.diag(covariance)))
        new = _Affine(self.density, self.masses(mean), self.root @ root, self.masses(flat).std(0))
        return new, solve_triangular(root, (points[:, -1] - mean).T, lower=True).T


def _diagnose(chains: Chains[_Affine]) -> Convergence:
    """A trajectory that ends in the wall counts as divergent, and is no sign of trouble."""
    masses = xr.Dataset(
        {"mass": (("chain", "draw", "theta"), chains.coordinates.masses(chains.points))}
    )
    return Convergence.of_nuts(masses, xr.Dataset({"divergences": 0}))
