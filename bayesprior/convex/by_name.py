"""Running a convex program with the task, loss and noise of a whole model."""

import inspect
from dataclasses import replace
from typing import Any

import pandas as pd

from bayesprior.convex.decoding import decode
from bayesprior.convex.estimate import Estimate
from bayesprior.convex.feasibility import feasible, max_slack
from bayesprior.convex.least_squares import least_squares
from bayesprior.convex.soft import soft
from bayesprior.errors import InputError
from bayesprior.model.responses import rescaled
from bayesprior.model.spec import ModelSpec, has_many_priors
from bayesprior.observers import Bayesian

_PROGRAMS: dict[str, Any] = {
    each.__name__: each for each in (least_squares, feasible, max_slack, soft, decode)
}


def solve(name: str | None, model: ModelSpec, trials: pd.DataFrame, **settings: Any) -> Estimate:
    name = name or ("least_squares" if model.task.has_beliefs else "decode")
    if type(model.observer) is not Bayesian or has_many_priors(model):
        raise InputError(
            "A convex program finds one Bayesian's one prior. Leave out the subject, condition, "
            "drift and covariates, and keep the rows that you want."
        )
    if not isinstance(model.nuisance, str):
        raise InputError("A convex program has no nuisance terms. Leave them out, or use NUTS.")
    taken = inspect.signature(_PROGRAMS[name]).parameters
    for setting in settings.keys() - taken.keys():
        raise InputError(f"The program {name} has no setting {setting}.")
    settings |= {"loss": model.observer.loss} if "loss" in taken else {}
    trials = model.select(trials)
    given = rescaled(model, trials)
    found = _PROGRAMS[name](
        model.task, given, noise=model.noise, response=model.response, **settings
    )
    return replace(found, trials=trials, spec=replace(found.model, data=model.data))
