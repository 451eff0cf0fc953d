"""How well a planned experiment would recover a subject."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bayesprior.analysis.comparison.strategies import Strategies, observers_named, with_common_terms
from bayesprior.batch.executor import Executor
from bayesprior.batch.fits import for_a_batch
from bayesprior.batch.workers import Job
from bayesprior.errors import InputError
from bayesprior.model.spec import ModelSpec
from bayesprior.planning.experiment import TRUTH, Experiment, Stimuli, simulate_and_fit
from bayesprior.planning.simulated import OPTIONS, check_count, run_all
from bayesprior.planning.truth import TruePrior

CELL = ["design", "prior", "subjects", "trials"]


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
        finds_: how often that column or term was reported to change the prior.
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
    """Simulate and refit experiments, to see how well a design would recover a subject.

    Parameters
    ----------
    model : Model
        Which makes the responses, and is fitted to them.
    priors : distribution, callable or dict of them, optional
        The true ones. By default, each run draws one from the hyperprior. In a group it is the
        population's, and subjects vary about it. To plant an effect, give a dict's entry as
        {column: {level: prior}}.
    trials : int or sequence of int
        For each subject.
    subjects : int or sequence of int
        How many.
    designs : DataFrame, callable or dict of them, optional
        One subject's stimuli, which are cut or repeated to length, or a function of (trials, rng)
        that makes them. By default, typical stimuli.
    runs : int
        For each design, prior and size.
    rivals : list of str or dict of Observer
        Strategies to tell the model from, as for `Model.compare`.
    executor : Executor, int or Dask client, optional
        Where the fits run. By default, in one process for each core.
    seed : int
        Of the whole study.
    options : dict, optional
        Arguments of `Model.fit`. By default, two chains of 500 draws.
    **parameters
        Other true values, as for `Model.simulate`.

    Returns
    -------
    Recovery
        With a `table` of error, coverage and power, and each of the `runs`.

    Examples
    --------
    >>> bp.recover(model, stats.beta(2, 5), [50, 200], sigma=0.02).table  # doctest: +SKIP
    """
    sizes = [np.atleast_1d(each).tolist() for each in (subjects, trials)]
    for name, values in zip(("runs", "subjects", "trials"), [[runs], *sizes], strict=True):
        for value in values:
            check_count(name, value)
    if "prior" in parameters:
        raise InputError("Give the true prior as priors=.")
    asked = replace(OPTIONS, **{**(options or {}), "seed": seed})
    settings = for_a_batch(asked)
    named = _named(designs, "typical" if designs is None else "given")
    truths = _named(priors, "random" if priors is None else "given")
    jobs: dict[tuple[Any, ...], Job] = {}
    for cell in product(named, truths, *sizes):
        stimuli, prior, people = named[cell[0]], truths[cell[1]], cell[2]
        own = replace(model, subject=(model.subject or "subject") if people > 1 else None)
        named_rivals = observers_named(own, rivals) if rivals is None or len(rivals) else {}
        others = {k: replace(own, observer=v) for k, v in named_rivals.items() if v != own.observer}
        if others:
            others = with_common_terms({TRUTH: own, **others})
            own = others.pop(TRUTH)
        fixed = None if prior is None else TruePrior.parse(prior)
        experiment = Experiment(own, stimuli, fixed, people, cell[3], parameters, others)
        experiment.simulate(np.random.default_rng(seed))  # so that bad input is met before any fit
        jobs |= {
            (*cell, run): partial(simulate_and_fit, experiment, settings, run)
            for run in range(runs)
        }
    rows, failures = run_all(jobs, Executor.parse(executor).following(asked), "Recovering")
    return Recovery(model, seed, rows.rename_axis([*CELL, "run"]), failures)


def _named(value: Any, name: str) -> dict[str, Any]:
    return (
        {str(key): each for key, each in value.items()}
        if isinstance(value, Mapping)
        else {name: value}
    )
