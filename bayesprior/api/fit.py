"""A fitted model, and the comparison of several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from bayesprior.analysis import (
    check,
    contrasts,
    distances,
    hyperprior,
    loo,
    outliers,
    predict,
    shape,
    summary,
    trace,
    unusual,
)
from bayesprior.analysis.comparison import ranking
from bayesprior.analysis.comparison.held_out import Unit
from bayesprior.analysis.levels import levels_named
from bayesprior.analysis.outliers import FALSE_ALARMS
from bayesprior.analysis.summary import LEVEL
from bayesprior.data.files import PathLike, check_writable
from bayesprior.fit import storage
from bayesprior.fit.result import Result


class Fit(Result):
    """A fitted model, as `Model.fit` and `load` return it.

    Attributes
    ----------
    trace : xarray.DataTree
        The draws, as ArviZ takes them, with the measures of the prior's shape.
    posterior : xarray.Dataset
        The parameters' draws. `prior` is a density over `theta`.
    model : Model
        What was fitted.
    trials : pandas.DataFrame
        The rows that it was fitted to.
    sampling : Sampling
        The options, the seed, the number of attempts and the measures of convergence.

    Examples
    --------
    >>> fit = model.fit(trials, seed=1)
    >>> fit.check().ok
    True
    >>> fit.posterior["prior"].dims
    ('chain', 'draw', 'theta')
    """

    @cached_property
    def trace(self) -> xr.DataTree:
        """The draws, as ArviZ takes them."""
        return trace.trace(self)

    def summary(self, level: float = LEVEL, *, subjects: bool | None = None) -> pd.DataFrame:
        """Summarise the prior's moments and every other parameter.

        Parameters
        ----------
        level : float
            The probability within each equal-tailed interval.
        subjects : bool, optional
            Whether to add each subject's rows, at the levels that they met. By default, only if
            there is no population.

        Returns
        -------
        pandas.DataFrame
            By quantity: `mean`, `sd`, `lower`, `upper` and, for NUTS, `ess_bulk` and `r_hat`.

        Examples
        --------
        >>> fit.summary().loc["sigma", "mean"].round(2)
        np.float64(0.02)
        """
        return summary.summary(self, level, subjects)

    def shape(
        self,
        level: float = LEVEL,
        *,
        quantiles: Sequence[float] = (0.25, 0.75),
        between: tuple[float, float] | None = None,
        functions: Mapping[str, Callable[[Any, Any], float]] | None = None,
        subject: Any = None,
        at: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Measure the prior's shape within the window, in each condition.

        Parameters
        ----------
        level : float
            The probability within each interval.
        quantiles : sequence of float
            Those to give beside the median. A circle has none.
        between : (float, float), optional
            The range of θ for the log-log slope. By default the window, if it is above 0.
        functions : dict of callable, optional
            Measures of your own, by name. Each takes θ and one draw of the density.
        subject : label, optional
            Whose prior. By default, the population's.
        at : dict, optional
            By column, the level or value of a covariate. Numeric ones are otherwise at their mean.

        Returns
        -------
        pandas.DataFrame
            `mean`, `lower` and `upper` of the `median`, the quantiles, `mode_1` and so on for the
            likeliest number of humps, `trough_depth` and `log_log_slope`; and `chance_of_2_humps`
            and the like.

        Examples
        --------
        >>> mass = {"above_half": lambda theta, density: density[theta > 0.5].sum() / density.sum()}
        >>> fit.shape(functions=mass).loc["above_half"].index.tolist()
        ['mean', 'lower', 'upper']
        """
        where = levels_named(self, subject, at=at)
        return shape.shape(self, level, quantiles, between, functions, where)

    def outliers(self, level: float = LEVEL, false_alarms: float = FALSE_ALARMS) -> pd.DataFrame:
        """Score each response by how far it lies from the model's estimate.

        Parameters
        ----------
        level : float
            The probability within the interval of η.
        false_alarms : float
            The chance of any flag, if the model is right and nothing is a lapse.

        Returns
        -------
        pandas.DataFrame
            On the trials' own index: `estimate`, `eta`, `eta_lower`, `eta_upper`, `p_value`,
            `lapse_probability` and `flagged`.
        """
        return outliers.outliers(self, level, false_alarms)

    def check(self) -> check.Check:
        """Test convergence and fit, and put the findings in words.

        Returns
        -------
        Check
            `ok` is whether both pass. It also has `converged`, `problems` and `notes`.
        """
        return check.check(self)

    def findings(self) -> list[str]:
        """State the report's headline.

        Returns
        -------
        list of str
            Sentences on the prior, on what the design leaves open, and on each nuisance term.
        """
        from bayesprior.reporting.words import findings

        return list(findings(self))

    def methods(self) -> str:
        """Describe the fit for a paper, as the report does.

        Returns
        -------
        str
            A paragraph of methods, and then the works that it cites.
        """
        from bayesprior.reporting.methods import paragraph, references

        text = paragraph(self)
        return "\n\n".join([text, *references(text)])

    def predict(
        self, trials: pd.DataFrame | None = None, level: float = LEVEL, seed: int = 0
    ) -> pd.DataFrame:
        """Predict the estimate and the response for some trials.

        Parameters
        ----------
        trials : pandas.DataFrame, optional
            By default, those that were fitted. A new subject is predicted from the population.
        level : float
            The probability within each interval.
        seed : int
            Of the simulated responses.

        Returns
        -------
        pandas.DataFrame
            By trial: `estimate`, with `_lower` and `_upper` ends for it and for a `response`.
        """
        return predict.predict(self, trials, level, seed)

    def log_predictive(self, trials: pd.DataFrame) -> pd.Series:
        """Score responses that the fit has not seen.

        Parameters
        ----------
        trials : pandas.DataFrame
            With responses. Each trial of a new subject is predicted from the population alone.

        Returns
        -------
        pandas.Series
            The log of each response's density in θ's units, or of its mass if it stands for an
            interval or a category, averaged over the posterior. NaN where there is no response.
        """
        return predict.log_predictive(self, trials)

    def loo(self) -> Any:
        """Estimate the leave-one-out predictive density, in chunks so that any size fits.

        Returns
        -------
        arviz.ELPDData
            The pointwise result of PSIS-LOO.
        """
        return loo.loo(self)

    def contrast(
        self,
        first: Any = None,
        second: Any = None,
        level: float = LEVEL,
        *,
        subject: Any = None,
        time: float | None = None,
    ) -> contrasts.Contrast:
        """Subtract the prior and the other parameters in one condition from those in another.

        Parameters
        ----------
        first, second : label, optional
            The result is `first` minus `second`. With just two conditions, the later is first.
        level : float
            The probability within the bands, and that at which the verdict is reached.
        subject : label, optional
            Whose priors. By default, the population's.
        time : float, optional
            For a drifting prior. By default, its average over time.

        Returns
        -------
        Contrast
            With a `verdict`, a `table`, and the difference in `density`.
        """
        where = levels_named(self, subject, time=time)
        return contrasts.contrast(self, first, second, level, **where)

    def effect(
        self,
        term: str,
        level: float = LEVEL,
        *,
        at: Mapping[str, Any] | None = None,
        subject: Any = None,
    ) -> contrasts.Contrast:
        """Measure how the prior and the other parameters change with a covariate.

        Parameters
        ----------
        term : str
            A column, or several joined by colons for their interaction. The effect of a number is
            per unit, from an SD below its mean to one above. That of two labels is the later less
            the earlier, as sorted or as an ordered Categorical has them.
        level : float
            The probability within the bands, and that at which the verdict is reached.
        at : dict, optional
            For a column of the term, (first, second) to compare. For another, a level or value to
            hold it at. Otherwise labels are averaged over, and numbers are at their mean.
        subject : label, optional
            Whose parameters. By default, the population's.

        Returns
        -------
        Contrast
            With a `verdict`, a `table`, and the change in `density`.

        Examples
        --------
        >>> study.effect("block", at={"group": "control"}).table  # doctest: +SKIP
        """
        return contrasts.effect(self, term, level, levels_named(self, subject, at=at))

    def change(
        self, level: float = LEVEL, *, subject: Any = None, condition: Any = None
    ) -> contrasts.Contrast:
        """Subtract a drifting prior at its first time from that at its last.

        Parameters
        ----------
        level : float
            The probability within the bands, and that at which the verdict is reached.
        subject, condition : label, optional
            Whose prior, and where. By default the population's, averaged over conditions.

        Returns
        -------
        Contrast
        """
        return contrasts.change(self, level, **levels_named(self, subject, condition))

    def distance(
        self, reference: Any, subjects: bool = False, level: float = LEVEL
    ) -> pd.DataFrame:
        """Measure how far the prior is from a reference.

        Parameters
        ----------
        reference : distribution, callable, table, array, str or dict
            A SciPy distribution, a density function, a table of values and their probabilities, a
            sample of values, the name of a column of them, or a dict of these by condition.
        subjects : bool
            Whether to measure each subject's prior, in place of the population's.
        level : float
            The probability within each interval.

        Returns
        -------
        pandas.DataFrame
            Total variation and Wasserstein distance with their intervals, by condition and time.
        """
        return distances.distance(self, reference, subjects, level)

    def unusual_subjects(
        self, level: float = LEVEL, false_alarms: float = FALSE_ALARMS
    ) -> pd.DataFrame:
        """Test whether any subject's prior is further from the population's than the others' are.

        Parameters
        ----------
        level : float
            The probability within each interval.
        false_alarms : float
            The chance of any flag, if all come from one population.

        Returns
        -------
        pandas.DataFrame
            By subject: the total variation as `distance`, its interval, `p_value` and `flagged`.
            A fit that has not converged flags no one.
        """
        return unusual.unusual_subjects(self, level, false_alarms)

    def contraction(
        self, *, subject: Any = None, condition: Any = None, time: float | None = None
    ) -> xr.DataArray:
        """Measure how much of the hyperprior's band the data have taken away.

        Parameters
        ----------
        subject, condition, time : label, optional
            One level of each factor. By default, the population at every level.

        Returns
        -------
        xarray.DataArray
            From 0 to 1 at each θ.
        """
        return hyperprior.contraction(self, **levels_named(self, subject, condition, time))

    def sensitivity(self) -> pd.Series:
        """Measure how far each main result moves under power scaling of the hyperprior.

        Returns
        -------
        pandas.Series
            By quantity. Over 0.05, the result leans on the hyperprior.
        """
        return hyperprior.sensitivity(self)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write one NetCDF file, which `load` opens.

        Parameters
        ----------
        path : str or Path
            Usually ending in .nc.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        check_writable(path, overwrite)
        storage.to_archive(self).write(path, overwrite)

    def __repr__(self) -> str:
        return f"Fit of {len(self.answered):,} responses. {self.sampling.convergence}"

    def _repr_html_(self) -> str:
        from bayesprior.reporting.fits import fit_at_a_glance  # which imports Matplotlib

        return fit_at_a_glance(self).html("cell.html")


def with_methods(result: Result) -> Fit:
    """What the lower layers return, as users hold it."""
    fit = Fit(*(getattr(result, each.name) for each in fields(result) if each.init))
    fit.cache.update(result.cache)
    return fit


def compare(
    fits: Mapping[str, Fit], by: Unit | None = None, executor: Any = None
) -> ranking.Comparison:
    """Rank fits of the same trials by how well they predict what they have not seen.

    Parameters
    ----------
    fits : dict of Fit
        By name.
    by : {"trial", "sequence", "subject"}, optional
        What to leave out at a time. By default a sequence, if the model names five or more, and
        otherwise a trial.
    executor : Executor, int or Dask client, optional
        Where to run any refits.

    Returns
    -------
    Comparison
        With a `verdict` and a `table`.
    """
    return ranking.compare(fits, by, executor)
