"""Tasks in which the experimenter knows the stimulus, but not the subject's measurement of it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
import pandas as pd

from bayesprior.core.axis import Axis
from bayesprior.core.parameters import Parameter
from bayesprior.core.ridges import NoiseRidge
from bayesprior.core.scope import Scope, Slot, distinct
from bayesprior.data.trials import Label
from bayesprior.errors import InputError
from bayesprior.graphs import Array, data
from bayesprior.parts import part
from bayesprior.priors import GP
from bayesprior.tasks.added_noise import AddedNoise
from bayesprior.tasks.base import Evidence, Task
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

    if TYPE_CHECKING:  # a task with one stimulus a trial makes this a setting
        added_noise: AddedNoise | None = field(init=False)
    else:
        added_noise = None

    @abstractmethod
    def stimuli(self, trials: pd.DataFrame) -> Array:
        """The checked value of each trial's stimulus, then of any second ones. NaN if blank."""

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
        return axis.onto(np.nan_to_num(self.stimuli(trials)[: len(trials)], nan=axis.middle))

    def added_sds(self, trials: pd.DataFrame) -> Array:
        """Of the noise that the experimenter added to each trial, before any scale."""
        if not self.added_noise:
            return np.zeros(len(trials))
        sds = self.added_noise.read(trials, ~self.is_blank(trials))
        if sds.any() and self.precision != "even":
            raise InputError(
                "Added noise is even along the stimulus, so it cannot be summed with a sensory "
                f'noise whose precision is {self.precision!r}. Use precision="even", or noise_by.'
            )
        return sds

    def noise_levels(self, trials: pd.DataFrame) -> int:
        return super().noise_levels(trials) * len(np.unique(self.added_sds(self.shown(trials))))

    def columns(self) -> list[str]:
        return [*super().columns(), *([self.added_noise.sd] if self.added_noise else [])]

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
        sigma, is_blank, added = (
            scope.shared(noise),
            np.isnan(stimulus),
            self.added_sds(scope.current),
        )
        stimulus, has_added = (
            np.nan_to_num(stimulus, nan=axis.middle),
            self.added_sds(scope.trials).any(),
        )
        if not (self.blank or scope.asked):  # either of which shows the response noise by itself
            # With efficient coding or added noise, something else holds the prior's scale.
            follows = prior and self.precision != "efficient" and not has_added
            follower = prior.unknown if prior and follows else None
            position = self.regression_position(stimulus, axis)
            scope.ridges.append(NoiseRidge(noise, follower, length, position))
        keys = scope.cell(), sigma.index, is_blank, added
        first, unit = distinct(*(np.resize(each, len(stimulus)) for each in keys))
        sd, weight = sigma.at(first), None
        if self.added_noise and (has_added or self.added_noise.scale == "infer"):
            sd, weight = self.added_noise.beside(sd, added[first], scope, first)
        sd = sd * data(np.full(len(first), 1 / length))

        precision = (
            prior.at(first)
            if prior and self.precision == "efficient"
            else data(self.even_precision(axis))
        )
        if self.precision == "free":
            curve = FREE_PRECISION.curve("precision", axis, self.even_precision(axis))
            precision = scope.shared(curve).at(first)
        encoding = Encoding.of(axis, precision)
        units = first, unit, stimulus, weight, is_blank[first] if self.blank else None
        scale = self.even_scale(axis)
        return self.measurement_kind(axis, prior, encoding, sd, scale, self.quadrature, *units)

    def beyond(self, trials: pd.DataFrame, axis: Axis) -> Array:
        stimuli = self.stimuli(trials).reshape(-1, len(trials))
        return ~axis.holds(stimuli).all(axis=0) & ~self.is_blank(trials)

    def caveats(self, trials: pd.DataFrame) -> list[str]:
        if self.noise_levels(trials) > 1 or self.is_blank(trials).any():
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
        more = (self.added_noise.describe() if self.added_noise else "") + self._describe_blanks()
        return f"measured with {kind}, inferred{levels}{precision[self.precision]}{more}"

    def _example_design(
        self, stimuli: dict[str, Array], typical_sd: float, rng: np.random.Generator
    ) -> pd.DataFrame:
        """These stimuli, with whatever other columns the task reads."""
        design = pd.DataFrame(stimuli)
        design = design.assign(**self._example_levels(len(design), rng))
        if self.added_noise and self.precision == "even":
            design[self.added_noise.sd] = rng.choice([0, round(2 * typical_sd, 3)], len(design))
        return self._example_blanks(design, rng)

    def _example_levels(
        self, size: int, rng: np.random.Generator, levels: Sequence[Label] = ("high", "low")
    ) -> dict[str, Array]:
        return {name: rng.choice(np.array(levels), size) for name in self.noise_columns()}
