"""How well a fit predicts each trial, sequence or subject without having seen it."""

import warnings
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from bayesprior import trials as table
from bayesprior.analysis.loo import psis
from bayesprior.errors import FitWarning, InputError
from bayesprior.fit import fitting
from bayesprior.fit.result import Result
from bayesprior.graphs import TRIALS_AT_ONCE, Array, blocks
from bayesprior.inference.convergence import MAX_PARETO_K
from bayesprior.model.spec import ModelSpec
from bayesprior.scope import distinct

type Unit = Literal["trial", "sequence", "subject"]

FOLDS = 5
LEAST_EFFECTIVE_DRAWS = 10


def check_unit(model: ModelSpec, by: Unit) -> None:
    if by not in ("trial", "sequence", "subject"):
        raise InputError(f'Leave out by "trial", "sequence" or "subject", not {by!r}.')
    if by != "trial" and getattr(model, by) is None:
        raise InputError(f"To leave out one {by} at a time, name its column: Model(..., {by}=).")


def units_of(fit: Result, by: Unit) -> Array:
    """Each answered trial's unit, numbered from 0."""
    model, trials = fit.model, fit.trials.iloc[fit.answered]
    check_unit(model, by)
    if by == "trial":
        return np.arange(len(trials))
    columns = filter(None, [model.subject, model.sequence if by == "sequence" else None])
    return distinct(*(pd.factorize(table.labels(trials, name))[0] for name in columns))[1]


def held_out(fit: Result, units: Array) -> pd.DataFrame:
    """Each unit's `elpd` by PSIS, or by a refit without it where its `pareto_k` is too high.

    A refit is `unreliable` if a handful of its draws make up the whole prediction.
    """
    every = np.arange(units.max() + 1)
    wanted = (every[block] for block in blocks(len(every), TRIALS_AT_ONCE))
    scores = pd.concat(psis(fit, _by_unit(fit, fit, units, each)) for each in wanted).set_axis(
        every
    )
    scores = scores.assign(refitted=~(scores["pareto_k"] <= MAX_PARETO_K), unreliable=False)
    poor = scores.index[scores["refitted"]].to_numpy()
    for fold in range(min(FOLDS, len(poor))):
        left_out = poor[fold::FOLDS]
        log_likelihood = _by_unit(_refit(fit, np.isin(units, left_out)), fit, units, left_out)
        scores.loc[left_out, "elpd"] = logsumexp(log_likelihood, axis=1) - np.log(
            log_likelihood.shape[1]
        )
        effective = 1 / (softmax(log_likelihood, axis=1) ** 2).sum(axis=1)
        scores.loc[left_out, "unreliable"] = effective < LEAST_EFFECTIVE_DRAWS
    return scores


def _by_unit(draws: Result, fit: Result, units: Array, wanted: Array) -> Array:
    """The log-likelihood of `fit`'s responses under the posterior of `draws`: units × draws."""
    forward, places = draws.per_trial(fit.trials), np.flatnonzero(np.isin(units, wanted))
    totals = np.zeros((len(wanted), forward.parameters.count))
    for chunk in blocks(len(places), TRIALS_AT_ONCE):
        own = places[chunk]
        values = forward.score("log_likelihood", fit.answered[own], fit.responses[own])
        np.add.at(totals, np.searchsorted(wanted, units[own]), values.T)
    return totals


def _refit(fit: Result, left_out: Array) -> Result:
    """The trials stay in the table, unanswered, so that the design and the history are the same."""
    response = np.full(len(fit.trials), np.nan)
    response[fit.answered[~left_out]] = fit.responses[~left_out]
    options = replace(fit.sampling.options, progress=False, retries=0, method="nuts")
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        return fitting.fit_prepared(Result, fit.model, fit.design, fit.trials, response, options)
