"""The ideal observer on its own, for teaching and for designing experiments."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp, softmax

from bayesprior.core.axis import Axis
from bayesprior.core.beliefs import scale_rows
from bayesprior.data.trials import as_trials
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.losses.base import Loss, estimator
from bayesprior.priors.fixed import Distribution, Fixed, as_fixed
from bayesprior.tasks import Task
from bayesprior.tasks.recorded import RecordedTask, peaks

CELLS = 2000
REACH = 40  # nats below the peak at which a curve is taken to end
MOST_ZOOMS = 8


@dataclass(frozen=True, eq=False)
class IdealObserver:
    """An observer who holds a prior, and has seen some observations of one θ.

    Parameters
    ----------
    task : Task or str
        One in which the evidence is recorded.
    prior : distribution or callable
        A SciPy distribution, or a density function over the task's window.
    observations : DataFrame
        What has been seen. `observe` adds to it.

    Attributes
    ----------
    belief : xarray.DataArray
        The density of θ.
    mean, median, mode, maximum_likelihood : float
        Estimates of θ.
    marginal_likelihood, log_marginal_likelihood : float
        The probability of all the observations, before any was seen.

    Examples
    --------
    >>> round(bp.IdealObserver("binomial", stats.beta(2, 2)).observe(n=10, k=8).mode, 3)
    0.75
    """

    task: Any
    prior: Any
    observations: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "task", Task.parse(self.task))
        object.__setattr__(self, "prior", as_fixed(self.prior))
        if not isinstance(self.task, RecordedTask):
            raise InputError("An ideal observer needs a task in which the evidence is recorded.")
        if isinstance(self.prior, Distribution):
            support = self.task.support
            self.prior.check_reaches(Axis(*support, 1), np.ptp(self.prior.frozen.cdf(support)))

    def observe(self, rows: pd.DataFrame | None = None, /, **columns: Any) -> "IdealObserver":
        """Add independent observations.

        Parameters
        ----------
        rows : DataFrame, optional
            A table of them.
        **columns
            Or else one, by the task's columns.

        Returns
        -------
        IdealObserver
            A new one. This one is unchanged.
        """
        more = as_trials(pd.DataFrame([columns]) if rows is None else rows)
        self.task.window_and_reach(more)  # which checks them
        return replace(self, observations=pd.concat([self.observations, more], ignore_index=True))

    @property
    def belief(self) -> xr.DataArray:
        """A density, over the part of θ that holds it."""
        axis, log_mass = self._belief
        return xr.DataArray(softmax(log_mass) / axis.widths, {"theta": axis.theta}, name="belief")

    def estimate(self, loss: Any) -> float:
        """Find the estimate that minimises a loss.

        Parameters
        ----------
        loss : Loss, str or callable
            "squared" (the mean), "absolute" (the median), "zero_one" (the mode), "power" (with the
            exponent inferred) or a function D(estimate, θ).

        Returns
        -------
        float
        """
        axis, log_mass = self._belief
        return float(estimator(Loss.parse(loss), axis, np.zeros((1, CELLS)))(softmax(log_mass))[0])

    @property
    def mean(self) -> float:
        return self.estimate("squared")

    @property
    def median(self) -> float:
        return self.estimate("absolute")

    @property
    def mode(self) -> float:
        return self._peak(*self._belief)

    @property
    def maximum_likelihood(self) -> float:
        if self.observations.empty:
            raise InputError("With no observations, every θ is equally likely.")
        reach = self.task.window_and_reach(self.observations)[1]
        return self._peak(*self._zoom(reach, self._log_likelihood))

    @property
    def log_marginal_likelihood(self) -> float:
        return float(logsumexp(self._belief[1]) - self._log_total)

    @property
    def marginal_likelihood(self) -> float:
        """The probability of all the observations, before any was seen."""
        return float(np.exp(self.log_marginal_likelihood))

    def _log_likelihood(self, axis: Axis) -> Array:
        if self.observations.empty:
            return np.zeros(CELLS)
        rows, which = self.task.rows(self.observations, axis.theta)
        return np.bincount(which) @ np.maximum(rows, -1e200)

    def _log_prior(self, axis: Axis) -> Array:
        prior: Fixed = self.prior
        with np.errstate(divide="ignore"):
            return np.log(prior.checked_mass(axis))

    @cached_property
    def _range(self) -> tuple[float, float]:
        """Of θ: as stated, or as far as the prior and the observations reach."""
        if self.task.grid.window or np.isfinite(self.task.support).all():
            return self.task.grid.window or self.task.support
        if not isinstance(self.prior, Distribution):
            raise InputError(
                "A density function needs the range of θ. Give the task grid=(low, high)."
            )
        ends = list(self.prior.frozen.ppf([1e-10, 1 - 1e-10]))
        if not self.observations.empty:
            ends += self.task.window_and_reach(self.observations)[1]
        low, high = np.clip([min(ends), max(ends)], *self.task.support)
        return low, high

    @cached_property
    def _log_total(self) -> float:
        if isinstance(self.prior, Distribution) and not self.task.grid.window:
            return float(np.log(np.diff(self.prior.frozen.cdf(self.task.support))[0]))
        return float(logsumexp(self._log_prior(Axis(*self._range, CELLS))))

    @cached_property
    def _belief(self) -> tuple[Axis, Array]:
        return self._zoom(
            self._range, lambda axis: self._log_prior(axis) + self._log_likelihood(axis)
        )

    def _zoom(self, span: tuple[float, float], log_curve: Any) -> tuple[Axis, Array]:
        """A curve on a grid that is narrowed until the curve fills a tenth of it."""
        for _ in range(MOST_ZOOMS):
            axis = Axis(*span, CELLS)
            curve = log_curve(axis)
            if not curve.max() > -1e100:
                raise InputError(
                    "These observations are impossible for every θ that the prior allows."
                )
            held = np.flatnonzero(curve > curve.max() - REACH)
            if np.ptp(held) > CELLS / 10:
                break
            span = axis.edges[max(held[0] - 2, 0)], axis.edges[min(held[-1] + 3, CELLS)]
        return axis, curve

    @staticmethod
    def _peak(axis: Axis, log_curve: Array) -> float:
        return float(np.clip(peaks(scale_rows(log_curve[None]), axis)[0], axis.low, axis.high))
