"""The distribution that a population of neurons encodes, as a convex optimum."""

from typing import Any

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from bayesprior.convex.estimate import Estimate
from bayesprior.convex.least_squares import UNSETTLED, robust
from bayesprior.convex.problem import Problem, check_weight
from bayesprior.convex.smoothing import Quadratic, reweighted
from bayesprior.errors import InputError
from bayesprior.graphs import Array, in_double_precision, numpy_function, one_thread
from bayesprior.model.spec import ModelSpec
from bayesprior.noise.families import Poisson
from bayesprior.tasks import Spikes

LEAST_VARIANCE = 1e-3  # of a count, so that a silent neuron's weight stays finite


@in_double_precision
def decode(
    task: Any,
    trials: pd.DataFrame,
    smoothness: float | None = None,
    *,
    noise: Any = None,
    response: str = "response",
) -> Estimate:
    """Find the smooth distribution under which spike counts are likeliest.

    It maximises the log-likelihood less ½ · smoothness · ∫ (density″)², by Fisher scoring.

    Parameters
    ----------
    task : Spikes
        With the neurons' tuning.
    trials : DataFrame
        A row for each count.
    smoothness : float, optional
        The weight of the roughness penalty. By default, the data choose it.
    noise : Noise or str, optional
        By default, Poisson.
    response : str
        The column of counts.

    Returns
    -------
    Estimate
    """
    check_weight("smoothness", smoothness)
    spec = ModelSpec(task, noise=noise, response=response, nuisance="none")
    if not isinstance(spec.task, Spikes):
        raise InputError(
            "decode needs a Spikes task. For a subject's responses, use least_squares."
        )
    problem, is_poisson = Problem.of(spec, trials), isinstance(spec.noise.family, Poisson)
    answered, roughness = problem.trials.iloc[problem.answered], problem.roughness(2)
    curves = spec.task.curves(problem.axis)[spec.task.neurons(answered)]
    drive = pt.vector()
    expected = spec.task.expected_count(drive, answered)
    link = numpy_function([drive], [expected, pt.grad(expected.sum(), drive)])

    def unweighted(mass: Array) -> Quadratic:
        mean, slope = link(curves @ mass)
        sd = np.sqrt(np.maximum(mean, LEAST_VARIANCE)) if is_poisson else 1.0
        rows = curves * (slope / sd)[:, None]
        target = (problem.response - mean) / sd + rows @ mass
        return Quadratic(rows, target, roughness, problem.counted)

    with one_thread():
        mass, smoothness, settled = reweighted(
            lambda mass: robust(unweighted(mass), mass, problem), problem.flat, smoothness
        )
    last = unweighted(mass)
    residual = last.target - last.rows @ mass
    spread = float(np.sqrt(np.mean(residual**2))) + 1e-300
    unit = "times the Poisson SD" if is_poisson else "spikes"
    verdict = (
        f"The counts lie {spread:.3g} {unit} from their means, at a smoothness of "
        f"{smoothness:.3g}.{UNSETTLED * (not settled)}"
    )
    arrays = {"mass": mass, "eta": residual if is_poisson else residual / spread}
    sigma = None if is_poisson else spread
    return problem.estimate("decode", verdict, arrays, sigma=sigma, smoothness=smoothness)
