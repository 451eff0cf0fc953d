"""Optimality up to noise in each comparison of two answers."""

from typing import Any

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from scipy.optimize import minimize

from bayesprior.convex.estimate import Estimate
from bayesprior.convex.problem import Problem, check_weight
from bayesprior.convex.regrets import Regrets
from bayesprior.graphs import Array, data, in_double_precision, one_thread
from bayesprior.inference.backends.base import compile_density

LEAST_SIGMA = 1e-4  # in the regrets' unit


@in_double_precision
def soft(
    task: Any,
    trials: pd.DataFrame,
    loss: Any = "squared",
    *,
    sigma: float | None = None,
    entropy: float = 1.0,
    noise: Any = "gaussian",
    response: str = "response",
    literal: bool = False,
) -> Estimate:
    """Find the prior and σ that maximise Σ log P(σ η ≥ c), over every trial and other answer.

    c is how much more the response loses than that answer, so σ measures how far the subject is
    from optimal.

    Parameters
    ----------
    task : Task or str
        One in which the evidence is recorded.
    trials : DataFrame
        One subject's.
    loss : Loss, str or callable
        "squared", "absolute", "zero_one" or a function D(estimate, θ).
    sigma : float, optional
        Holds σ fixed. As it goes to 0, the prior goes to that of `feasible`.
    entropy : float
        The weight of the prior's entropy, in trials.
    noise : Noise or str
        Its family is that of η.
    response : str
        The column of responses.
    literal : bool
        Whether to solve the program just as the paper prints it.

    Returns
    -------
    Estimate
        A trial's `eta` is its largest c / σ.
    """
    check_weight("sigma", sigma)
    check_weight("entropy", entropy)
    problem = Problem.of_responses(task, trials, loss, noise, response, literal)
    regrets = Regrets.of(problem)
    point, fixed = pt.vector(), pt.vector()
    logits, log_sigma = point[:-1], point[-1]
    mass = pt.exp(logits) / (pt.exp(logits) @ data(problem.counted))
    regret = regrets.of_every_answer(mass, data)
    regret = regret if literal else regret / (data(regrets.likelihood) @ mass)[:, None]
    scale = fixed[0] + fixed[1] * pt.exp(log_sigma)
    weights = regrets.allowed * np.bincount(regrets.row_of_trial)[:, None] / problem.axis.size
    fit = (data(weights) * problem.spec.noise.family.log_cdf(-regret / scale)).sum()
    divergence = (mass * (pt.log(mass) - data(np.log(problem.flat))) - mass).sum()
    density = compile_density(point, [fixed], fit - data(entropy) * divergence)

    def optimise(start: Array, floor: float, free: float) -> Array:
        given = density.given([np.array([floor, free])])

        def objective(at: Array) -> tuple[float, Array]:
            value, gradient = given(at)
            return min(-value, 1e300), -gradient

        with one_thread():
            return minimize(objective, start, jac=True, method="BFGS", options={"gtol": 1e-4}).x

    best = np.r_[np.log(problem.flat), 0.0]
    if sigma is None:
        best = optimise(best, LEAST_SIGMA, 1.0)
        found = LEAST_SIGMA + np.exp(best[-1])
    else:  # a small σ makes steep walls, so it is reached by steps
        found = sigma / regrets.unit
        for each in np.geomspace(max(found, 1), found, int(np.log10(max(1 / found, 1))) + 1):
            best = optimise(best, each, 0.0)
    solved = np.exp(best[:-1] - best[:-1].max())
    solved /= solved @ problem.counted
    worst = regrets.at(solved).max(axis=1) / (1 if literal else regrets.evidence(solved))
    arrays = {"mass": solved, "eta": worst[regrets.row_of_trial] / found}
    return problem.estimate(
        "soft", _verdict(found, worst, regrets), arrays, sigma=float(found * regrets.unit)
    )


def _verdict(sigma: float, worst: Array, regrets: Regrets) -> str:
    beaten = int((worst[regrets.row_of_trial] > 0).sum())
    verdict = (
        f"With noise of SD {sigma * regrets.unit:.3g} in the expected loss, another answer beats "
        f"{beaten:,} of {len(regrets.row_of_trial):,} responses."
    )
    if sigma > np.ptp(regrets.other):
        verdict += " That noise is larger than any loss, so this loss and task explain nothing."
    return verdict
