"""Estimating a magnitude: a duration, a length, a number."""

from abc import abstractmethod
from dataclasses import field, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import pandas as pd

from bayesprior.core.axis import Axis, LogAxis
from bayesprior.core.grid import lay_out
from bayesprior.data import trials as table
from bayesprior.data.strays import refuse_strays
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.parts import Parsed, part
from bayesprior.tasks.added_noise import AddedNoise
from bayesprior.tasks.hidden import SENSORY_LOG_SD, HiddenTask

GRID_SIZE = 64
WIDEST_LOG_CELL = 0.06
# Each as a fraction of the stimuli's range, and at most so much in log units.
WINDOW_MARGIN = (0.25, 0.4)
NOMINAL_SD = (1 / 6, 0.3)  # the unit of the grid's padding, as the true SD is not known beforehand
TYPICAL_SD, TYPICAL_WEBER_FRACTION = 0.1, 0.13


class LineTask(HiddenTask):
    """A hidden task on a line, whose sensory noise is constant in the stimulus or in its log."""

    if TYPE_CHECKING:  # each task declares it, which sets its place among the arguments
        scaling: Literal["constant", "weber"]

    @property
    def _is_log(self) -> bool:
        return self.scaling == "weber" if self.grid.log is None else self.grid.log

    @abstractmethod
    def stimulus_columns(self) -> tuple[str, ...]: ...

    def stimuli(self, trials: pd.DataFrame) -> Array:
        readers = (partial(self._read, name) for name in self.stimulus_columns())
        return np.concatenate([table.only(trials, ~self.is_blank(trials), x) for x in readers])

    def _read(self, name: str, trials: pd.DataFrame) -> Array:
        if self.scaling == "constant" and not self._is_log:
            return table.numbers(trials, name)
        why = (
            "A log or Weber axis has no place for them. Drop those rows, declare a code with "
            "--missing or Selection(missing=[...]), or use a constant scaling."
        )
        return table.positive(trials, name, why)

    def axis(self, trials: pd.DataFrame) -> Axis:
        trials, log = self.shown(trials), self._is_log
        stimuli = self.stimuli(trials)
        to, back = (np.log, np.exp) if log else (np.asarray, np.asarray)
        if not self.grid.window:
            refuse_strays(trials, self.stimulus_columns(), to(stimuli))
        ends = np.array(self.grid.window or (stimuli.min(), stimuli.max()))
        if ends[0] == ends[1]:
            raise InputError(f"Every stimulus is {ends[0]:g}. A prior shows only across several.")
        if ends[0] <= 0 and (log or self.scaling == "weber"):
            raise InputError("A log or Weber axis needs a window above 0.")
        spread = float(np.ptp(to(ends)))
        margin, sd = (
            min(share * spread, most if log else np.inf)
            for share, most in (WINDOW_MARGIN, NOMINAL_SD)
        )
        if self.added_noise and log == (self.scaling == "weber"):  # so it is in the axis's units
            sd = max(sd, self.added_sds(trials).max() / 2 * (self.added_noise.scale == 1))
        window = to(ends) + np.array([-1, 1]) * (0 if self.grid.window else margin)
        reach = window + np.array([-1, 1]) * self.grid.padding * sd
        size = self.grid.size or max(GRID_SIZE, int(np.ptp(window) / WIDEST_LOG_CELL) * log)
        support = (
            (stimuli.min() / 4, np.inf) if self.scaling == "weber" and not log else self.support
        )
        axis = lay_out(
            replace(self.grid, log=log),
            self.grid.window or tuple(back(window)),
            size,
            tuple(back(reach)),
            support,
        )
        outside = np.flatnonzero(self.beyond(trials, axis))
        if outside.size:
            raise InputError(
                f"The stimulus in {table.name_rows(trials, outside)} is outside the grid's "
                "window. Widen it."
            )
        return axis

    def sensory_sigma(self, axis: Axis) -> tuple[float, float]:
        if self.scaling == "weber":
            return TYPICAL_WEBER_FRACTION, float(np.log(axis.high / axis.low))
        return TYPICAL_SD * axis.span, axis.span

    def even_scale(self, axis: Axis) -> Axis:
        return (LogAxis if self.scaling == "weber" else Axis)(axis.low, axis.high, axis.size)

    def _describe_scaling(self) -> str:
        return self._describe_noise(
            f"a Weber fraction ~ LogNormal(log {TYPICAL_WEBER_FRACTION}, {SENSORY_LOG_SD})"
            if self.scaling == "weber"
            else f"Gaussian noise of SD ~ LogNormal(log {TYPICAL_SD}, {SENSORY_LOG_SD}) windows"
        )


@part
class Magnitude(LineTask):
    """The subject measures a stimulus with noise, and estimates it.

    Parameters
    ----------
    stimulus : str
        The column of what was shown.
    scaling : {"constant", "weber"}
        Sensory noise is constant in the stimulus, or in its log. With "weber", `sensory_sigma` is
        the Weber fraction.
    noise_by : str, optional
        A column, such as contrast, with a level of sensory noise for each of its values.
    added_noise : AddedNoise or str, optional
        Noise that the experimenter added, or the column of its SD.
    blank : str or (str, label), optional
        Which trials showed nothing: a column of true and false, or a column and one of its labels.
    precision : {"even", "free", "efficient"}
        Sensory precision along the axis: constant, inferred, or in proportion to the prior.
    grid : Grid, int or (float, float), optional
        The cells of θ: a `Grid`, their number or the window. By default, chosen from the stimuli.
    """

    kind = "magnitude"
    prose = "a noisy measurement of the stimulus"

    stimulus: str = "stimulus"
    scaling: Literal["constant", "weber"] = "constant"
    noise_by: str | None = None
    added_noise: Annotated[AddedNoise | None, Parsed(AddedNoise)] = field(
        default=None, kw_only=True
    )
    blank: table.Mark | None = field(default=None, kw_only=True)

    @property
    def quantity(self) -> str:
        return self.stimulus

    def describe(self) -> str:
        return f"{self.stimulus!r} is {self._describe_scaling()}"

    def noise_columns(self) -> tuple[str, ...]:
        return (self.noise_by,) if self.noise_by else ()

    def stimulus_columns(self) -> tuple[str, ...]:
        return (self.stimulus,)

    def example_design(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        stimulus = rng.choice(np.linspace(500, 1200, 8), size)
        typical = TYPICAL_WEBER_FRACTION if self.scaling == "weber" else TYPICAL_SD * 1000
        return self._example_design({self.stimulus: stimulus}, typical, rng)
