"""The standard rivals of a model, fitted and compared in one call."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from bayesprior.analysis.comparison.held_out import Unit, check_unit
from bayesprior.analysis.comparison.ranking import Comparison, compare
from bayesprior.errors import FitWarning, InputError
from bayesprior.fit import fitting
from bayesprior.fit.result import Result
from bayesprior.inference.run import Options
from bayesprior.model.spec import ModelSpec
from bayesprior.observers import Bayesian, Observer

log = logging.getLogger("bayesprior")

HEURISTICS = (
    "maximum_likelihood",
    "constant",
    "shrinkage",
    "log_odds",
    "delta_rule",
    "conservative",
    "sampling",
    "switching",
)
# Ranking needs fewer draws than a band does, and a rival that misfits badly may never converge.
OPTIONS: dict[str, Any] = {"draws": 500, "tune": 300, "retries": 1}

type Strategies = Mapping[str, Any] | Sequence[str] | None


def standard_set(model: ModelSpec, true_prior: Any = None) -> dict[str, Observer]:
    """Those with a meaning for the task. The Bayesian ones keep the model's prior."""
    own = model.observer if type(model.observer) is Bayesian else Bayesian()
    losses = {"bayesian": "squared", "bayesian_median": "absolute", "bayesian_mode": "zero_one"}
    observers: dict[str, Any] = {
        name: {"prior": own.prior, "loss": loss} for name, loss in losses.items()
    }
    observers["bayesian_parametric"] = {"prior": "parametric"}
    if true_prior is not None:
        observers["bayesian_true_prior"] = {"prior": true_prior}
    parsed = {
        name: Observer.parse(each)
        for name, each in (observers | {h: h for h in HEURISTICS}).items()
    }
    if model.observer not in parsed.values():
        parsed["given"] = model.observer
    return {name: each for name, each in parsed.items() if not each.objection(model.task)}


def fit_and_compare(
    kind: type[Result],
    model: ModelSpec,
    trials: pd.DataFrame,
    strategies: Strategies,
    true_prior: Any,
    by: Unit | None,
    options: dict[str, Any],
) -> Comparison:
    chosen: Mapping[str, Any] = standard_set(model, true_prior)
    if strategies is not None:
        chosen = (
            strategies
            if isinstance(strategies, Mapping)
            else {name: chosen.get(name, name) for name in strategies}
        )
    models = {name: replace(model, observer=observer) for name, observer in chosen.items()}
    if len(models) < 2:
        raise InputError("Name two or more strategies to compare.")
    settings, prepared = Options(**(OPTIONS | options)), fitting.prepare(model, trials)
    if by is not None:
        check_unit(model, by)
    fits, failures = {}, {}
    for name, each in models.items():
        log.info("Fitting %s", name)
        try:
            with warnings.catch_warnings(action="ignore", category=FitWarning):  # the verdict tells
                fits[name] = fitting.fit_prepared(kind, each, *prepared, settings)
        except Exception as error:  # whatever it was, the other strategies' results are kept
            failures[name] = f"{type(error).__name__}: {error}"
            warnings.warn(f"{name} could not be fitted. {failures[name]}", FitWarning, stacklevel=3)
    return compare(fits, by, failures)
