"""A model of a subject."""

from dataclasses import replace
from typing import Any

import pandas as pd
import pymc as pm
import xarray as xr

from bayesprior.analysis.comparison.held_out import Unit
from bayesprior.analysis.comparison.ranking import Comparison
from bayesprior.analysis.comparison.strategies import Strategies, fit_and_compare, rivals_of
from bayesprior.api.fit import Fit, with_methods
from bayesprior.batch.fits import Fits, fit_each
from bayesprior.data.files import PathLike
from bayesprior.fit import extended, fitting
from bayesprior.inference.backends.base import Backend
from bayesprior.inference.options import Method, Options, Sampler
from bayesprior.model import build, record, simulate
from bayesprior.model.files import read_settings
from bayesprior.model.spec import ModelSpec, in_words
from bayesprior.parts import part


@part
class Model(ModelSpec):
    """A task, an observer and response noise, with the columns of the trials that they read.

    A string names a built-in part, and a dict gives its settings.

    Parameters
    ----------
    task : Task or str
        What the subject was shown. See `bayesprior.tasks`.
    observer : Observer or str
        How that becomes an estimate. By default, a Bayesian with a free-form prior.
    noise : Noise or str
        How an estimate becomes a response. By default, the task's usual family.
    response : str
        The column of what the subject answered.
    subject : str, optional
        The column of who answered.
    condition : str, optional
        A column with a prior, σ and so on for each level, partially pooled.
    sequence : str, optional
        A column whose runs of trials share one hidden θ.
    drift : str, optional
        A column, such as a trial's number, over which the prior changes smoothly.
    pooling : {"partial", "none", "complete"}
        Whether subjects vary about a population, are fitted apart, or are taken as one.
    data : Selection or dict
        Which rows to use, with any rescaling and counts to derive.
    nuisance : "auto", "none" or list
        The habits of answering to allow for: all that have a meaning for the task, none, or a list
        of terms from `bayesprior.nuisance` or of their names.
    covariates : list of str, str or dict
        Columns, or a formula such as "group * block + age", on which the prior and the noises
        depend. Or a dict of them by parameter. `Fit.effect` gives the results.
    questions : Questions or str, optional
        The columns that say which rows report a quantile or a chance, or just that of what was
        asked.

    Examples
    --------
    >>> model = bp.Model(bp.tasks.Binomial(n="n", k="k"))
    >>> model == bp.Model("binomial")
    True
    """

    @classmethod
    def read(cls, source: PathLike) -> "Model":
        """Read a model from a TOML file.

        Parameters
        ----------
        source : str or Path
            The file, or the name of a ready-made model such as "coin".

        Returns
        -------
        Model
        """
        return cls(**read_settings(source))

    def fit(
        self,
        trials: pd.DataFrame,
        *,
        seed: int | None = None,
        method: Method = "nuts",
        sampler: Sampler = "nutpie",
        draws: int = 1000,
        tune: int = 400,
        chains: int = 4,
        target_accept: float | None = None,
        retries: int | None = None,
        cores: int | None = None,
        progress: bool | None = None,
        backend: Backend = "fast",
        compress: bool = True,
    ) -> Fit:
        """Sample the posterior.

        Parameters
        ----------
        trials : DataFrame
            A row for each trial, in the order shown. A polars frame or an Arrow table will do.
        seed : int, optional
            By default a random one, which the fit records.
        method : {"nuts", "laplace"}
            The latter is a normal approximation, for a quick look.
        sampler : {"nutpie", "pymc"}
            Whose NUTS to use.
        draws, tune : int
            The kept and the warm-up draws in each chain.
        chains : int
            The number of chains.
        target_accept : float, optional
            By default 0.95, or 0.9 for a model with over 200 variables.
        retries : int, optional
            How often to try harder if NUTS has not converged. By default 3, or 5 while it is nearly
            there, or fewer for a model so large that they would take hours.
        cores : int, optional
            By default, one for each chain, as far as there are enough.
        progress : bool, optional
            Whether to say what a long fit is doing, and how long is left. By default, only in a
            terminal or a notebook.
        backend : {"fast", "portable"}
            How the density is compiled. Both give the same posterior. The portable one uses only
            what its libraries document, and takes over if the fast one fails.
        compress : bool
            Whether, from 300 trials, to merge close responses to the same stimulus. The error in a
            log-likelihood ratio is under 0.1 at 10,000 trials.

        Returns
        -------
        Fit

        Warns
        -----
        FitWarning
            If the sampler has not converged, or some trials have no response.

        Examples
        --------
        >>> model.fit(trials, seed=1).check().converged
        True
        """
        return with_methods(fitting.fit(self, trials, Options.among(locals())))

    def compare(
        self,
        trials: pd.DataFrame,
        strategies: Strategies = None,
        *,
        true_prior: Any = None,
        by: Unit | None = None,
        executor: Any = None,
        seed: int | None = 0,
        method: Method = "nuts",
        sampler: Sampler = "nutpie",
        draws: int = 400,
        tune: int = 200,
        chains: int = 4,
        target_accept: float | None = None,
        retries: int | None = 1,
        cores: int | None = None,
        progress: bool | None = None,
        backend: Backend = "fast",
        compress: bool = True,
    ) -> Comparison:
        """Fit rival observers with this model's task, noise and pooling, and rank them.

        Parameters
        ----------
        trials : DataFrame
            As for `fit`.
        strategies : list of str, or dict of Observer, optional
            By default, the task's standard set.
        true_prior : distribution, optional
            The experiment's own, which adds the ideal observer to that set.
        by : {"trial", "sequence", "subject"}, optional
            What to leave out at a time, as for `bayesprior.compare`.
        executor : Executor, int or Dask client, optional
            Where the fits run. By default, in one process for each core.
        seed, method, sampler, draws, tune, chains, target_accept, retries, backend, compress
            As for `fit`. A ranking needs fewer draws than a band does.
        cores, progress
            As for `fit`, but of the whole batch.

        Returns
        -------
        Comparison
            With a `verdict`, a `table` and the `fits`.

        Examples
        --------
        >>> model.compare(trials, ["bayesian", "shrinkage"]).best  # doctest: +SKIP
        'bayesian'
        """
        options, models = Options.among(locals()), rivals_of(self, strategies, true_prior)
        found = fit_and_compare(self, models, trials, by, executor, options)
        return replace(found, fits={name: with_methods(fit) for name, fit in found.fits.items()})

    def fit_each(
        self,
        trials: pd.DataFrame,
        by: str,
        *,
        executor: Any = None,
        seed: int | None = 0,
        method: Method = "nuts",
        sampler: Sampler = "nutpie",
        draws: int = 1000,
        tune: int = 400,
        chains: int = 4,
        target_accept: float | None = None,
        retries: int | None = None,
        cores: int | None = None,
        progress: bool | None = None,
        backend: Backend = "fast",
        compress: bool = True,
    ) -> Fits[Fit]:
        """Make a separate fit for each value of a column, such as each subject.

        Parameters
        ----------
        trials : DataFrame
            As for `fit`.
        by : str
            The column.
        executor : Executor, int or Dask client, optional
            Where the fits run. By default, in one process for each core.
        seed, method, sampler, draws, tune, chains, target_accept, retries, backend, compress
            As for `fit`.
        cores, progress
            As for `fit`, but of the whole batch.

        Returns
        -------
        Fits
            A mapping from each value to its `Fit`. `failures` says why any other has none.
        """
        found = fit_each(self, trials, by, executor, Options.among(locals()))
        return Fits({name: with_methods(fit) for name, fit in found.items()}, found.failures)

    def build(self, trials: pd.DataFrame) -> pm.Model:
        """Build the generative PyMC model, to sample or extend by hand.

        Parameters
        ----------
        trials : DataFrame
            As for `fit`.

        Returns
        -------
        pymc.Model
            Every parameter is in it by its name in a `Fit`. `as_fit` takes its draws back.
        """
        design, trials, response = fitting.prepare(self, trials)
        observed = record.observations(self, design, trials, response)
        return build.build(self, design, trials, observed).model

    def as_fit(self, trials: pd.DataFrame, pymc_model: pm.Model, trace: xr.DataTree) -> Fit:
        """Make a `Fit` of draws from a model that you built, extended and sampled yourself.

        Parameters
        ----------
        trials : DataFrame
            Those that were given to `build`.
        pymc_model : pymc.Model
            What `build` returned, with any variables, data and potentials added. The likelihood of
            the responses must be unchanged.
        trace : xarray.DataTree
            What `pymc.sample` returned.

        Returns
        -------
        Fit
            Its posterior holds your variables too.
        """
        return with_methods(extended.from_trace(self, pymc_model, trace, trials))

    def example_design(
        self, trials: int = 150, subjects: int = 1, seed: int | None = None
    ) -> pd.DataFrame:
        """Make up typical stimuli for this task.

        Parameters
        ----------
        trials : int
            For each subject.
        subjects : int
            How many.
        seed : int, optional
            Of the random stimuli.

        Returns
        -------
        pandas.DataFrame
            With every column that the model names, but for the response.
        """
        return simulate.example_design(self, trials, subjects, seed)

    def draw_parameters(self, design: pd.DataFrame, seed: int | None = None) -> xr.Dataset:
        """Draw every parameter once from its hyperprior.

        Parameters
        ----------
        design : DataFrame
            The stimuli, which set the grid and the levels.
        seed : int, optional
            Of the draw.

        Returns
        -------
        xarray.Dataset
            To give `simulate` as its `truth`.
        """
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
        """Simulate a response to each trial.

        Parameters
        ----------
        design : DataFrame
            The stimuli.
        seed : int, optional
            Of the responses, and of any parameter that is drawn.
        truth : xarray.Dataset, optional
            From `draw_parameters`, for those that are not given.
        **parameters
            By their names in a fit, such as `prior`, `sigma` and `lapse_rate`: one value each, or
            a dict by subject, condition or covariate. There are no lapses or nuisance terms unless
            they are asked for. Anything else that is left out is drawn from its hyperprior.

        Returns
        -------
        pandas.DataFrame
            The design, with a column of responses.

        Examples
        --------
        >>> design = model.example_design(150, seed=1)
        >>> list(model.simulate(design, prior=stats.beta(2, 5), sigma=0.02, seed=1))
        ['n', 'k', 'response']
        """
        return simulate.with_responses(self, design, parameters, truth, seed)

    def _repr_html_(self) -> str:
        from bayesprior.reporting.page import Page

        return Page(model=in_words(self)).html("cell.html")
