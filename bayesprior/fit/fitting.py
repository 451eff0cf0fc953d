"""From a model and trials to a result."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.core.design import Design
from bayesprior.core.grid import MAX_CELLS
from bayesprior.core.watching import is_watched, tell
from bayesprior.data.trials import name_rows
from bayesprior.errors import FitWarning
from bayesprior.fit.result import Result
from bayesprior.graphs import Array, in_double_precision
from bayesprior.inference.options import Options, Sampling
from bayesprior.inference.run import sample
from bayesprior.model.build import build
from bayesprior.model.compression import compress
from bayesprior.model.designing import check_formulas, design_of
from bayesprior.model.per_trial import ParameterDraws, PerTrial
from bayesprior.model.record import as_recorded, observations
from bayesprior.model.resolution import coarseness
from bayesprior.model.responses import read_responses
from bayesprior.model.spec import ModelSpec
from bayesprior.parts import to_record

_LIBRARIES = ("bayesprior", "pymc", "pytensor", "nutpie", "arviz", "numpy")
MOST_REFINEMENTS = 2  # each can make a fit four times as slow


class _TooCoarse(Exception):
    """Ends the sampling on a grid as soon as an attempt shows that it will not do."""


def prepare(spec: ModelSpec, trials: pd.DataFrame) -> tuple[Design, pd.DataFrame, Array]:
    """Check everything about the trials, and say how many have no response."""
    trials = spec.select(trials)
    design = design_of(spec, trials)
    spec.task.check_informative(trials)
    response = read_responses(spec, trials, design)
    unanswered = np.flatnonzero(np.isnan(response))
    if unanswered.size:
        warnings.warn(
            f"{len(unanswered):,} of {len(trials):,} trials have no response and are left out of "
            f"the likelihood: {name_rows(trials, unanswered)}.",
            FitWarning,
            stacklevel=4,
        )
    design = as_recorded(spec, design, trials, response)
    check_formulas(spec, design, trials)
    return design, trials, response


def fit(spec: ModelSpec, trials: pd.DataFrame, options: Options, refine: bool = True) -> Result:
    return fit_prepared(spec, *prepare(spec, trials), options, refine)


@in_double_precision
def fit_prepared(
    spec: ModelSpec,
    design: Design,
    trials: pd.DataFrame,
    response: Array,
    options: Options,
    refine: bool = True,
) -> Result:
    """refine: whether to go on to a finer grid if need be, where the user has not set its size."""
    whole, progress = observations(spec, design, trials, response), is_watched(options.progress)

    def verify(groups: Mapping[str, xr.Dataset]) -> None:
        forward = PerTrial(spec, design, trials, ParameterDraws.of(groups), whole.history)
        if reason := coarseness(forward, whole.rows, whole.values):
            raise _TooCoarse(reason)

    for left in reversed(range(1 + MOST_REFINEMENTS * (refine and not spec.task.grid.size))):
        may_refine = left and 2 * design.axis.cells <= MAX_CELLS
        observed = compress(spec, design, trials, whole) if options.compress else whole
        built = build(spec, design, trials, observed)
        try:
            groups, sampling = sample(built, options, progress, verify if may_refine else None)
            break
        except _TooCoarse as reason:
            tell(f"{design.axis.size} cells are too few: {reason}. Doubling them.", progress)
            design = replace(design, axis=design.axis.halved)
    return as_result(spec, design, trials, response, groups, sampling)


def as_result(
    spec: ModelSpec,
    design: Design,
    trials: pd.DataFrame,
    response: Array,
    groups: dict[str, xr.Dataset],
    sampling: Sampling,
) -> Result:
    """With a warning if the draws have not converged."""
    if not sampling.convergence.ok:
        warnings.warn(str(sampling.convergence), FitWarning, stacklevel=6)
    answered = np.flatnonzero(~np.isnan(response))
    groups["observed_data"] = xr.Dataset(
        {"response": ("trial", response[answered])}, {"trial": answered}
    )
    versions = {name: version(name) for name in _LIBRARIES}
    return Result(spec, to_record(spec), design, trials, groups, sampling, versions)
