"""The two classes that users hold. Each method is one call into a lower layer."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import pymc as pm
import xarray as xr

from bayesprior.analysis import (
    check,
    contrasts,
    distances,
    hyperprior,
    loo,
    outliers,
    predict,
    summary,
    unusual,
)
from bayesprior.analysis.comparison import ranking
from bayesprior.analysis.comparison.held_out import Unit
from bayesprior.analysis.comparison.ranking import Comparison
from bayesprior.analysis.comparison.strategies import Strategies, fit_and_compare, rivals_of
from bayesprior.analysis.outliers import FALSE_ALARMS
from bayesprior.analysis.summary import LEVEL
from bayesprior.archive import Archive
from bayesprior.batch.fits import Fits, fit_each
from bayesprior.convex import Estimate
from bayesprior.files import PathLike, check_writable
from bayesprior.fit import fitting, storage
from bayesprior.fit.result import Result
from bayesprior.inference.run import Options
from bayesprior.model import build, record, simulate
from bayesprior.model.files import read_settings
from bayesprior.model.spec import ModelSpec
from bayesprior.parts import part
from bayesprior.planning.adaptive import AdaptiveDesign


class Fit(Result):
    """A fitted model. `trace` holds the draws, `model` the model and `trials` the table."""

    def summary(self, level: float = LEVEL) -> pd.DataFrame:
        """The prior's moments and every other parameter, with equal-tailed intervals."""
        return summary.summary(self, level)

    def outliers(self, level: float = LEVEL, false_alarms: float = FALSE_ALARMS) -> pd.DataFrame:
        """Each trial's η with its interval, p-value and flag, on the trials' own index.

        If the model is right and nothing is a lapse, the chance of any flag is `false_alarms`.
        """
        return outliers.outliers(self, level, false_alarms)

    def check(self) -> check.Check:
        """Convergence and fit, in words. `.ok` is whether both pass."""
        return check.check(self)

    def findings(self) -> list[str]:
        """The report's headline: the prior, what the design leaves open, and each nuisance term."""
        from bayesprior.reporting.words import findings

        return list(findings(self))

    def predict(
        self, trials: pd.DataFrame | None = None, level: float = LEVEL, seed: int = 0
    ) -> pd.DataFrame:
        """Each trial's estimate, with intervals for it and for a response.

        A subject who was not fitted is predicted from the population.
        """
        return predict.predict(self, trials, level, seed)

    def loo(self) -> Any:
        """ArviZ's pointwise PSIS-LOO, computed in chunks of trials so that any size fits."""
        return loo.loo(self)

    def contrast(
        self, first: Any = None, second: Any = None, level: float = LEVEL, **where: Any
    ) -> contrasts.Contrast:
        """The prior in condition `first` minus that in `second`.

        It is the population's, averaged over time, unless `subject=` or `time=` names one.
        """
        return contrasts.contrast(self, first, second, level, **where)

    def change(self, level: float = LEVEL, **where: Any) -> contrasts.Contrast:
        """A drifting prior at its last time minus its first. Takes `subject=` and `condition=`."""
        return contrasts.change(self, level, **where)

    def distance(
        self, reference: Any, subjects: bool = False, level: float = LEVEL
    ) -> pd.DataFrame:
        """Total variation and Wasserstein distance from a reference, by condition and time.

        The reference is a SciPy distribution, a density function, a table of values and their
        probabilities, a sample of values, the name of a column of them, or a dict of these by
        condition.
        """
        return distances.distance(self, reference, subjects, level)

    def unusual_subjects(
        self, level: float = LEVEL, false_alarms: float = FALSE_ALARMS
    ) -> pd.DataFrame:
        """Each subject's total variation from the population, tested against the others'."""
        return unusual.unusual_subjects(self, level, false_alarms)

    def contraction(self, **where: Any) -> xr.DataArray:
        """At each θ, how much narrower the prior's band is than the hyperprior's, from 0 to 1."""
        return hyperprior.contraction(self, **where)

    def sensitivity(self) -> pd.Series:
        """How far each main result moves under power scaling of the hyperprior. 0.05 is much."""
        return hyperprior.sensitivity(self)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write one NetCDF file, which `bayesprior.load` opens."""
        check_writable(path, overwrite)
        storage.to_archive(self).write(path, overwrite)

    def __repr__(self) -> str:
        return f"Fit of {len(self.answered):,} responses. {self.sampling.convergence}"

    def _repr_html_(self) -> str:
        from bayesprior.reporting.fits import fit_at_a_glance  # which imports Matplotlib

        return fit_at_a_glance(self).html("cell.html")


@part
class Model(ModelSpec):
    """A task, an observer and response noise. The other settings name columns of the trials.

    response: what the subject answered.
    subject: who answered. `pooling` is "partial", "none" or "complete".
    condition: one prior, σ and lapse rate for each level, partially pooled.
    sequence: trials that share one hidden θ.
    drift: a trial or block number, over which the prior changes smoothly.
    data: a `Selection` of the table's rows, with a rescaling and counts to derive.
    nuisance: "auto" allows for every habit of answering that has a meaning for the task, and "none"
        for none. A list of terms from `bayesprior.nuisance`, or of their names, gives just those.
    """

    @classmethod
    def read(cls, source: PathLike) -> "Model":
        """The model in a TOML file, or a ready-made one such as "coin"."""
        return cls(**read_settings(source))

    def fit(self, trials: pd.DataFrame, **options: Any) -> Fit:
        """Sample the posterior.

        Options: seed, method ("nuts" or "laplace"), sampler ("nutpie" or "pymc"), draws, tune,
        chains, cores, target_accept, retries and progress.
        """
        return fitting.fit(Fit, self, trials, Options(**options))

    def compare(
        self,
        trials: pd.DataFrame,
        strategies: Strategies = None,
        *,
        true_prior: Any = None,
        by: Unit | None = None,
        executor: Any = None,
        **options: Any,
    ) -> Comparison:
        """Fit rival observers with this model's task, noise and pooling, and compare them.

        strategies: names, or a dict of observers by name. By default, the task's standard set.
        true_prior: the experiment's own distribution, which adds the ideal observer to that set.
        executor: an `Executor`, a number of workers, or a Dask client or address.
        """
        models = rivals_of(self, strategies, true_prior)
        return fit_and_compare(Fit, models, trials, by, executor, options)

    def fit_each(
        self, trials: pd.DataFrame, by: str, *, executor: Any = None, **options: Any
    ) -> Fits[Fit]:
        """A separate fit for each value of a column, such as each subject, as a mapping."""
        return fit_each(Fit, self, trials, by, executor, options)

    def build(self, trials: pd.DataFrame) -> pm.Model:
        """The generative PyMC model, to sample or extend by hand."""
        design, trials, response = fitting.prepare(self, trials)
        return build.build(
            self, design, trials, record.observations(self, design, trials, response)
        ).model

    def example_design(
        self, trials: int = 150, subjects: int = 1, seed: int | None = None
    ) -> pd.DataFrame:
        """Typical stimuli for this task, with every other column that the model names."""
        return simulate.example_design(self, trials, subjects, seed)

    def draw_parameters(self, design: pd.DataFrame, seed: int | None = None) -> xr.Dataset:
        """One draw of every parameter from its hyperprior, to give `simulate` as `truth`."""
        design = self.select(design)
        return simulate.draw_parameters(self, record.to_simulate(self, design), design, seed)

    def simulate(
        self,
        design: pd.DataFrame,
        *,
        seed: int | None = None,
        truth: xr.Dataset | None = None,
        **parameters: Any,
    ) -> pd.DataFrame:
        """The design with a column of simulated responses.

        Parameters such as `prior`, `sigma` and `lapse_rate` take one value, or a dict by subject
        or condition. There are no lapses or nuisance terms unless asked for. Anything else left out
        is drawn from its hyperprior.
        """
        return simulate.with_responses(self, design, parameters, truth, seed)

    def _repr_html_(self) -> str:
        from bayesprior.reporting.page import Page

        return Page(model=self.in_words()).html("cell.html")


def load(path: PathLike, **code: Any) -> Any:
    """Open a saved fit, convex estimate or adaptive design.

    If its model held your own code, pass that again: `loss=my_loss`.
    """
    saved = Archive.read(path)
    if saved.kind == "estimate":
        return Estimate.from_archive(Model, saved, path, code)
    if saved.kind == "adaptive design":
        return AdaptiveDesign.from_archive(Model, saved, path, code)
    return storage.from_archive(Fit, Model, saved, path, code)


def compare(fits: Mapping[str, Fit], by: Unit | None = None, executor: Any = None) -> Comparison:
    """Rank fits of the same trials by how well they predict what they have not seen.

    by: leave out one "trial", "sequence" or "subject" at a time. By default a sequence, if the
        model names five or more, and otherwise a trial.
    """
    return ranking.compare(fits, by, executor)
