"""One simulated experiment, and how well a fit recovers its subject."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.analysis.comparison import ranking
from bayesprior.analysis.contrasts import every_effect
from bayesprior.analysis.summary import interval, main_prior
from bayesprior.data.trials import as_trials
from bayesprior.fit import fitting
from bayesprior.inference.options import Options
from bayesprior.model.record import to_simulate
from bayesprior.model.simulate import draw_parameters, example_design, with_responses
from bayesprior.model.spec import ModelSpec
from bayesprior.planning.simulated import seeded
from bayesprior.planning.truth import TruePrior

TRUTH = "the truth"  # its name among its rivals

type Stimuli = pd.DataFrame | Callable[[int, np.random.Generator], pd.DataFrame] | None


@dataclass(frozen=True)
class Experiment:
    model: ModelSpec
    stimuli: Stimuli
    prior: TruePrior | None
    subjects: int
    trials: int
    parameters: Mapping[str, Any]
    rivals: Mapping[str, ModelSpec]

    def simulate(self, rng: np.random.Generator) -> tuple[pd.DataFrame, xr.DataArray | None]:
        """The trials, and the true density of the subject or the population."""
        table = self._design(rng)
        design, given = to_simulate(self.model, table), dict(self.parameters)
        if self.prior is not None:
            given["prior"] = self.prior.for_simulating(design, rng)
            return with_responses(self.model, table, given, None, rng), self.prior.density(design)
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


def simulate_and_fit(
    experiment: Experiment, options: Options, run: int, cores: int
) -> pd.DataFrame:
    rng = np.random.default_rng([options.seed or 0, run])
    (trials, truth), options = experiment.simulate(rng), seeded(options, rng, cores)
    # The responses were made on the model's own grid, which is then exact.
    fit, row = fitting.fit(experiment.model, trials, options, refine=False), {}
    if truth is not None:
        bands = interval(main_prior(fit.posterior))
        widths = xr.DataArray(fit.axis.inside.widths, dims="theta")
        held = (bands["lower"] <= truth) & (truth <= bands["upper"])
        row["error"] = float((abs(bands["mean"] - truth) * widths).sum("theta").mean()) / 2
        row["coverage"] = float((held * truth * widths).sum("theta").mean())
    row |= {f"finds_{k}": any(x.differs for x in v) for k, v in every_effect(fit).items()}
    if experiment.rivals:
        quick = replace(options, retries=0)
        others = {
            name: fitting.fit(each, trials, quick, refine=False)
            for name, each in experiment.rivals.items()
        }
        lead = ranking.compare({TRUTH: fit, **others}).clearly_ahead_of(TRUTH)
        row |= {"power": bool(lead.all()), **{f"beats_{name}": bool(lead[name]) for name in others}}
    found = fit.sampling.convergence
    return pd.DataFrame([row | {"converged": found.ok, "ess": found.ess}])
