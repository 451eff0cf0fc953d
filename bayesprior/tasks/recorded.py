"""Tasks in which the experimenter knows exactly what the subject observed."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayesprior.core.axis import Axis
from bayesprior.core.beliefs import (
    Beliefs,
    DenseBeliefs,
    QuickForm,
    RecordedBeliefs,
    log_mass,
    scale_rows,
)
from bayesprior.core.estimates import Estimates
from bayesprior.core.grid import Span, lay_out
from bayesprior.core.ridges import WeightRidge
from bayesprior.core.scope import Scope, Slot, distinct
from bayesprior.data.strays import refuse_strays
from bayesprior.data.trials import name_rows
from bayesprior.errors import InputError
from bayesprior.graphs import Array, Tensor, data
from bayesprior.tasks.base import Evidence, Task

# At the finest, half a cell is under the floor on σ, so no likelihood needs more.
GRID_SIZES = (100, 150, 200, 300, 500, 800)
CELLS_PER_SD = 2
LIKELIHOOD_POWER = "likelihood_power"


class RecordedTask(Task):
    may_read_history: ClassVar[bool] = False  # whether a trial's likelihood may use other rows

    @abstractmethod
    def rows(self, trials: pd.DataFrame, theta: Array) -> tuple[Array, Array]:
        """The distinct log-likelihoods over θ, and which of them each trial has."""

    @abstractmethod
    def window_and_reach(self, trials: pd.DataFrame) -> tuple[Span, Span]:
        """The range of θ to report on, and the wider one that beliefs can reach."""

    def quick_form(self, trials: pd.DataFrame, axis: Axis) -> QuickForm:
        """These trials' likelihoods in a form that is quicker to work with, if they have one."""
        return None

    def axis(self, trials: pd.DataFrame) -> Axis:
        trials = self.shown(trials)
        window, reach = self.window_and_reach(trials)
        for size in (self.grid.size,) if self.grid.size else GRID_SIZES:
            axis = lay_out(self.grid, window, size, reach, self.support)
            if _variances(self._checked_rows(trials, axis)[0]).min() >= CELLS_PER_SD**2:
                break
        return axis

    def beyond(self, trials: pd.DataFrame, axis: Axis) -> Array:
        rows, which = self._checked_rows(trials, axis)
        peak = rows.argmax(axis=1)[which]
        return ((peak < axis.window.start) | (peak >= axis.window.stop)) & ~self.is_blank(trials)

    def noise_levels(self, trials: pd.DataFrame) -> int:
        """Widths of the likelihoods, where they differ by a quarter or more."""
        axis = self.axis(trials)
        widths = np.sqrt(_variances(self._checked_rows(self.shown(trials), axis)[0]) + 1e-9)
        return len(np.unique(np.floor(np.log(widths / widths.min()) / np.log(1.25))))

    def ml_estimate(self, trials: pd.DataFrame, axis: Axis) -> Array:
        rows, which = self._checked_rows(trials, axis)
        return np.where(self.is_blank(trials), axis.middle, peaks(rows, axis)[which])

    def evidence(self, scope: Scope, prior: Slot | None) -> Evidence:
        if self.may_read_history:
            rows, stimulus = self._checked_rows(scope.trials, scope.axis)
            stimulus = stimulus[scope.rows]
        else:
            rows, stimulus = self._checked_rows(scope.current, scope.axis)
        trial, row_of_trial = distinct(stimulus, scope.cell())
        examples = scope.current.iloc[np.unique(stimulus, return_index=True)[1]]
        form = self.quick_form(examples, scope.axis)
        return _Recorded(self, scope, rows, form, stimulus[trial], prior, trial, row_of_trial)

    def _checked_rows(self, trials: pd.DataFrame, axis: Axis) -> tuple[Array, Array]:
        rows, which = self.rows(trials, axis.theta)
        impossible = np.flatnonzero(~np.isfinite(rows.max(axis=1))[which])
        if impossible.size:
            raise InputError(
                f"The observation in {name_rows(trials, impossible)} is impossible "
                "for every θ from "
                f"{axis.edges[0]:.4g} to {axis.edges[-1]:.4g}, or its log-likelihood is not a "
                "number. Correct or drop those rows, or widen the grid's window."
            )
        if self.blank:  # or the response would depend on the length of the padding
            rows[np.unique(which[self.is_blank(trials)])] = axis.nearness
        return scale_rows(rows), which


