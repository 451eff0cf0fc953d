"""How well fits predict each trial, sequence or subject without having seen it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp, softmax

from bayesprior.analysis.loo import psis
from bayesprior.batch.executor import Executor
from bayesprior.batch.workers import Job
from bayesprior.core.design import SUBJECT, Design
from bayesprior.core.scope import distinct
from bayesprior.core.vectorised import TRIALS_AT_ONCE, blocks
from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.fit import fitting
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.inference.options import Options
from bayesprior.inference.sampling.convergence import MAX_PARETO_K
from bayesprior.model.spec import ModelSpec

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


def held_out(
    fits: Mapping[str, Result], units: Array, by: Unit, executor: Executor
) -> dict[str, pd.DataFrame]:
    """Each unit's `elpd` by PSIS, or by a refit without it where its `pareto_k` is too high.

    A unit is `unreliable` if neither serves: a refit fails, or a few of its draws are the whole
    prediction.
    """
    scores = {name: _importance_sampled(fit, units, by) for name, fit in fits.items()}
    jobs: dict[tuple[str, int], Job] = {}
    for name, fit in fits.items():
        poor = np.flatnonzero(scores[name]["unreliable"])
        # No refit can do better than integrating, or repeat what the user added to a model.
        if fit.sampling.backend and not _integrates_subjects(fit, by):
            options = replace(fit.sampling.options, progress=False, retries=0, method="nuts")
            options = replace(options, chains=min(options.chains, 2))  # a mean needs few draws
            given = fit.model, (fit.design, fit.trials, fit.response_column), options, units
            jobs |= {
                (name, fold): partial(_refit, *given, poor[fold::FOLDS])
                for fold in range(min(FOLDS, len(poor)))
            }
    for (name, _), refit in executor.run(jobs, "Refitting")[0].items():
        scores[name].loc[refit.index, refit.columns] = refit
    return scores


def _integrates_subjects(fit: Result, by: Unit) -> bool:
    return by == "subject" and "subject_terms" in fit.groups


def _importance_sampled(fit: Result, units: Array, by: Unit) -> pd.DataFrame:
    every, pieces = np.arange(units.max() + 1), []
    for block in blocks(len(every), TRIALS_AT_ONCE):
        log_likelihood = _by_unit(fit.log_likelihood, units, every[block])
        if _integrates_subjects(fit, by):
            subject = fit.design.factor(SUBJECT)
            assert subject is not None
            first = fit.answered[np.unique(units, return_index=True)[1][block]]
            terms = fit.groups["subject_terms"]["log_ratio"].to_numpy()
            log_likelihood += terms.reshape(-1, terms.shape[-1]).T[subject.codes(fit.trials)[first]]
        pieces.append(psis(fit, log_likelihood))
    scores = pd.concat(pieces).set_axis(every)
    return scores.assign(refitted=False, unreliable=~(scores["pareto_k"] <= MAX_PARETO_K))


def _by_unit(log_likelihood: Callable[[Array], Array], units: Array, wanted: Array) -> Array:
    """From a function that gives draws × trials for some of the answered ones: units × draws."""
    places, totals = np.flatnonzero(np.isin(units, wanted)), 0
    for chunk in blocks(len(places), TRIALS_AT_ONCE):
        membership = sparse.csr_array(wanted[:, None] == units[places[chunk]])
        totals = totals + membership @ log_likelihood(places[chunk]).T
    return np.asarray(totals)


def _refit(
    model: ModelSpec,
    prepared: tuple[Design, pd.DataFrame, Array],
    options: Options,
    units: Array,
    left_out: Array,
    cores: int,
) -> pd.DataFrame:
    """The trials stay in the table, unanswered, so that the design and the history are the same."""
    design, trials, response = prepared
    kept, answered = response.copy(), np.flatnonzero(~np.isnan(response))
    kept[answered[np.isin(units, left_out)]] = np.nan
    options = replace(options, cores=cores)
    refit = fitting.fit_prepared(model, design, trials, kept, options, refine=False)

    def scored(places: Array) -> Array:
        rows = answered[places]
        return refit.per_trial().score("log_likelihood", rows, response[rows])

    log_likelihood = _by_unit(scored, units, left_out)
    effective = 1 / (softmax(log_likelihood, axis=1) ** 2).sum(axis=1)
    elpd = logsumexp(log_likelihood, axis=1) - np.log(log_likelihood.shape[1])
    scores = {"elpd": elpd, "refitted": True, "unreliable": effective < LEAST_EFFECTIVE_DRAWS}
    return pd.DataFrame(scores, left_out)
