"""What the subject believed after any trial."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import softmax

from bayesprior import convex
from bayesprior.analysis.outliers import MOST_DRAWS
from bayesprior.analysis.summary import LEVEL, tails
from bayesprior.convex import Estimate
from bayesprior.core.axis import Axis
from bayesprior.core.grid import Grid
from bayesprior.data import trials as table
from bayesprior.data.selection import Selection
from bayesprior.errors import InputError
from bayesprior.fit import fitting
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.model.forward import responses_of
from bayesprior.model.responses import rescaled
from bayesprior.model.spec import ModelSpec, run_columns, terms_of
from bayesprior.observers import Bayesian
from bayesprior.tasks import Custom
from bayesprior.tasks.recorded import LIKELIHOOD_POWER, RecordedTask


def track(
    result: Result | Estimate,
    after: int | Sequence[int],
    *,
    later_only: bool = False,
    level: float = LEVEL,
) -> xr.Dataset:
    """Work out what the subject believed after some trials.

    Parameters
    ----------
    result : Fit or Estimate
        Of a Bayesian observer, with recorded evidence. An estimate has bands if it has error bars.
    after : int or sequence of int
        Numbers of rows of the table. After 0 rows the belief is the prior.
    later_only : bool
        Whether to estimate each belief afresh, as the prior behind the rest of its sequence alone.
        A convex program is then solved in its default form.
    level : float
        The probability within each band.

    Returns
    -------
    xarray.Dataset
        The density's `mean`, `lower` and `upper`, over `after` and `theta`.
    """
    model, rows = result.model, np.atleast_1d(after)
    if not isinstance(model.task, RecordedTask) or type(model.observer) is not Bayesian:
        raise InputError("Tracking needs a Bayesian observer, and evidence that was recorded.")
    if rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() > len(result.trials):
        raise InputError(
            f"after counts rows, so give whole numbers from 0 to {len(result.trials):,}."
        )
    axis = result.axis
    distinct, which = model.task.rows(result.trials, axis.theta)
    log_likelihood, bands = np.maximum(distinct, -1e100), []
    for count in rows:
        seen = log_likelihood[which[count - 1]] if count else np.zeros(axis.cells)
        if later_only:
            later = _rest_of_sequence(model, result.trials, count)
            refit = _refit(result, axis, later, log_likelihood[which[later]] - seen)
            (masses, weight), seen = _masses(refit, 0), 0 * seen
        else:
            masses, weight = _masses(result, max(count - 1, 0))
        logs = (np.log(each + 1e-300) + weight * seen for each in masses)
        beliefs = [softmax(each[:, axis.window], axis=1) for each in logs]
        bands.append([beliefs[0].mean(axis=0), *np.quantile(beliefs[1], tails(level), axis=0)])
    density = np.moveaxis(np.array(bands) / axis.inside.widths, 1, 0)
    variables = {
        name: (("after", "theta"), each)
        for name, each in zip(("mean", "lower", "upper"), density, strict=True)
    }
    return xr.Dataset(variables, {"after": rows, "theta": axis.theta[axis.window]})


def _masses(result: Result | Estimate, row: int) -> tuple[tuple[Array, Array], Array | float]:
    """Priors behind this row, to average and to take bands from; and the evidence's weight."""
    if isinstance(result, Estimate):
        return (result.mass[None], result.arrays.get("draws", result.mass[None])), 1.0
    slots = responses_of(result.model, result.design, result.trials, np.array([row]))[1].slots
    parameters, chosen = result.per_trial().parameters, result.some_draws(MOST_DRAWS)
    draws = {
        name: parameters.of_slot(slots[name], result.design)(chosen).reshape(len(chosen), -1)
        for name in {"prior", LIKELIHOOD_POWER} & slots.keys()
    }
    return (draws["prior"], draws["prior"]), draws.get(LIKELIHOOD_POWER, 1.0)


def _rest_of_sequence(model: ModelSpec, trials: pd.DataFrame, count: int) -> Array:
    later = np.arange(count, len(trials))
    for name in run_columns(model):
        labels = table.labels(trials, name).to_numpy()
        later = later[labels[later] == labels[max(count - 1, 0)]]
    if not later.size:
        raise InputError(
            f"No trial of its sequence follows row {count}, so nothing shows that belief."
        )
    return later


def _refit(result: Result | Estimate, axis: Axis, later: Array, since: Array) -> Result | Estimate:
    """The same method, with the evidence since then as each trial's likelihood."""
    model, since = replace(result.model, data=Selection()), since - since.max(1, keepdims=True)
    grid = Grid(axis.cells, (axis.edges[0], axis.edges[-1]), log=axis.is_log)
    task, scale = Custom(lambda *_: since, grid=grid), model.noise.scale(model.task, axis)
    if model.questions or any(scale.columns):
        raise InputError("later_only takes only estimates, with the same bounds in every trial.")
    noise = replace(model.noise, bounds=(scale.low, scale.high))
    trials = rescaled(result.model, result.trials)
    response = table.numbers(trials, model.response, missing_ok=True).clip(scale.low, scale.high)
    trials = trials.assign(**{table.matching(trials, model.response)[0]: response})
    trials = table.take(trials, np.isin(np.arange(len(trials)), later))
    if isinstance(result, Result):
        alone: dict[str, Any] = dict.fromkeys(("subject", "condition", "drift", "sequence"))
        alone["covariates"] = ()
        terms = tuple(each for each in terms_of(model) if not each.objection(task, noise))
        spec = replace(model, task=task, noise=replace(noise, by=None), nuisance=terms, **alone)
        return fitting.fit(spec, trials, result.sampling.options)
    assert isinstance(model.observer, Bayesian)
    program = getattr(convex, result.program)
    refit = program(task, trials, model.observer.loss, noise=noise, response=model.response)
    if result.bars:
        return convex.error_bars(refit, "laplace" if result.bars == "laplace" else "importance")
    return refit
