"""The standard rivals of a model, fitted and compared in one call."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from bayesprior.analysis.comparison.held_out import Unit, check_unit
from bayesprior.analysis.comparison.ranking import Comparison, compare
from bayesprior.batch.executor import Executor
from bayesprior.batch.fits import fit_all, for_a_batch
from bayesprior.errors import InputError
from bayesprior.fit import fitting
from bayesprior.inference.options import Options
from bayesprior.model.spec import ModelSpec, terms_of
from bayesprior.observers import Bayesian, Observer

type Strategies = Mapping[str, Any] | Sequence[str] | None

_LOSSES = {"bayesian_mean": "squared", "bayesian_median": "absolute", "bayesian_mode": "zero_one"}


def standard_set(model: ModelSpec, true_prior: Any = None) -> dict[str, Observer]:
    """Those with a meaning for the task. The Bayesian ones keep the model's prior."""
    own = model.observer if type(model.observer) is Bayesian else Bayesian()
    losses = {"bayesian": model.task.usual_loss}
    losses |= {name: each for name, each in _LOSSES.items() if each != model.task.usual_loss}
    observers: dict[str, Any] = {
        name: {"prior": own.prior, "loss": loss} for name, loss in losses.items()
    }
    observers["bayesian_parametric"] = {"prior": "parametric"}
    if true_prior is not None:
        observers["bayesian_true_prior"] = {"prior": true_prior}
    observers |= {kind: kind for kind in Observer.kinds() if kind not in observers}
    parsed = {name: Observer.parse(each).suited_to(model.task) for name, each in observers.items()}
    if model.observer not in parsed.values():
        parsed["given"] = model.observer
    return {name: each for name, each in parsed.items() if not each.unsuited(model.task)}


def observers_named(
    model: ModelSpec, strategies: Strategies, true_prior: Any = None
) -> dict[str, Observer]:
    chosen: Mapping[str, Any] = standard_set(model, true_prior)
    if isinstance(strategies, Mapping):
        chosen = strategies
    elif strategies is not None:
        names = [strategies] if isinstance(strategies, str) else strategies
        chosen = {name: chosen.get(name, name) for name in names}
    return {name: Observer.parse(observer) for name, observer in chosen.items()}


def with_common_terms[K](models: Mapping[K, ModelSpec]) -> dict[K, ModelSpec]:
    """None keeps a default nuisance term that would let it pass for another of them."""
    blurring = {kind for each in models.values() for kind in each.observer.stands_for}
    return {
        name: replace(
            each,
            nuisance=terms_of(each, blurring),
            covariates=replace(each.covariates, optional=True),
        )
        for name, each in models.items()
    }


def rivals_of(
    model: ModelSpec, strategies: Strategies, true_prior: Any = None
) -> dict[str, ModelSpec]:
    observers = observers_named(model, strategies, true_prior).items()
    return with_common_terms({name: replace(model, observer=each) for name, each in observers})


def fit_and_compare(
    model: ModelSpec,
    models: Mapping[str, ModelSpec],
    trials: pd.DataFrame,
    by: Unit | None,
    executor: Any,
    options: Options,
) -> Comparison:
    if len(models) < 2:
        raise InputError("Name two or more strategies to compare.")
    runner, settings = Executor.parse(executor).following(options), for_a_batch(options)
    fitting.prepare(model, trials)  # so that bad input is met, and warned of, once
    if by is not None:
        check_unit(model, by)
    cases = {name: (each, trials, settings) for name, each in models.items()}
    fits = fit_all(cases, runner, "Fitting strategies")
    return compare(fits, by, runner, fits.failures)
