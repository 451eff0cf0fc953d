"""Tasks in which the experimenter knows the stimulus, but not the subject's measurement of it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import field, replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from bayesprior.core.axis import Axis
from bayesprior.core.parameters import Parameter
from bayesprior.core.ridges import NoiseRidge
from bayesprior.core.scope import Scope, Slot, distinct
from bayesprior.graphs import Array, data
from bayesprior.parts import part
from bayesprior.priors import GP
from bayesprior.tasks.base import Evidence, Label, Task
from bayesprior.tasks.measurement import Encoding, Measurements, Quadrature

SENSORY_LOG_SD = 0.8
FLOOR_IN_CELLS = 0.6  # below this, estimates would step from cell to cell
FREE_PRECISION = GP(amplitude=0.5, size=12, amplitude_log_sd=0.5)


@part
class HiddenTask(Task):
    """A task whose likelihood has an inferred width, and whose measurement is summed out."""

    precision: Literal["even", "free", "efficient"] = field(default="even", kw_only=True)

    quadrature: ClassVar[Quadrature] = Quadrature(
        16, 0.5
    )  # a multiple of 8 fills the vector registers
    measurement_kind: ClassVar[type[Measurements]] = Measurements

    @abstractmethod
    def stimuli(self, trials: pd.DataFrame) -> Array:
        """The checked value of each trial's stimulus, then of any second ones."""

    @abstractmethod
    def sensory_sigma(self, axis: Axis) -> tuple[float, float]:
        """The median of its hyperprior, and the length of the window in its units."""

    def even_scale(self, axis: Axis) -> Axis:
        """The window, on the scale along which sensory noise is constant."""
        return axis

    def even_precision(self, axis: Axis) -> Array:
        """How much of that scale each cell takes up."""
        return np.diff(self.even_scale(axis).position_of(axis.edges))

    def regression_position(self, stimulus: Array, axis: Axis) -> Array | None:
        """Each stimulus's position on that scale, if responses can be regressed on it."""
        return self.even_scale(axis).position_of(stimulus)

    def noise_ranks(self, levels: Sequence[Label]) -> tuple[int, ...] | None:
        """Of each level, from 0 for the least noisy, if they are known."""
        return None

    def ml_estimate(self, trials: pd.DataFrame, axis: Axis) -> Array:
        return axis.onto(self.stimuli(trials)[: len(trials)])

    def sensory_floor(self, axis: Axis) -> float:
        return FLOOR_IN_CELLS * self.sensory_sigma(axis)[1] / axis.size

    def evidence(self, scope: Scope, prior: Slot | None) -> Evidence:
        return self.measurements(scope, prior)

    def measurements(self, scope: Scope, prior: Slot | None) -> Measurements:
        axis, stimulus, columns = scope.axis, self.stimuli(scope.current), self.noise_columns()
        (median, length), floor = self.sensory_sigma(axis), self.sensory_floor(axis)
        by = columns[0] if columns else None
        noise = Parameter.positive("sensory_sigma", median, SENSORY_LOG_SD, floor, by)
        for factor in scope.design.varying((), by):
            noise = replace(noise, ranks=self.noise_ranks(factor.levels))
        sigma = scope.slot(noise)
        # With efficient coding the prior sets the thresholds too, which hold its scale.
        follower = prior.unknown if prior and self.precision != "efficient" else None
        position = self.regression_position(stimulus, axis)
        scope.ridges.append(NoiseRidge(noise, follower, length, position))
        first, unit = distinct(
            *(np.resize(each, len(stimulus)) for each in (scope.cell(), sigma.index))
        )
        sd = sigma.at(first) * data(np.full(len(first), 1 / length))

        precision = (
            prior.at(first)
            if prior and self.precision == "efficient"
            else data(self.even_precision(axis))
        )
        if self.precision == "free":
            curve = FREE_PRECISION.curve("precision", axis, self.even_precision(axis))
            precision = scope.slot(curve).at(first)
        encoding = Encoding.of(axis, precision)
        return self.measurement_kind(
            axis, prior, encoding, sd, self.even_scale(axis), self.quadrature, first, unit, stimulus
        )

    def beyond(self, trials: pd.DataFrame, axis: Axis) -> Array:
        stimuli = self.stimuli(trials).reshape(-1, len(trials))
        return ~axis.holds(stimuli).all(axis=0)

    def caveats(self, trials: pd.DataFrame) -> list[str]:
        if self.noise_levels(trials) > 1:
            return []
        return [
            "With one level of sensory noise, the prior's width trades off against the split "
            "between sensory and motor noise. A second level (noise_by=) separates them."
        ]

    def _describe_noise(self, kind: str) -> str:
        levels = f" for each level of {self.noise_columns()[0]!r}" if self.noise_columns() else ""
        precision = {
            "even": "",
            "free": "; precision varies along the axis as a Gaussian process",
            "efficient": "; precision follows the prior (efficient coding)",
        }
        return f"measured with {kind}, inferred{levels}{precision[self.precision]}"

    def _example_levels(
        self, size: int, rng: np.random.Generator, levels: Sequence[Label] = ("high", "low")
    ) -> dict[str, Array]:
        return {name: rng.choice(np.array(levels), size) for name in self.noise_columns()}
