"""Errors and choices against the stimulus, as observed and as the model would make them."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from bayesprior.analysis.levels import Where, code_of
from bayesprior.analysis.residuals import quantile_bins
from bayesprior.analysis.summary import LEVEL, tails
from bayesprior.core.design import CONDITION, Formula
from bayesprior.core.questions import ESTIMATE
from bayesprior.core.scope import Slot
from bayesprior.core.vectorised import TRIALS_AT_ONCE, blocks
from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.model.forward import responses_of
from bayesprior.model.per_trial import PerTrial, Values
from bayesprior.observers import Bayesian
from bayesprior.tasks.hidden import HiddenTask

DRAWS, PART_DRAWS = 200, 100
MOST_CURVES = 6  # which colours can tell apart
MOST_POINTS, LEAST_TRIALS = 18, 12  # of a curve, and in each of its bins on average
SAME_VALUE = 0.005  # of the stimuli's range
FENCE = 3  # Tukey's "far out", in interquartile ranges. One wild response would set a bin's SD


def error_curves(
    fit: Result, by: Sequence[str] | None = None, where: Where | None = None, level: float = LEVEL
) -> pd.DataFrame:
    """By curve and bin: the `stimulus`, the mean error and its SD, with predictive bands.

    For a choice the error is the number of the category.
    """
    key = "curves", tuple(by or ()), by is None, tuple((where or {}).items()), level
    if key not in fit.cache:
        bins, rng = _binned(fit, by, where or {}), np.random.default_rng(0)
        rows, forward, draws = bins["row"].to_numpy(), fit.per_trial(), fit.some_draws(DRAWS)
        chunks = blocks(len(rows), 4 * TRIALS_AT_ONCE)
        drawn = np.hstack([forward.draw_responses(rows[each], rng, draws) for each in chunks])
        errors = np.vstack([fit.response_column[rows], drawn])
        if not fit.model.task.choices():
            errors = _within_fences(fit.axis.wrap(errors - bins["stimulus"].to_numpy()), bins)
        groups = _by_bin(errors, bins)
        found: dict[str, pd.Series] = {}
        for name, values in (("mean", groups.mean()), ("sd", groups.std())):
            found |= {name: values[0], **_band(values.drop(columns=0), level, f"{name}_")}
        fit.cache[key] = _beside_stimuli(found, bins)
    return fit.cache[key]


def has_uneven_precision(fit: Result) -> bool:
    task = fit.model.task
    is_estimate = isinstance(fit.model.observer, Bayesian) and not task.choices()
    return is_estimate and isinstance(task, HiddenTask) and task.precision != "even"


def bias_parts(
    fit: Result, by: Sequence[str] | None = None, where: Where | None = None, level: float = LEVEL
) -> pd.DataFrame:
    """The mean error of estimates, as `repulsion` from the encoding and `attraction` to the prior.

    The first is what the same encoding would give with a flat prior, and the second is the rest.
    In small noise they are the two terms of Hahn and Wei (2024).
    """
    if not has_uneven_precision(fit):
        raise InputError(
            'Only a Bayesian\'s estimates with precision="free" or "efficient" have two such parts.'
        )
    bins, means = _binned(fit, by, where or {}), []
    rows, draws = bins["row"].to_numpy(), fit.some_draws(PART_DRAWS)
    for forward in _with_and_without_the_prior(fit):
        pieces = [
            forward.compute(lambda r: {"mean": r.mean()}, rows[each], draws)["mean"]
            for each in blocks(len(rows), 4 * TRIALS_AT_ONCE)
        ]
        errors = fit.axis.wrap(np.hstack(pieces) - bins["stimulus"].to_numpy())
        means.append(_by_bin(errors, bins).mean())
    parts = {"attraction": means[0] - means[1], "repulsion": means[1], "total": means[0]}
    found = {k: v for name, x in parts.items() for k, v in _band(x, level, f"{name}_").items()}
    return _beside_stimuli(found, bins)


def _with_and_without_the_prior(fit: Result) -> tuple[PerTrial, PerTrial]:
    """Both have the fitted encoding, and no nuisance terms."""
    model, design, fitted = fit.model, replace(fit.design, steps=None), fit.per_trial()
    assert isinstance(model.task, HiddenTask)
    spec = replace(model, nuisance="none", noise=replace(model.noise, bias=False, gain=False))
    own = replace(fitted, spec=spec, design=design, history=None)
    prior = responses_of(spec, design, fit.trials, np.arange(1))[1].slots["prior"].unknown

    def flat(slot: Slot) -> Values:
        shape = (*(slot.index.max() + 1,) * bool(slot.factors), fit.axis.cells)
        return lambda draws: np.broadcast_to(fit.axis.widths, (len(draws), *shape))

    def as_the_prior(slot: Slot) -> Values:
        return fitted.parameters.of_slot(replace(slot, unknown=prior), fit.design)

    given = {"prior": flat}
    if model.task.precision == "efficient":
        spec, given["precision"] = (
            replace(spec, task=replace(model.task, precision="free")),
            as_the_prior,
        )
        same = [Formula("precision", x.terms) for x in design.formulas if x.parameter == "prior"]
        design = replace(design, formulas=(*design.formulas, *same))
    return own, replace(
        own, spec=spec, design=design, parameters=replace(own.parameters, given=given)
    )


def noise_columns(fit: Result) -> list[str]:
    task = fit.model.task
    added = None
    if isinstance(task, HiddenTask) and task.added_noise and task.added_sds(fit.trials).any():
        added = task.added_noise.sd
    return list(dict.fromkeys(filter(None, [*task.noise_columns(), added, fit.model.noise.by])))


def curve_columns(fit: Result, where: Where) -> list[str]:
    """Questions, levels of noise, then conditions and other labels, while the curves are few."""
    dims = (CONDITION, *(dim for each in fit.design.formulas for t in each.terms for dim in t))
    labels = [each.column for each in fit.design.varying(dims) if each.levels]
    held, chosen = {each.column for each in fit.design.varying(tuple(where))}, list[str]()
    asked, rows = (
        [fit.model.questions.asked] if fit.model.questions else [],
        fit.answered[fit.has_stimulus],
    )
    for column in (
        x for x in dict.fromkeys([*asked, *noise_columns(fit), *labels]) if x not in held
    ):
        counts = (len(pd.unique(_labels(fit, each, rows))) for each in [*chosen, column])
        chosen += [column] * (prod(counts) <= MOST_CURVES)
    return chosen


def _binned(fit: Result, by: Sequence[str] | None, where: Where) -> pd.DataFrame:
    """The answered trials at these levels: each one's `row`, `stimulus`, `curve` and `bin`."""
    if not fit.model.task.has_beliefs:
        raise InputError("Spike counts have no stimulus to be plotted against.")
    rows = fit.answered[fit.has_stimulus]
    for factor in fit.design.varying(tuple(where)):
        rows = rows[factor.codes(fit.trials)[rows] == code_of(factor, where[factor.dim])]
    if not len(rows):
        raise InputError(f"No answered trial has {dict(where)}.")
    columns = curve_columns(fit, where) if by is None else by
    labels = pd.DataFrame({x: _labels(fit, x, rows) for x in columns})
    curves = labels.groupby(list(labels)) if columns else None
    names = [", ".join(map(str, key)) for key, _ in curves] if curves else [""]
    if len(names) > 2 * MOST_CURVES:
        raise InputError(f"{list(columns)} would make {len(names):,} curves, which is too many.")
    curve = pd.Categorical.from_codes(curves.ngroup() if curves else 0 * rows, names)
    stimulus = fit.model.task.abscissa(fit.trials, fit.axis)[1][rows]
    points = int(np.clip(len(rows) / len(names) // LEAST_TRIALS, 3, MOST_POINTS))
    # Values that differ only in how they were rounded count as one.
    ordered = np.sort(stimulus)
    starts = ordered[1:][np.diff(ordered) > SAME_VALUE * np.ptp(ordered)]
    each_value = np.searchsorted(starts, stimulus, side="right")
    widest = pd.Series(stimulus).groupby(each_value).agg(np.ptp).max()
    is_discrete = len(starts) < 1.5 * points and widest <= 2 * SAME_VALUE * np.ptp(ordered)
    bins = each_value if is_discrete else quantile_bins(stimulus, points)
    return pd.DataFrame({"row": rows, "stimulus": stimulus, "curve": curve, "bin": bins})


def _labels(fit: Result, column: str, rows: Array) -> Array:
    """Quantiles are told apart by their side of the median."""
    trials, questions = fit.trials.iloc[rows], fit.model.questions
    if not (questions and column == questions.asked):
        return table.labels(trials, column).to_numpy()
    asked = questions.read(trials)
    side = np.array(["low quantile", "median", "high quantile"])[
        1 + np.sign(asked.log_odds).astype(int)
    ]
    return np.where(asked.kind == ESTIMATE, ESTIMATE, side)


def _by_bin(values: Array, bins: pd.DataFrame) -> DataFrameGroupBy:
    """Of values whose last axis is the trials."""
    return pd.DataFrame(values.T).groupby([bins["curve"], bins["bin"]], observed=True)


def _within_fences(errors: Array, bins: pd.DataFrame) -> Array:
    """Observed and predicted ones alike, with NaN for those far outside the predicted quartiles."""
    for places in _by_bin(errors, bins).indices.values():
        own = errors[:, places]
        low, high = np.quantile(own[1:], [0.25, 0.75])
        reach = (FENCE + 0.5) * (high - low) or np.inf
        errors[:, places] = np.where(np.abs(own - (low + high) / 2) > reach, np.nan, own)
    return errors


def _band(draws: pd.DataFrame, level: float, prefix: str) -> dict[str, pd.Series]:
    lower, upper = (draws.quantile(each, axis=1) for each in tails(level))
    return {prefix + "model": draws.mean(axis=1), prefix + "lower": lower, prefix + "upper": upper}


def _beside_stimuli(columns: dict[str, pd.Series], bins: pd.DataFrame) -> pd.DataFrame:
    groups = _by_bin(bins["stimulus"].to_numpy(), bins)[0]
    return pd.DataFrame({"stimulus": groups.mean(), "trials": groups.size(), **columns}).query(
        "trials > 1"
    )