class ColumnTask(RecordedTask):
    """A recorded task whose stimulus is a few numbers, read from columns."""

    @abstractmethod
    def stimuli(self, trials: pd.DataFrame) -> Array:
        """The checked numbers that describe each trial: trials × columns."""

    @abstractmethod
    def log_likelihood_of(self, stimuli: Array, theta: Array) -> Array:
        """Log p(stimulus | θ): stimuli × θ."""

    @abstractmethod
    def extent(self, stimuli: Array, sds: float) -> Span:
        """The range of θ that lies within `sds` likelihood SDs of some stimulus."""

    def placing(self, stimuli: Array) -> list[tuple[str | float, Array]]:
        """The columns that set the window, each with values of which none should stand alone."""
        return []

    def rows(self, trials: pd.DataFrame, theta: Array) -> tuple[Array, Array]:
        stimuli = self.stimuli(trials)
        first, which = distinct(stimuli)
        return self.log_likelihood_of(stimuli[first], theta), which

    def window_and_reach(self, trials: pd.DataFrame) -> tuple[Span, Span]:
        stimuli = self.stimuli(trials)
        for name, places in () if self.grid.window else self.placing(stimuli):
            if isinstance(name, str):
                refuse_strays(trials, (name,), places)
        window = self.grid.window or self.extent(stimuli, 1.0)
        return window, self.extent(stimuli, 1.0 + self.grid.padding)


def _variances(log_likelihood: Array) -> Array:
    """Of each row under a flat prior, in squared cells."""
    mass, cell = softmax(log_likelihood, axis=1), np.arange(log_likelihood.shape[1])
    return np.maximum(mass @ cell**2 - (mass @ cell) ** 2, 0)


def peaks(log_likelihood: Array, axis: Axis) -> Array:
    """The top of a parabola through each row's best three cells. A flat row gets the middle."""
    best = log_likelihood.argmax(axis=1)
    cell = best.clip(1, axis.cells - 2)
    before, here, after = np.take_along_axis(log_likelihood, cell[:, None] + [-1, 0, 1], axis=1).T
    slope, curve = (after - before) / 2, 2 * here - before - after
    step = slope / np.maximum(curve, np.abs(slope) / 1.5 + 1e-300)
    position = (cell + step + 0.5 - axis.below) / axis.size
    return axis.theta_at(np.where(np.ptp(log_likelihood, axis=1) == 0, 0.5, position))


@dataclass(frozen=True)
class _Recorded(Evidence):
    task: RecordedTask
    scope: Scope
    log_likelihood: Array  # distinct stimuli × cells
    form: QuickForm
    stimulus: Array  # of each row
    prior: Slot | None
    trial: Array  # one trial of each row
    row_of_trial: Array

    @property
    def axis(self) -> Axis:
        return self.scope.axis

    def beliefs(self, power: Slot | None = None) -> Beliefs:
        assert self.prior is not None
        power = power or self.scope.nuisance(LIKELIHOOD_POWER)
        if power is None:
            return RecordedBeliefs(
                self.axis, self.log_likelihood, self.form, self.stimulus, self.prior, self.trial
            )
        self.scope.ridges.append(WeightRidge(power.unknown, self.prior.unknown))
        tempered = power.at(self.trial)[..., None] * data(self.log_likelihood[self.stimulus])
        log_prior = self.prior.mapped(log_mass).at(self.trial)
        return DenseBeliefs(self.axis, tempered, log_prior, self.trial)

    def ml_estimates(self) -> Estimates:
        scope, task = self.scope, self.task
        if task.may_read_history:
            return Estimates.single(data(peaks(self.log_likelihood, self.axis)[self.stimulus]))
        return Estimates.single(data(task.ml_estimate(scope.current.iloc[self.trial], self.axis)))

    def variance(self) -> Tensor:
        widths = self.axis.widths[self.log_likelihood.argmax(axis=1)]
        variances = (_variances(self.log_likelihood) + 1 / 12) * widths**2
        return data(variances[self.stimulus[self.row_of_trial]])

    def on_trials(self, estimates: Estimates) -> Estimates:
        return estimates.take(data(self.row_of_trial))
