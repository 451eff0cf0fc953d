"""From a model and trials to a result."""

import warnings
from importlib.metadata import version

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.design import Design
from bayesprior.errors import FitWarning
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.inference.compression import compress
from bayesprior.inference.run import Options, sample
from bayesprior.model.build import build
from bayesprior.model.record import as_recorded, observations
from bayesprior.model.spec import ModelSpec
from bayesprior.parts import to_record
from bayesprior.trials import name_rows
from bayesprior.watching import is_watched

_LIBRARIES = ("bayesprior", "pymc", "pytensor", "nutpie", "arviz", "numpy")


def prepare(spec: ModelSpec, trials: pd.DataFrame) -> tuple[Design, pd.DataFrame, Array]:
    """Check everything about the trials, and say how many have no response."""
    trials = spec.select(trials)
    design = spec.design(trials)
    spec.task.check_informative(trials)
    response = spec.read_responses(trials, design)
    unanswered = np.flatnonzero(np.isnan(response))
    if unanswered.size:
        warnings.warn(
            f"{len(unanswered):,} of {len(trials):,} trials have no response and are left out of "
            f"the likelihood: {name_rows(trials, unanswered)}.",
            FitWarning,
            stacklevel=4,
        )
    return as_recorded(spec, design, trials, response), trials, response


def fit[R: Result](kind: type[R], spec: ModelSpec, trials: pd.DataFrame, options: Options) -> R:
    return fit_prepared(kind, spec, *prepare(spec, trials), options)


def fit_prepared[R: Result](
    kind: type[R],
    spec: ModelSpec,
    design: Design,
    trials: pd.DataFrame,
    response: Array,
    options: Options,
) -> R:
    progress = is_watched(options.progress)
    observed = compress(spec, design, trials, observations(spec, design, trials, response))
    groups, sampling = sample(build(spec, design, trials, observed), options, progress)
    if not sampling.convergence.ok:
        warnings.warn(str(sampling.convergence), FitWarning, stacklevel=4)
    answered = np.flatnonzero(~np.isnan(response))
    groups["observed_data"] = xr.Dataset(
        {"response": ("trial", response[answered])}, {"trial": answered}
    )
    versions = {name: version(name) for name in _LIBRARIES}
    return kind(spec, to_record(spec), design, trials, groups, sampling, versions)
