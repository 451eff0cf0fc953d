"""How well a planned experiment would recover a subject."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.analysis.comparison import ranking
from bayesprior.analysis.comparison.strategies import Strategies, rivals_of
from bayesprior.analysis.summary import interval, main_prior
from bayesprior.archive import Archive
from bayesprior.batch.fits import batch_options
from bayesprior.batch.workers import Job
from bayesprior.design import SUBJECT, Design
from bayesprior.errors import InputError
from bayesprior.fit import fitting
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.grid import Axis
from bayesprior.inference.run import Options
from bayesprior.model.simulate import draw_parameters, example_design, with_responses
from bayesprior.model.spec import ModelSpec
from bayesprior.planning.simulated import OPTIONS, as_result, check_count, run_all, seeded
from bayesprior.priors.fixed import Fixed, as_fixed
from bayesprior.trials import as_trials

CELL = ["design", "prior", "subjects", "trials"]
VARIATION = 0.3  # the SD of a subject's log prior about the population's

type Stimuli = pd.DataFrame | Callable[[int, np.random.Generator], pd.DataFrame] | None


@dataclass(frozen=True, repr=False, eq=False)
class Recovery:
    """`runs` has a row for each simulated experiment. `failures` says why any other has none."""

    model: ModelSpec
    seed: int
    runs: pd.DataFrame
    failures: dict[tuple[Any, ...], str]

    @cached_property
    def table(self) -> pd.DataFrame:
        """Means over the runs.

        error: the total variation between the posterior mean and the true prior.
        coverage: the share of the true prior's mass over which the 90% band holds it.
        power: how often the truth was clearly ahead of every rival; `beats_` is for one rival.
        """
        cells = self.runs.astype(float).groupby(CELL, sort=False)
        table = cells.mean().assign(runs=cells.size())
        if "error" in table:
            table.insert(1, "error_se", cells["error"].sem())
        lost = pd.DataFrame([key[:-1] for key in self.failures], columns=CELL).value_counts()
        table = table.reindex(table.index.union(lost.index, sort=False)) if self.failures else table
        counts = {
            "runs": table["runs"].fillna(0),
            "failed": [lost.get(cell, 0) for cell in table.index],
        }
        return table.assign(**counts).astype({"runs": int})

    def __repr__(self) -> str:
        return self.table.round(3).to_string()


@dataclass(frozen=True)
class _Experiment:
    model: ModelSpec
    stimuli: Stimuli
    prior: Fixed | None
    subjects: int
    trials: int
    parameters: Mapping[str, Any]
    rivals: Mapping[str, ModelSpec]

    def simulate(self, rng: np.random.Generator) -> tuple[pd.DataFrame, xr.DataArray | None]:
        """The trials, and the true density of the subject or the population."""
        table = self._design(rng)
        design, given = self.model.design(table), dict(self.parameters)
        if self.prior is not None:
            given["prior"] = (
                _varied(self.prior, design, rng) if design.factor(SUBJECT) else self.prior
            )
            mass = self.prior.mass(design.axis)[design.axis.window]
            truth = xr.DataArray(mass / design.axis.inside.widths, dims="theta")
            return with_responses(self.model, table, given, None, rng), truth
        drawn = draw_parameters(self.model, design, table, rng)
        trials = with_responses(self.model, table, given, drawn, rng)
        return trials, main_prior(drawn) if "prior" in drawn else None

    def _design(self, rng: np.random.Generator) -> pd.DataFrame:
        typical = partial(
            example_design, self.model, self.trials, self.subjects, int(rng.integers(2**32))
        )
        if self.stimuli is None:
            return typical()
        each = [
            self.stimuli
            if isinstance(self.stimuli, pd.DataFrame)
            else self.stimuli(self.trials, rng)
            for _ in range(self.subjects)
        ]
        rows = [as_trials(one).iloc[np.arange(self.trials) % len(one)] for one in each]
        table = pd.concat(rows, ignore_index=True)
        return typical(table.drop(columns=self.model.subject or [], errors="ignore"))


def recover(
    model: ModelSpec,
    priors: Any = None,
    trials: int | Sequence[int] = (50, 150, 500),
    subjects: int | Sequence[int] = 1,
    designs: Stimuli | Mapping[str, Stimuli] = None,
    *,
    runs: int = 10,
    rivals: Strategies = (),
    executor: Any = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    **parameters: Any,
) -> Recovery:
    """Simulate and refit `runs` experiments for each design, true prior and size.

    priors: a distribution or density, or a dict of them by name. By default, each run draws one
        from the hyperprior. In a group it is the population's, and subjects vary about it.
    trials: for each subject.
    designs: a table of one subject's stimuli, which is cut or repeated to length; a function of
        (trials, rng) that makes one; or a dict of these by name. By default, typical stimuli.
    rivals: strategies to tell the model from, as for `Model.compare`.
    options: those of `Model.fit`.
    parameters: other true values, as for `Model.simulate`, such as sigma=0.02.
    """
    sizes = [np.atleast_1d(each).tolist() for each in (subjects, trials)]
    for name, values in zip(("runs", "subjects", "trials"), [[runs], *sizes], strict=True):
        for value in values:
            check_count(name, value)
    if "prior" in parameters:
        raise InputError("Give the true prior as priors=.")
    settings = batch_options(OPTIONS, {**(options or {}), "seed": seed})
    named = _named(designs, "typical" if designs is None else "given")
    truths = _named(priors, "random" if priors is None else "given")
    jobs: dict[tuple[Any, ...], Job] = {}
    for cell in product(named, truths, *sizes):
        stimuli, prior, people = named[cell[0]], truths[cell[1]], cell[2]
        own = replace(model, subject=(model.subject or "subject") if people > 1 else None)
        others = rivals_of(own, rivals) if rivals is None or len(rivals) else {}
        others = {name: each for name, each in others.items() if each != own}
        fixed = None if prior is None else as_fixed(prior)
        experiment = _Experiment(own, stimuli, fixed, people, cell[3], parameters, others)
        experiment.simulate(np.random.default_rng(seed))  # so that bad input is met before any fit
        jobs |= {(*cell, run): partial(_run, experiment, settings, run) for run in range(runs)}
    rows, failures = run_all(jobs, executor, "Recovering")
    return Recovery(model, seed, rows.rename_axis([*CELL, "run"]), failures)


def _named(value: Any, name: str) -> dict[str, Any]:
    return (
        {str(key): each for key, each in value.items()}
        if isinstance(value, Mapping)
        else {name: value}
    )


def _run(experiment: _Experiment, options: Options, run: int, cores: int) -> Archive:
    rng = np.random.default_rng([options.seed or 0, run])
    (trials, truth), options = experiment.simulate(rng), seeded(options, rng, cores)
    fit, row = fitting.fit(Result, experiment.model, trials, options), {}
    if truth is not None:
        bands = interval(main_prior(fit.posterior))
        widths = xr.DataArray(fit.axis.inside.widths, dims="theta")
        held = (bands["lower"] <= truth) & (truth <= bands["upper"])
        row["error"] = float((abs(bands["mean"] - truth) * widths).sum("theta").mean()) / 2
        row["coverage"] = float((held * truth * widths).sum("theta").mean())
    if experiment.rivals:
        quick = replace(options, retries=0)
        others = {
            name: fitting.fit(Result, each, trials, quick)
            for name, each in experiment.rivals.items()
        }
        lead = ranking.compare({"the truth": fit, **others}).clearly_ahead_of("the truth")
        row |= {"power": bool(lead.all()), **{f"beats_{name}": bool(lead[name]) for name in others}}
    found = fit.sampling.convergence
    return as_result(row | {"converged": found.ok, "ess": found.ess})


def _varied(prior: Fixed, design: Design, rng: np.random.Generator) -> dict[Any, Any]:
    axis, mass = design.axis, prior.mass(design.axis)
    turns = np.outer(np.arange(1, 4), axis.squeezed) * np.pi * (1 + axis.is_circle)
    waves = np.vstack([np.cos(turns), np.sin(turns)]) * VARIATION / np.sqrt(3)
    return {
        label: partial(_on_cells, axis, mass * np.exp(rng.normal(size=len(waves)) @ waves))
        for label in design.coords[SUBJECT]
    }


def _on_cells(axis: Axis, mass: Array, theta: Array) -> Array:
    return (mass / axis.widths)[axis.cell_of(theta)]
