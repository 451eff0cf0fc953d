"""Which subjects' priors are further from the population's than the others'."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from bayesprior.analysis.outliers import FALSE_ALARMS, MOST_DRAWS, holm
from bayesprior.analysis.summary import LEVEL, SAMPLE_DIMS, tails
from bayesprior.core.design import CONDITION, SUBJECT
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
    subject, condition = fit.design.factor(SUBJECT), fit.design.factor(CONDITION)
    assert subject is not None
    codes = subject.codes(fit.trials)
    met = condition.codes(fit.trials) if condition else np.zeros_like(codes)
    population, newcomers, rows = _mass(fit, fit.posterior["population_prior"]), {}, []
    for code in range(len(subject.levels)):
        seen = np.unique(met[codes == code])  # a subject is judged in the conditions that they met
        typical = population[:, seen]
        if seen.tobytes() not in newcomers:
            spread = _departures(_mass(fit, fit.groups["new_subject"]["prior"])[:, seen], typical)
            with one_thread():
                directions = np.linalg.svd(spread, full_matrices=False)[2][:DIRECTIONS].T
            newcomers[seen.tobytes()] = directions, np.cov((spread @ directions).T)
        directions, variance = newcomers[seen.tobytes()]
        own = _mass(fit, fit.posterior["prior"].isel(subject=code))[:, seen]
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
    return table[names[:3]].assign(p_value=p_value, flagged=holm(p_value, false_alarms))


def _mass(fit: Result, density: xr.DataArray) -> Array:
    """Draws × conditions × times × cells."""
    conditions, cells = density.sizes.get(CONDITION, 1), density.sizes["theta"]
    draws = int(np.prod([density.sizes[dim] for dim in SAMPLE_DIMS]))
    chosen = density.to_numpy().reshape(draws, conditions, -1, cells)[fit.some_draws(MOST_DRAWS)]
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
