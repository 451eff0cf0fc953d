"""Spike counts from neurons that together encode a distribution over θ."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pydantic import Field, PositiveFloat

from bayesprior.core.axis import Axis
from bayesprior.core.design import Factor
from bayesprior.core.estimates import Estimates
from bayesprior.core.grid import lay_out
from bayesprior.core.scope import Scope, Slot
from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.graphs import Array, Tensor, data, evaluate
from bayesprior.losses import Loss
from bayesprior.parts import Parsed, part
from bayesprior.tasks.base import Evidence, Task
from bayesprior.tasks.tuning import Tuning

GRID_SIZE = 100


@part
class Spikes(Task):
    """Each row is one neuron's count, whose mean is duration · link(Σ prior · tuning).

    Parameters
    ----------
    tuning : Tuning or DataFrame
        A DataFrame has a row for each neuron and a column for each θ.
    neuron : str
        The column of each row's neuron.
    duration : str or float
        A column or a number, in the time unit of the rates.
    link : {"rectifier", "exponential", "power"}
        From the drive to the rate.
    exponent : float
        To which the link "power" raises the rectified drive.
    grid : Grid, int or (float, float), optional
        The cells of θ: a `Grid`, their number or the window. By default, chosen from the stimuli.
    """

    kind = "spikes"
    usual_noise = "poisson"
    has_beliefs = False

    tuning: Annotated[Tuning, Parsed()]
    neuron: str = "neuron"
    duration: str | PositiveFloat = 1.0
    link: Literal["rectifier", "exponential", "power"] = "rectifier"
    exponent: Annotated[float, Field(ge=1)] = 2.0

    def __post_init__(self) -> None:
        if self.link == "exponential" and np.max(self.tuning.rates) > 15:
            raise InputError(
                "With the exponential link, tuning curves are logs of rates, not rates."
            )

    def describe(self) -> str:
        link = f"power {self.exponent:g}" if self.link == "power" else self.link
        return (
            f"each {self.neuron!r}, of {len(self.tuning.neurons)}, fires for {self.duration!r} at "
            f"the {link} of its tuning curve's mean under the prior"
        )

    def axis(self, trials: pd.DataFrame) -> Axis:
        self.neurons(trials)
        table.positive(trials, self.duration)
        known = [theta for theta in self.tuning.theta if theta > 0 or not self.grid.log]
        window = self.grid.window or (known[0], known[-1])
        return lay_out(self.grid, window, self.grid.size or GRID_SIZE, window, self.support)

    def response_axis(self, axis: Axis) -> Axis:
        most = float(evaluate(self._rate(data(float(np.max(self.tuning.rates)))))[0])
        return Axis(0, max(most * (1 if isinstance(self.duration, str) else self.duration), 1), 1)

    def curves(self, axis: Axis) -> Array:
        return self.tuning.on(axis)

    def neurons(self, trials: pd.DataFrame) -> Array:
        """Each row's place among the tuning curves."""
        return Factor("neuron", self.neuron, self.tuning.neurons).codes(
            trials, "has no tuning curve"
        )

    def expected_count(self, drive: Tensor, trials: pd.DataFrame) -> Tensor:
        return self._rate(drive) * data(table.positive(trials, self.duration))

    def read_out(self, scope: Scope, prior: Slot, loss: Loss) -> Estimates:
        mass = prior.values / prior.values.sum(axis=-1, keepdims=True)
        drives, neuron = mass @ data(self.curves(scope.axis).T), self.neurons(scope.current)
        drive = drives.ravel()[data(prior.index * len(self.tuning.neurons) + neuron)]
        return Estimates.single(self.expected_count(drive, scope.current))

    def evidence(self, scope: Scope, prior: Slot | None) -> Evidence:
        raise InputError("Spikes encode a distribution, and are no evidence to form a belief from.")

    def ml_estimate(self, trials: pd.DataFrame, axis: Axis) -> Array:
        return axis.theta[self.curves(axis).argmax(axis=1)][self.neurons(trials)]

    def example_design(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        design = pd.DataFrame({self.neuron: np.resize(self.tuning.neurons, size)})
        return design.assign(**{self.duration: 1.0}) if isinstance(self.duration, str) else design

    def caveats(self, trials: pd.DataFrame) -> list[str]:
        return ["The tuning curves are taken as exact, and show no detail finer than their own."]

    def _rate(self, drive: Tensor) -> Tensor:
        if self.link == "exponential":
            return pt.exp(drive)
        # The floor is not flat, or silent neurons would look alike to compression and to NUTS.
        rectified = pt.maximum(drive, 0) + 1e-9 / (1 + pt.maximum(-drive, 0))
        return (
            rectified
            if self.link == "rectifier"
            else pt.exp(data(self.exponent) * pt.log(rectified))
        )
