"""Fits as jobs."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from bayesprior.batch.executor import Executor
from bayesprior.core.design import MOST_SUBJECTS, levels_of
from bayesprior.data import trials as table
from bayesprior.data.selection import Selection
from bayesprior.errors import FitWarning
from bayesprior.fit import fitting
from bayesprior.fit.result import Result
from bayesprior.inference.options import Options
from bayesprior.model.designing import design_of
from bayesprior.model.responses import read_responses
from bayesprior.model.spec import ModelSpec


@dataclass(frozen=True, repr=False)
class Fits[R: Result](Mapping[Any, R]):
    """Fits by name. `failures` says why any other has none."""

    fits: dict[Any, R]
    failures: dict[Any, str]

    def __getitem__(self, name: Any) -> R:
        return self.fits[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __repr__(self) -> str:
        lines = [f"{name}: {fit!r}" for name, fit in self.items()]
        return "\n".join(lines + [f"{name}: failed. {why}" for name, why in self.failures.items()])


def for_a_batch(options: Options) -> Options:
    """Always with a seed, or an interrupted batch could not be resumed."""
    return replace(options, seed=options.seed or 0, progress=False)


def fit_all(
    cases: Mapping[Any, tuple[ModelSpec, pd.DataFrame, Options]],
    executor: Executor,
    what: str,
) -> Fits[Result]:
    done, failures = executor.run({key: partial(_fit, *each) for key, each in cases.items()}, what)
    for name, why in failures.items():
        warnings.warn(f"{name} could not be fitted. {why}", FitWarning, stacklevel=4)
    return Fits({key: replace(each, spec=cases[key][0]) for key, each in done.items()}, failures)


def fit_each(
    model: ModelSpec,
    trials: pd.DataFrame,
    by: str,
    executor: Any,
    options: Options,
) -> Fits[Result]:
    trials, settings = model.select(trials), for_a_batch(options)
    levels_of(trials, (by,), MOST_SUBJECTS)
    roles: dict[str, Any] = {
        role: None for role in ("subject", "condition") if getattr(model, role) == by
    }
    alone = replace(model, data=Selection(rescale=model.data.rescale), **roles)
    read_responses(
        alone, trials, design_of(alone, trials)
    )  # so that errors name the table's own rows
    groups = trials.groupby(table.labels(trials, by).to_numpy())
    cases = {label: (alone, own, settings) for label, own in groups}
    fits = fit_all(cases, Executor.parse(executor).following(options), "Fitting")
    if poor := [str(name) for name, fit in fits.items() if not fit.sampling.convergence.ok]:
        warnings.warn(f"These have not converged: {', '.join(poor)}.", FitWarning, stacklevel=3)
    return fits


def _fit(model: ModelSpec, trials: pd.DataFrame, options: Options, cores: int) -> Result:
    fit = fitting.fit(model, trials, replace(options, cores=cores))
    return replace(fit, sampling=replace(fit.sampling, options=options))
