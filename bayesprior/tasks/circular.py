"""Estimating an angle: a direction, an orientation, a hue."""

from dataclasses import field
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from bayesprior.core.axis import Axis
from bayesprior.core.circle import CircleAxis
from bayesprior.data import trials as table
from bayesprior.data.strays import refuse_stray_angles
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.parts import Parsed, part
from bayesprior.tasks.added_noise import AddedNoise
from bayesprior.tasks.circular_measurement import CircularMeasurements
from bayesprior.tasks.hidden import SENSORY_LOG_SD, HiddenTask
from bayesprior.tasks.measurement import Quadrature

GRID_SIZE = 72
TYPICAL_SD = 0.04


@part
class Circular(HiddenTask):
    """The subject measures an angle with von Mises noise, and estimates it.

    `sensory_sigma` is 1/√κ, in the data's units.

    Parameters
    ----------
    stimulus : str
        The column of what was shown.
    period : float
        In the data's units: 360 for direction, 180 for orientation, 2π or π in radians.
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

    kind = "circular"
    prose = "a measurement of the angle, with von Mises noise"
    usual_family = "von_mises"
    quadrature = Quadrature(16, 0.6)
    measurement_kind = CircularMeasurements

    stimulus: str = "stimulus"
    period: PositiveFloat = 360.0
    noise_by: str | None = None
    added_noise: Annotated[AddedNoise | None, Parsed(AddedNoise)] = field(
        default=None, kw_only=True
    )
    blank: table.Mark | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        window = self.grid.window
        if self.grid.log or (window and not np.isclose(window[1] - window[0], self.period)):
            raise InputError(
                f"A circular grid is even, and its window spans one period, {self.period:g}."
            )

    @property
    def quantity(self) -> str:
        return self.stimulus

    def describe(self) -> str:
        noise = f"von Mises noise of SD ~ LogNormal(log {TYPICAL_SD}, {SENSORY_LOG_SD}) periods"
        return (
            f"{self.stimulus!r}, an angle of period {self.period:g}, is "
            f"{self._describe_noise(noise)}"
        )

    def noise_columns(self) -> tuple[str, ...]:
        return (self.noise_by,) if self.noise_by else ()

    def stimuli(self, trials: pd.DataFrame) -> Array:
        return table.only(trials, ~self.is_blank(trials), lambda x: table.numbers(x, self.stimulus))

    def axis(self, trials: pd.DataFrame) -> Axis:
        trials, period = self.shown(trials), self.period
        stimuli = self.stimuli(trials)
        refuse_stray_angles(trials, self.stimulus, stimuli, period)
        in_radians = period >= 90 and np.ptp(stimuli) > 1 and np.abs(stimuli).max() <= 2 * np.pi
        in_degrees = period <= 7 and np.ptp(stimuli) > 10 * period
        if (in_radians and (stimuli * 2 % 1).any()) or in_degrees:
            raise InputError(
                f"Column {self.stimulus!r} runs from {stimuli.min():.4g} to "
                f"{stimuli.max():.4g}, but the period is {period:g}. Give both in degrees, or "
                "both in radians."
            )
        low = self.grid.window[0] if self.grid.window else 0.0
        return CircleAxis(low, low + period, self.grid.size or GRID_SIZE)

    def even_precision(self, axis: Axis) -> Array:
        return axis.widths

    def regression_position(self, stimulus: Array, axis: Axis) -> None:
        return None

    def sensory_sigma(self, axis: Axis) -> tuple[float, float]:
        return TYPICAL_SD * axis.span, axis.span

    def example_design(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        stimulus = rng.integers(0, 24, size) * self.period / 24
        return self._example_design({self.stimulus: stimulus}, TYPICAL_SD * self.period, rng)
