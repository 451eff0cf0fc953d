"""One equation a trial, for the mean and the median."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesprior.convex.estimate import Estimate
from bayesprior.convex.problem import Problem, check_weight
from bayesprior.convex.smoothing import Quadratic, reweighted
from bayesprior.errors import InputError
from bayesprior.graphs import Array, one_thread
from bayesprior.losses.base import Absolute, Squared, estimator
from bayesprior.noise.families import Gaussian

UNSETTLED = " The reweighting did not settle, so check this estimate against Model.fit."


def least_squares(
    task: Any,
    trials: pd.DataFrame,
    loss: Any = "squared",
    smoothness: float | None = None,
    *,
    noise: Any = "gaussian",
    response: str = "response",
    mass_penalty: float | None = None,
    literal: bool = False,
) -> Estimate:
    """Find the smooth prior whose belief's mean or median is nearest to each response.

    Parameters
    ----------
    task : Task or str
        One in which the evidence is recorded.
    trials : DataFrame
        One subject's.
    loss : {"squared", "absolute"}
        For the mean or the median.
    smoothness : float, optional
        The weight of the roughness penalty. By default, the data choose it.
    noise : Noise or str
        Of which the family and the bounds are used.
    response : str
        The column of responses.
    mass_penalty : float, optional
        κ, for an improper prior: the masses need not sum to 1, but κ (Σp − 1)² is added.
    literal : bool
        Whether to use the paper's unscaled rows and first derivative. `smoothness` is then its ε.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> round(bp.convex.least_squares("binomial", trials).sigma, 2)
    0.02
    """
    check_weight("smoothness", smoothness)
    check_weight("mass_penalty", mass_penalty)
    problem = Problem.of_responses(task, trials, loss, noise, response, literal)
    equations = Equations(problem)
    if literal and smoothness and type(problem.spec.noise.family) is Gaussian:
        quadratic, settled = equations.unweighted(problem.flat), True
        mass = quadratic.solve(smoothness)
    else:
        with one_thread():
            mass, smoothness, settled = reweighted(equations.weighted, problem.flat, smoothness)
        quadratic = equations.unweighted(mass)
    cost = quadratic.cost(mass, smoothness)
    sigma = np.sqrt(cost / len(problem.answered)) + 1e-300
    arrays = {"mass": mass, "eta": (quadratic.target - quadratic.rows @ mass) / sigma}
    if mass_penalty:  # the cost is homogeneous, so the best shape is the same at any total
        arrays["mass"] = mass * mass_penalty / (mass_penalty + cost)
    sigma = float(sigma * equations.unit)
    verdict = (
        f"Least squares leaves residuals with an SD of {sigma:.3g}, at a smoothness of "
        f"{smoothness:.3g}.{UNSETTLED * (not settled)}"
    )
    found = {"sigma": sigma, "smoothness": smoothness, "improper": bool(mass_penalty)}
    return problem.estimate("least_squares", verdict, arrays, **found)


@dataclass(frozen=True)
class Equations:
    problem: Problem

    def __post_init__(self) -> None:
        if not isinstance(self.problem.loss, Squared | Absolute):
            raise InputError(
                'Least squares needs the loss "squared" or "absolute". For any other, use soft.'
            )

    @property
    def unit(self) -> float:
        """Of the residuals."""
        return 1.0 if self.problem.literal else self.problem.axis.span

    def unweighted(self, mass: Array) -> Quadratic:
        """Each residual is response − estimate, to first order about `mass`; or the paper's."""
        problem = self.problem
        log_likelihood, which = problem.distinct
        if problem.literal:
            rows = np.exp(log_likelihood)[which] * self._pull(problem.response)
            return Quadratic(rows, np.zeros(len(rows)), self._roughness, problem.counted)
        mass = mass + 1e-5 * problem.flat  # so that every trial has a belief
        estimate, step = self._estimates(mass), 1.5 * problem.axis.widths.mean()
        likelihood = np.exp(log_likelihood)
        belief = likelihood * mass
        spring = (self._pull(estimate - step) - self._pull(estimate + step)) / (2 * step)
        # A median between two humps is held by almost nothing, which would make its row huge.
        stiffness = np.maximum((belief * spring).sum(1), belief.max(1) * spring.sum(1) / 20)
        if isinstance(problem.loss, Squared):
            stiffness = belief.sum(axis=1)
        rows, estimate = (
            (likelihood * self._pull(estimate) / stiffness[:, None])[which],
            estimate[which],
        )
        censored = estimate.clip(problem.scale.low, problem.scale.high)
        rows = rows * ((censored == estimate) | (censored != problem.response))[:, None]
        target = np.where(rows.any(axis=1), problem.response - estimate + rows @ mass, 0)
        return Quadratic(rows / self.unit, target / self.unit, self._roughness, problem.counted)

    def weighted(self, mass: Array) -> Quadratic:
        return robust(self.unweighted(mass), mass, self.problem)

    def _pull(self, estimate: Array) -> Array:
        """How each θ pulls on an estimate. At the optimum the belief's pulls cancel."""
        axis = self.problem.axis
        error = axis.theta - estimate[:, None]
        return (
            error
            if isinstance(self.problem.loss, Squared)
            else (2 * error / axis.widths).clip(-1, 1)
        )

    @cached_property
    def _roughness(self) -> Array:
        return self.problem.roughness(2)

    @cached_property
    def _estimates(self) -> Callable[[Array], Array]:
        return estimator(self.problem.loss, self.problem.axis, self.problem.distinct[0])


def robust(quadratic: Quadratic, mass: Array, problem: Problem) -> Quadratic:
    """Weights under which least squares has the optimum of the noise's own family."""
    residual = quadratic.target - quadratic.rows @ mass
    z = np.maximum(np.abs(residual) / (np.sqrt(np.mean(residual**2)) + 1e-300), 0.05)
    root = np.sqrt(-problem.spec.noise.family.slope(z) / z)
    rows, target = quadratic.rows * root[:, None], quadratic.target * root
    return Quadratic(rows, target, quadratic.roughness, quadratic.counted)
