"""What the subject would answer on other trials."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from bayesprior.analysis.outliers import MOST_DRAWS
from bayesprior.analysis.summary import LEVEL, tails
from bayesprior.core.vectorised import TRIALS_AT_ONCE, blocks
from bayesprior.data.trials import as_trials, matching, name_rows
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.model.responses import read_responses
from bayesprior.model.spec import ModelSpec
from bayesprior.tasks import Binomial


def predict(
    fit: Result, trials: pd.DataFrame | None, level: float = LEVEL, seed: int = 0
) -> pd.DataFrame:
    trials = fit.trials if trials is None else _selected(fit.model, as_trials(trials))
    _check_reach(fit, trials)
    forward, draws = fit.per_trial(trials), fit.some_draws(MOST_DRAWS)
    axis, rng, pieces = fit.design.axis, np.random.default_rng(seed), []
    for chunk in blocks(len(trials), 4 * TRIALS_AT_ONCE):
        rows = np.arange(len(trials))[chunk]
        estimate = forward.compute(lambda r: {"mean": r.mean()}, rows, draws)["mean"]
        estimate, response = axis.gathered(estimate), forward.draw_responses(rows, rng, draws)
        # Intervals of angles run on past the period's ends, so that lower < upper.
        response = axis.gathered(response, around=estimate.mean(axis=0))
        bands = [np.quantile(each, tails(level), axis=0) for each in (estimate, response)]
        pieces.append(np.vstack([estimate.mean(axis=0), *bands]).T)
    columns = ["estimate", "estimate_lower", "estimate_upper", "response_lower", "response_upper"]
    return pd.DataFrame(np.concatenate(pieces), trials.index, columns)


def log_predictive(fit: Result, trials: pd.DataFrame) -> pd.Series:
    trials = _selected(fit.model, as_trials(trials))
    _check_reach(fit, trials)
    response = read_responses(fit.model, trials, fit.design)
    forward, answered = fit.per_trial(trials), np.flatnonzero(~np.isnan(response))
    found = np.full(len(trials), np.nan)
    for chunk in blocks(len(answered), TRIALS_AT_ONCE):
        rows = answered[chunk]
        draws = forward.score("log_likelihood", rows, response[rows])
        found[rows] = logsumexp(draws, axis=0) - np.log(len(draws))
    return pd.Series(found, trials.index, name="log_predictive")


def _selected(model: ModelSpec, trials: pd.DataFrame) -> pd.DataFrame:
    """As a fit would, by whichever of its columns are there. Counts that are there stand."""
    keep, drop = (
        {name: values for name, values in cells.items() if matching(trials, name)}
        for cells in (model.data.keep, model.data.drop)
    )
    is_counted = isinstance(model.task, Binomial) and matching(trials, model.task.k)
    data = replace(
        model.data, keep=keep, drop=drop, outcome=None if is_counted else model.data.outcome
    )
    return replace(model, data=data).select(trials)


def _check_reach(fit: Result, trials: pd.DataFrame) -> None:
    """Past the fitted grid, beliefs would pile up at its edge and give a wrong answer."""
    axis, task = fit.design.axis, fit.model.task
    beyond = np.flatnonzero(task.beyond(trials, axis))
    if beyond.size:  # the padding covers whatever was fitted, however narrow the window
        fitted, new = (task.ml_estimate(each, axis) for each in (fit.trials, trials))
        beyond = beyond[(new[beyond] < fitted.min()) | (new[beyond] > fitted.max())]
    if beyond.size:
        raise InputError(
            f"The stimulus in {name_rows(trials, beyond)} lies beyond the fitted window, "
            f"{axis.low:.4g} to "
            f"{axis.high:.4g}. To predict there, fit with a wider one: grid=(low, high)."
        )
