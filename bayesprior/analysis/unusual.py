"""Which subjects' priors are further from the population's than the others'."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from bayesprior.analysis.levels import labelled_dims, met, select
from bayesprior.analysis.outliers import FALSE_ALARMS, MOST_DRAWS, holm
from bayesprior.analysis.summary import LEVEL, SAMPLE_DIMS, tails
from bayesprior.core.design import SUBJECT
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.graphs import Array, one_thread

DIRECTIONS = 12  # in which a subject is compared with the population


def unusual_subjects(
    fit: Result, level: float = LEVEL, false_alarms: float = FALSE_ALARMS
) -> pd.DataFrame:
    """Each subject's departure from the population, set against the other subjects'.

    Under the model, a subject's posterior mean varies as a newcomer's prior would, less what their
    own trials leave unknown. That is the unit in which its size is measured.
    """
    if not fit.design.has_population:
        raise InputError(
            'Only a fit with subject= and pooling="partial" has a population to differ from.'
        )
    subject, rows, newcomers = fit.design.factor(SUBJECT), [], {}
    assert subject is not None
    priors = select(fit, {SUBJECT: subject.levels[0]})
    has_met = (
        met(fit, [SUBJECT, *labelled_dims(priors)]).to_numpy().reshape(len(subject.levels), -1)
    )
    own_values = [
        each for each in fit.design.varying(fit.design.covariates("prior")) if each.of_subjects
    ]
    for code, label in enumerate(subject.levels):
        # A subject is judged where they have trials, against others with the same covariates.
        seen, values = has_met[code], {f: f.of_subjects[code] for f in own_values if f.of_subjects}
        group = {f.dim: f.levels[int(x)] for f, x in values.items() if f.levels}
        scores = {f.dim: x for f, x in values.items() if f.standard}
        typical = _mass(fit, select(fit, group | scores))[:, seen]
        if (key := (seen.tobytes(), *group.values())) not in newcomers:
            usual = _mass(fit, select(fit, group))[:, seen]
            new = _mass(fit, fit.groups["new_subject"]["prior"].sel(group))[:, seen]
            spread = _departures(new, usual)
            with one_thread():
                directions = np.linalg.svd(spread, full_matrices=False)[2][:DIRECTIONS].T
            newcomers[key] = directions, np.cov((spread @ directions).T)
        directions, variance = newcomers[key]
        own = _mass(fit, fit.posterior["prior"].sel(subject=label))[:, seen]
        departure = _departures(own, typical) @ directions
        shown = np.linalg.eigvalsh(variance - np.cov(departure.T)).clip(0) + 1e-30
        distance = np.abs(own - typical).sum(axis=-1).mean(axis=(1, 2)) / 2
        size, freedom = (departure.mean(axis=0) ** 2).sum(), _degrees_of_freedom(shown)
        rows.append(
            [distance.mean(), *np.quantile(distance, tails(level)), size, shown.sum(), freedom]
        )
    names = ["distance", "lower", "upper", "size", "expected", "freedom"]
    table = pd.DataFrame(rows, pd.Index(subject.levels, name=SUBJECT), names)
    others = table.sum() - table
    ratio = (table["size"] / table["expected"]) / (others["size"] / others["expected"])
    p_value = np.nan_to_num(stats.f.sf(ratio, table["freedom"], others["freedom"]), nan=1.0)
    # A chain that is stuck can make anyone look odd.
    flagged = holm(p_value, false_alarms) & fit.sampling.convergence.ok
    return table[names[:3]].assign(p_value=p_value, flagged=flagged)


def _mass(fit: Result, density: xr.DataArray) -> Array:
    """Draws × conditions × times × cells."""
    density = density.transpose(*SAMPLE_DIMS, *labelled_dims(density), ...)
    conditions = int(np.prod([density.sizes[dim] for dim in labelled_dims(density)]))
    draws = int(np.prod([density.sizes[dim] for dim in SAMPLE_DIMS]))
    chosen = density.to_numpy().reshape(draws, conditions, -1, fit.axis.size)[
        fit.some_draws(MOST_DRAWS)
    ]
    return chosen * fit.design.axis.inside.widths


def _departures(mass: Array, population: Array) -> Array:
    """Centred log ratios, weighted so that their squares sum to a variance under the population."""
    weight, ratio = population.mean(axis=0), np.log((mass + 1e-30) / (population + 1e-30))
    centred = ratio - (ratio * weight).sum(axis=-1, keepdims=True)
    return (centred * np.sqrt(weight)).reshape(len(mass), -1)


def _degrees_of_freedom(variances: Array) -> float:
    """Of the χ² that is as skewed as a sum of squared normals with these variances."""
    shares = variances / variances.sum()
    return float((shares**2).sum() ** 3 / (shares**3).sum() ** 2)
