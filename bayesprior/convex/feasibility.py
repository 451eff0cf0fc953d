"""Whether any prior makes every response optimal, and which priors do."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.convex.estimate import Estimate
from bayesprior.convex.linear import TOLERANCE, Slack, largest_slack, literal_slack, mass_ranges
from bayesprior.convex.problem import Problem, check_weight
from bayesprior.convex.regrets import Regrets, most_violated
from bayesprior.data.trials import name_rows
from bayesprior.errors import InputError, extra, suggest
from bayesprior.graphs import Array

REGULARISERS = ("entropy", "smoothness")
MOST_ROUNDS = 40
GIVEN_UP = 0.02  # of the largest slack, to leave room for a prior that is not a comb
_UNSOLVED = " The solver could not regularise it, so the prior shown is one of many, and is spiky."

type Regulariser = str | Callable[[Any], Any]


def feasible(
    task: Any,
    trials: pd.DataFrame,
    loss: Any = "squared",
    regulariser: Regulariser = "entropy",
    *,
    ranges: bool = True,
    noise: Any = "gaussian",
    response: str = "response",
    mass_penalty: float | None = None,
    literal: bool = False,
) -> Estimate:
    """Find a prior that makes every response optimal, if there is one.

    Parameters
    ----------
    task : Task or str
        One in which the evidence is recorded.
    trials : DataFrame
        One subject's.
    loss : Loss, str or callable
        "squared", "absolute", "zero_one" or a function D(estimate, θ).
    regulariser : {"entropy", "smoothness"} or callable
        What to maximise among such priors. A callable is a concave CVXPY function of the window's
        masses.
    ranges : bool
        Whether to find the `lowest` and `highest` density that is allowed at each θ too.
    noise : Noise or str
        Of which the bounds and the resolution are used.
    response : str
        The column of responses.
    mass_penalty : float, optional
        κ, for an improper prior: the masses need not sum to 1, but κ (Σp − 1)² is taken from the
        regulariser.
    literal : bool
        Whether to solve the program just as the paper prints it.

    Returns
    -------
    Estimate
        `optimal` is whether there is one.
    """
    if not callable(regulariser) and regulariser not in REGULARISERS:
        raise InputError(
            f"There is no regulariser {regulariser!r}. {suggest(regulariser, REGULARISERS)}"
        )
    check_weight("mass_penalty", mass_penalty, zero_ok=True)
    problem = Problem.of_responses(task, trials, loss, noise, response, literal)
    regrets, slack = _slack(problem, enough=100 * TOLERANCE)
    if slack.value < -TOLERANCE:
        return _judged(problem, "feasible", regrets, slack, {})
    mass, status = _regularised(problem, regrets, slack, 0.0, regulariser, mass_penalty)
    verdict = "Some priors make every response optimal."
    if "unbounded" in status:
        verdict += " The regulariser grows without limit among them. Raise mass_penalty."
        return problem.estimate("feasible", verdict, {}, optimal=True)
    arrays = {"mass": slack.mass if mass is None else mass}
    if ranges:
        inside = arrays["mass"] / (arrays["mass"] @ problem.counted + 1e-300) + 1e-9 * problem.flat
        arrays["lowest"], arrays["highest"] = mass_ranges(regrets, problem.counted, inside)
    verdict += _UNSOLVED * (mass is None)
    improper = mass_penalty is not None and mass is not None
    return problem.estimate("feasible", verdict, arrays, optimal=True, improper=improper)


def max_slack(
    task: Any,
    trials: pd.DataFrame,
    loss: Any = "squared",
    *,
    noise: Any = "gaussian",
    response: str = "response",
    literal: bool = False,
) -> Estimate:
    """Find the largest margin by which a prior can make each response beat every other answer.

    Parameters
    ----------
    task : Task or str
        One in which the evidence is recorded.
    trials : DataFrame
        One subject's.
    loss : Loss, str or callable
        "squared", "absolute", "zero_one" or a function D(estimate, θ).
    noise : Noise or str
        Of which the bounds and the resolution are used.
    response : str
        The column of responses.
    literal : bool
        Whether to solve the program just as the paper prints it.

    Returns
    -------
    Estimate
        Its `slack` is negative if no prior makes the subject optimal. Of the priors that come
        within 2% of it, `prior` has the most entropy. `binding` holds the trials that set it.
    """
    problem = Problem.of_responses(task, trials, loss, noise, response, literal)
    regrets, slack = _slack(problem)
    margin = slack.value - GIVEN_UP * abs(slack.value)
    mass = slack.mass if literal else _regularised(problem, regrets, slack, margin)[0]
    arrays = {"mass": slack.mass if mass is None else mass}
    return _judged(problem, "max_slack", regrets, slack, arrays, _UNSOLVED * (mass is None))


def ratios(task: Any, trials: pd.DataFrame, *, response: str = "response") -> xr.DataArray:
    """Bound the ratios of the prior's densities, under zero-one loss.

    Parameters
    ----------
    task : Task or str
        One in which the evidence is recorded.
    trials : DataFrame
        One subject's.
    response : str
        The column of responses.

    Returns
    -------
    xarray.DataArray
        The least that density(answer) / density(theta) can be. It is the largest L(theta) /
        L(answer) over the trials that were given that answer.
    """
    problem = Problem.of_responses(task, trials, "zero_one", "gaussian", response, True)
    axis, (log_likelihood, which) = problem.axis, problem.distinct
    cell = axis.cell_of(problem.response)
    with np.errstate(over="ignore", invalid="ignore"):
        each = np.exp(log_likelihood[which] - log_likelihood[which, cell][:, None])
    largest = pd.DataFrame(each, columns=axis.theta).groupby(axis.theta[cell]).max()
    return xr.DataArray(largest, dims=("answer", "theta"), name="ratio")


def _slack(problem: Problem, enough: float = np.inf) -> tuple[Regrets, Slack]:
    regrets = Regrets.of(problem)
    if not regrets.allowed.any():
        raise InputError("The response's bounds and resolution leave no other answer on the grid.")
    if problem.literal:
        return regrets, literal_slack(regrets)
    return regrets, largest_slack(regrets, problem.flat, enough)


def _judged(
    problem: Problem,
    program: str,
    regrets: Regrets,
    slack: Slack,
    arrays: dict[str, Array],
    note: str = "",
) -> Estimate:
    binds = np.isin(regrets.row_of_trial, slack.binding // problem.axis.cells)
    optimal, value = bool(slack.value >= -TOLERANCE), float(slack.value * regrets.unit)
    rows = name_rows(problem.trials, problem.answered[binds])
    if optimal:
        verdict = (
            "Some prior makes every response optimal, ahead of any other answer by "
            f"{max(value, 0):.3g} in expected loss. That margin is set by {rows}."
        )
    else:
        verdict = (
            f"{'No prior makes' if slack.settled else 'No prior was found that makes'} every "
            f"response optimal. At best, the worst is {-value:.3g} behind another answer in "
            f"expected loss, because of {rows}. Noise is enough to cause this; soft and "
            "least_squares allow for it."
        )
    if optimal and problem.literal and regrets.evidence(slack.mass).min() < 1e-6:
        verdict += " But that prior hides its mass from some trials, which proves nothing."
    arrays = arrays | {"binding": binds}
    return problem.estimate(program, verdict + note, arrays, optimal=optimal, slack=value)


def _regularised(
    problem: Problem,
    regrets: Regrets,
    slack: Slack,
    margin: float,
    regulariser: Regulariser = "entropy",
    mass_penalty: float | None = None,
) -> tuple[Array | None, str]:
    """The best mass with every c ≤ −margin · evidence, if it is found, and the solver's status."""
    cp = extra("cvxpy", "convex", "Choosing among feasible priors")
    scaled, pairs = cp.Variable(problem.axis.cells, nonneg=True), slack.binding
    mass, size = scaled / problem.axis.size, problem.axis.size
    if callable(regulariser):
        objective = regulariser(mass[problem.counted > 0])
        if not (
            isinstance(objective, cp.Expression)
            and objective.is_scalar()
            and objective.is_concave()
        ):
            raise InputError(
                "The regulariser must return one number that CVXPY knows to be concave."
            )
        objective -= ((1 - problem.counted) / (size * problem.flat)).clip(0, 1e4) @ mass
    elif regulariser == "entropy":
        objective = -cp.sum(cp.kl_div(scaled, size * problem.flat)) / size
    else:
        objective = -cp.sum_squares(problem.roughness(1) @ mass) / size
    total = problem.counted @ mass
    fixed = [total == 1] if mass_penalty is None else []
    objective -= mass_penalty * cp.square(total - 1) if mass_penalty else 0
    evidence = regrets.evidence(problem.flat)
    for _ in range(MOST_ROUNDS):
        rows = regrets.matrix(pairs, margin, evidence)
        limits = [rows @ mass <= 0] if len(rows) else []
        program = cp.Problem(cp.Maximize(objective), fixed + limits)
        try:
            with warnings.catch_warnings(action="ignore"):  # each answer is checked below
                program.solve(cp.CLARABEL)
        except cp.SolverError:
            return None, "failed"
        if scaled.value is None:
            return None, program.status
        found = np.maximum(mass.value, 0)
        now = regrets.evidence(found)
        excess = regrets.at(found) / now[:, None] + margin
        broken = most_violated(excess, pairs, 10 * TOLERANCE)
        if not broken.size and excess.max() < 1e-4 + GIVEN_UP * abs(margin):
            return found, program.status
        pairs, evidence = np.r_[pairs, broken], np.maximum(now, 1e-3 * evidence)
    return None, "unsettled"
