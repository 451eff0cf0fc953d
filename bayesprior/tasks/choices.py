"""Tasks whose response is a choice. They have no motor noise."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pydantic import FiniteFloat

from bayesprior.core.axis import Axis
from bayesprior.core.beliefs import LEAST_MASS, Beliefs
from bayesprior.core.estimates import Estimates
from bayesprior.core.scope import Scope, Slot
from bayesprior.data import trials as table
from bayesprior.data.trials import Label
from bayesprior.errors import InputError
from bayesprior.graphs import Array, Tensor, data
from bayesprior.losses import Absolute, Loss
from bayesprior.parts import part
from bayesprior.tasks.base import Categories, Evidence
from bayesprior.tasks.magnitude import LineTask, Magnitude
from bayesprior.tasks.measurement import Measurements, Quadrature


@part
class Discrimination(LineTask):
    """The subject measures two stimuli, and says which of their estimates is larger.

    Parameters
    ----------
    test, reference : str
        The columns of the two stimuli.
    noise_by : (str, str), optional
        The columns of their levels of noise, such as contrasts.
    scaling : {"constant", "weber"}
        Sensory noise is constant in the stimulus, or in its log. With "weber", `sensory_sigma` is
        the Weber fraction.
    categories : (label, label)
        The response when the reference looked larger, then when the test did.
    noise_order : {"falling", "rising"} or sequence, optional
        How noise goes as a level's number grows (with contrast it falls), or the levels from the
        noisiest down. Choices barely show it, and the prior's slope takes its sign from it.
    precision : {"even", "free", "efficient"}
        Sensory precision along the axis: constant, inferred, or in proportion to the prior.
    grid : Grid, int or (float, float), optional
        The cells of θ: a `Grid`, their number or the window. By default, chosen from the stimuli.
    """

    kind = "discrimination"
    prose = "a noisy measurement of each of two stimuli"
    answer_prose = "compare the two by {}"
    quadrature = Quadrature(
        5, 1.1
    )  # a probability is smoother than a density, and pairs square the cost

    test: str = "test"
    reference: str = "reference"
    noise_by: tuple[str, str] | None = None
    scaling: Literal["constant", "weber"] = "constant"
    categories: tuple[Label, Label] = (0, 1)
    noise_order: Literal["falling", "rising"] | tuple[Label, ...] | None = None

    def __post_init__(self) -> None:
        if self.noise_order is not None and not self.noise_by:
            raise InputError("noise_order needs noise_by, the two columns that hold the levels.")

    @property
    def quantity(self) -> str:
        return self.test

    @property
    def has_mirror_image(self) -> bool:
        """In it the other stimulus is the noisier, and the prior slopes the other way."""
        return self.noise_order is None

    def describe(self) -> str:
        order = self.noise_order
        known = order if isinstance(order, str) else f"falling through {list(order or ())}"
        return (
            f"is {self.test!r} larger than {self.reference!r}? Each is {self._describe_scaling()}"
            + f"; over the levels, noise is {known}" * bool(order)
        )

    def noise_ranks(self, levels: Sequence[Label]) -> tuple[int, ...] | None:
        if self.noise_order is None:
            return None
        order: Sequence[Label] = self.noise_order
        if isinstance(order, str):
            numbers = (each for each in levels if not isinstance(each, str))
            order = sorted(numbers, reverse=order == "rising")
        for level in levels:
            if level not in order:
                raise InputError(
                    f"noise_order={self.noise_order!r} does not place the level {level!r}. "
                    f"Set it to a list of {list(levels)}, from the noisiest down."
                )
        return tuple(map(sorted(levels, key=order.index, reverse=True).index, levels))

    def noise_columns(self) -> tuple[str, ...]:
        return self.noise_by or ()

    def choices(self) -> Categories:
        return Categories(self.categories, (0.0,))

    def stimulus_columns(self) -> tuple[str, ...]:
        return self.test, self.reference

    def abscissa(self, trials: pd.DataFrame, axis: Axis) -> tuple[str, Array]:
        test, reference = self.stimuli(trials).reshape(2, -1)
        if self.scaling == "weber":
            return f"log({self.test} / {self.reference})", np.log(test / reference)
        return f"{self.test} − {self.reference}", test - reference

    def check_informative(self, trials: pd.DataFrame) -> None:
        levels = (
            table.labels(trials, *self.noise_by).to_numpy().reshape(2, -1)
            if self.noise_by
            else None
        )
        if self.precision != "efficient" and (levels is None or (levels[0] == levels[1]).all()):
            raise InputError(
                "Test and reference are equally noisy in every trial, so the prior shifts both "
                "estimates alike and no choice depends on it. Include pairs of unequal noise and "
                "name their columns in noise_by, or tie precision to the prior: "
                'precision="efficient".'
            )

    def evidence(self, scope: Scope, prior: Slot | None) -> Evidence:
        return _Pairs(self.measurements(scope, prior))

    def caveats(self, trials: pd.DataFrame) -> list[str]:
        return []

    def example_design(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        reference = rng.choice([1.0, 2.0, 4.0, 8.0], size)
        test = (reference * np.exp(0.15 * rng.integers(-4, 5, size))).round(3)
        listed = self.noise_order if isinstance(self.noise_order, tuple) else (0.8, 0.1)
        return pd.DataFrame(
            {self.test: test, self.reference: reference, **self._example_levels(size, rng, listed)}
        )


@dataclass(frozen=True)
class _Pairs(Evidence):
    """A trial's estimates are of the test less the reference."""

    both: Measurements

    def beliefs(self, power: Slot | None = None) -> Beliefs:
        return self.both.beliefs(power)

    def ml_estimates(self) -> Estimates:
        return self.both.ml_estimates()

    def variance(self) -> Tensor:
        return self.both.variance().reshape((2, -1)).sum(axis=0)

    def on_trials(self, estimates: Estimates) -> Estimates:
        axis, trials = self.both.axis, np.arange(len(self.both.stimulus) // 2)
        if axis.is_log:  # where estimates are nearer to straight, and their order the same
            estimates = replace(estimates, values=data(axis.middle) * np.log(estimates.values))
        each = self.both.on_trials(estimates)
        test, reference = each.take(data(trials)), each.take(data(trials + len(trials)))

        def paired(name: str, join: np.ufunc) -> Tensor:
            pairs = join(getattr(test, name)[:, :, None], getattr(reference, name)[:, None, :])
            return Estimates.as_members(pairs)

        return Estimates(
            paired("values", np.subtract),
            paired("weights", np.multiply),
            paired("variance", np.add),
        )


@part
class Classification(Magnitude):
    """The subject measures a stimulus, and names the category in which their estimate falls.

    Parameters
    ----------
    stimulus : str
        The column of what was shown.
    scaling : {"constant", "weber"}
        Sensory noise is constant in the stimulus, or in its log. With "weber", `sensory_sigma` is
        the Weber fraction.
    noise_by : str, optional
        A column, such as contrast, with a level of sensory noise for each of its values.
    boundaries : sequence of float
        The values of θ that part the categories, from low to high.
    categories : sequence of labels, optional
        The responses, from low to high. By default 0, 1, 2 and so on.
    added_noise : AddedNoise or str, optional
        Noise that the experimenter added, or the column of its SD.
    blank : None
        A choice has no motor noise, so it would never vary on trials that showed nothing.
    precision : {"even", "free", "efficient"}
        Sensory precision along the axis: constant, inferred, or in proportion to the prior.
    grid : Grid, int or (float, float), optional
        The cells of θ: a `Grid`, their number or the window. By default, chosen from the stimuli.
    """

    kind = "classification"
    prose = "a noisy measurement of the stimulus"
    answer_prose = "choose the category that held {}"

    boundaries: tuple[FiniteFloat, ...] = field(kw_only=True)
    categories: tuple[Label, ...] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not self.boundaries or any(a >= b for a, b in pairwise(self.boundaries)):
            raise InputError("Give one or more boundaries, from low to high.")
        if self.blank:
            raise InputError("A choice would never vary on blank trials. Drop them.")
        self.choices()

    def describe(self) -> str:
        return f"{super().describe()}, and classified by the boundaries {self.boundaries}"

    def choices(self) -> Categories:
        return Categories(
            self.categories or tuple(range(len(self.boundaries) + 1)), self.boundaries
        )

    def read_out(self, scope: Scope, prior: Slot, loss: Loss) -> Estimates:
        if loss != Absolute() or len(self.boundaries) > 1:
            return super().read_out(scope, prior, loss)
        # The log-odds of the two categories change sign just where the median crosses the
        # boundary, and unlike the median they never jump from one hump to another.
        axis, evidence, (boundary,) = scope.axis, self.measurements(scope, prior), self.boundaries
        # A bias is added later, so the median has to cross the boundary less that.
        bias, units = scope.nuisance("bias"), len(evidence.unit_trial)
        crossing = data(np.full(units, boundary)) - (bias.at(evidence.unit_trial) if bias else 0)
        below = pt.clip((crossing[:, None] - data(axis.edges[:-1])) / data(axis.widths), 0, 1)
        lower, upper = evidence.beliefs().sums([below[:, None], 1 - below[:, None]])
        log_odds = pt.log(upper + LEAST_MASS) - pt.log(lower + LEAST_MASS)
        scaled = crossing[:, None] + data(axis.span / 10) * log_odds
        return evidence.on_trials(Estimates.single(scaled.ravel()))

    def axis(self, trials: pd.DataFrame) -> Axis:
        axis = super().axis(trials)
        if self.boundaries[0] < axis.low or self.boundaries[-1] > axis.high:
            raise InputError(
                f"The boundaries {self.boundaries} lie outside the stimuli's range. "
                "Check their units."
            )
        return axis

    def caveats(self, trials: pd.DataFrame) -> list[str]:
        return [
            "Categories show the prior's slope near their boundaries, and little of it elsewhere."
        ]
