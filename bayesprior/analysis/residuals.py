"""Tests for structure that the model left in the responses.

Each looks for something that a free-form prior would partly absorb, and so be wrong about.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from bayesprior.analysis.outliers import outliers
from bayesprior.core.vectorised import TRIALS_AT_ONCE, blocks
from bayesprior.data import trials as table
from bayesprior.fit.result import Result
from bayesprior.graphs import Array, data
from bayesprior.model.spec import run_columns
from bayesprior.noise.families import Poisson

# A finding must be both beyond chance and large enough to matter.
SIGNIFICANCE = 0.001
LEAST_SHIFT = 0.1  # in SDs of the noise
LEAST_SD_RATIO = 1.4
LEAST_CORRELATION = 0.2
LEAST_SHAPE_GAP = 0.05  # between CDFs
MOST_LEVELS = 12
LEAST_TRIALS = 20
DRAWS = 200


@dataclass(frozen=True)
class _Residuals:
    """Of the trials that are probably not lapses."""

    rows: Array
    trials: pd.DataFrame
    stimulus: Array
    estimate: Array
    draws: Array  # normal scores: draws × trials

    @property
    def mean(self) -> Array:
        return self.draws.mean(axis=0)


def residual_problems(fit: Result) -> Iterator[str]:
    if residuals := _residuals(fit):
        is_count = isinstance(fit.model.noise.family, Poisson)
        if not (is_count or fit.model.task.choices()):
            yield from _uneven_noise(fit, residuals)
        if is_count and residuals.mean.std() > LEAST_SD_RATIO:
            yield (
                "The counts vary more than Poisson ones would, so intervals are too narrow. "
                'Try noise="gaussian".'
            )
        size = _dependence(residuals, residuals.stimulus) if fit.model.task.has_beliefs else 0
        if size > LEAST_CORRELATION:
            yield (
                f"The residuals depend on the stimulus, by {size:.2f} of their SD on average. The "
                "model cannot make the subject's pattern of errors, so its prior may mislead. Look "
                "at bp.plots.bias, and try a freer prior or precision, or other strategies."
            )
        yield from _serial_dependence(fit, residuals)


def unexplained(fit: Result) -> Iterator[str]:
    """Posterior predictive tests: a right model's scores are independent standard normals."""
    if not (residuals := _residuals(fit)):
        return
    features = {
        "the stimulus": residuals.stimulus,
        "how far it moves from the stimulus": fit.axis.wrap(
            residuals.estimate - residuals.stimulus
        ),
    }
    for name, feature in features.items():
        if _dependence(residuals, feature) > LEAST_SHIFT:
            yield f"its errors depend on {name}"
    shape = stats.kstest(residuals.mean, "norm")
    if shape.pvalue < SIGNIFICANCE and shape.statistic > LEAST_SHAPE_GAP:
        yield "its errors are not distributed as it predicts"
    if any(_serial_dependence(fit, residuals)):
        yield "its errors carry over from one trial to the next"


def quantile_bins(values: Array, count: int = 8) -> Array:
    """Bins of about equal size, which never part equal values."""
    return np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)


def _residuals(fit: Result) -> _Residuals | None:
    scored = outliers(fit).iloc[fit.answered]
    kept = (scored["lapse_probability"] < 0.5).to_numpy()
    if kept.sum() < LEAST_TRIALS:
        return None
    scores = [_scores(fit, chunk) for chunk in blocks(len(kept), 4 * TRIALS_AT_ONCE)]
    rows, estimate = fit.answered[kept], scored["estimate"].to_numpy()[kept]
    stimulus = fit.model.task.ml_estimate(fit.trials, fit.axis)[rows]
    draws = np.concatenate(scores, axis=1)[:, kept]
    return _Residuals(rows, fit.trials.iloc[rows], stimulus, estimate, draws)


def _dependence(residuals: _Residuals, feature: Array) -> float:
    """Their correlation ratio with a feature, in bins, or 0 if that could be chance."""
    bins = pd.Series(residuals.mean).groupby(quantile_bins(feature))
    excess = float((bins.mean() ** 2 * bins.size()).sum())
    is_real = stats.chi2.sf(excess, bins.ngroups) < SIGNIFICANCE
    return is_real * (excess / len(feature)) ** 0.5


def _scores(fit: Result, trials: slice) -> Array:
    response, rows = data(fit.responses[trials]), fit.answered[trials]
    # A random place within each interval keeps the scores of discrete responses exactly normal.
    within = data(np.random.default_rng(trials.start).random(len(rows)))
    draws = fit.per_trial().compute(
        lambda r: {"z": r.normal_score(response, within)}, rows, fit.some_draws(DRAWS)
    )
    return draws["z"].clip(-4, 4)


def _uneven_noise(fit: Result, residuals: _Residuals) -> Iterator[str]:
    """Only the column with the strongest evidence, as columns often stand in for each other."""
    noises = [name for name in ("sigma", "sensory_sigma") if name in fit.posterior]
    dims = (
        str(x) for name in noises for x in (*fit.posterior[name].dims, *fit.design.covariates(name))
    )
    modelled = [factor.column for factor in fit.design.varying(tuple(dims))]
    skipped = {
        c for name in [fit.model.response, *modelled] for c in table.matching(fit.trials, name)
    }
    size, found = pd.Series(np.abs(residuals.mean)), []
    for name in residuals.trials.columns.difference(list(skipped)):
        levels = [each for _, each in size.groupby(residuals.trials[name].astype(str).to_numpy())]
        large = [each for each in levels if len(each) >= LEAST_TRIALS / 2]
        if len(levels) <= MOST_LEVELS and len(large) > 1 and size.nunique() > 1:
            sizes = [each.mean() for each in large]
            found.append((stats.kruskal(*large).pvalue, max(sizes) / max(min(sizes), 1e-9), name))
    for p_value, ratio, name in sorted(found)[:1]:
        sensory = ", or give the task noise_by if it is sensory" * (
            "sensory_sigma" in fit.posterior
        )
        if p_value * len(found) < SIGNIFICANCE and ratio > LEAST_SD_RATIO:
            yield (
                f"The noise is {ratio:.1f} times larger at some levels of {name!r} than at others. "
                f"Fit with Noise(by={name!r}){sensory}."
            )


def _serial_dependence(fit: Result, residuals: _Residuals) -> Iterator[str]:
    runs = [table.labels(residuals.trials, name).to_numpy() for name in run_columns(fit.model)]
    mean = pd.Series(residuals.mean)
    previous = mean.groupby(runs).shift() if runs else mean.shift()
    paired = previous.notna()
    if paired.sum() >= LEAST_TRIALS and mean.std() > 1e-6:
        test = stats.pearsonr(mean[paired], previous[paired])
        if test.pvalue < SIGNIFICANCE and test.statistic > LEAST_CORRELATION:
            yield (
                f"Each residual resembles the one before (correlation {test.statistic:.2f}). The "
                "model has not accounted for that, so its intervals are too narrow. If the prior "
                "changed during the experiment, fit with drift=."
            )
