"""The scale on which responses are recorded: its ends and steps, and where lapses fall on it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from bayesprior.core.axis import Axis
from bayesprior.data import trials as table
from bayesprior.data.strays import refuse_stray_angles
from bayesprior.errors import InputError
from bayesprior.graphs import Array, Tensor, data
from bayesprior.tasks.base import Categories

# Lapses overshoot each end by this fraction of the scale, as stray responses favour the ends.
OVERSHOOT = 0.05
FAR = 1e6  # in windows: the end of an interval that has none


@dataclass(frozen=True)
class ResponseScale:
    """A line, with or without ends. `stated` is whether responses cannot pass them.

    An end that is one of the `columns` has a value for each trial, which `within` puts in place.
    """

    axis: Axis
    low: Any = -np.inf
    high: Any = np.inf
    resolution: float | None = None
    stated: bool = False
    has_units: bool = True  # those of θ, in which a slip can be seen
    guesses: float = 0.0  # without two ends: the share of lapses that are uniform over the window
    columns: tuple[str | None, str | None] = (None, None)

    def ends_in(self, trials: pd.DataFrame) -> Array:
        """Trials × low and high."""
        low, high = (
            table.numbers(trials, column or end)
            for column, end in zip(self.columns, (self.low, self.high), strict=True)
        )
        for column in filter(None, self.columns):
            remedy = "A trial's bounds must run from low to high."
            table.refuse(trials, column, low >= high, "leaves no room for a response", remedy)
        return np.column_stack([low, high])

    def within(self, ends: Any) -> Self:
        """With those ends, as an array or a graph."""
        low, high = self.columns
        return replace(
            self, low=ends[..., 0] if low else self.low, high=ends[..., 1] if high else self.high
        )

    @property
    def has_ends(self) -> list[bool]:
        pairs = zip(self.columns, (self.low, self.high), strict=True)
        return [bool(column or np.isfinite(end)) for column, end in pairs]

    @property
    def is_discrete(self) -> bool:
        """Whether every response stands for an interval."""
        return bool(self.resolution)

    @property
    def is_censored(self) -> bool:
        return any(self.has_ends)

    @property
    def uniform_lapses(self) -> bool:
        return all(self.has_ends)

    @property
    def lapse_range(self) -> tuple[float, float]:
        """The centre and half-width of lapses, which are Cauchy where they cannot be uniform."""
        if self.uniform_lapses:
            return (self.low + self.high) / 2, (self.high - self.low) * (0.5 + OVERSHOOT)
        return self.axis.middle, self.axis.span / 2

    def read_cells(self, trials: pd.DataFrame, name: str) -> Array:
        """The responses, each checked on its own, with NaN where there is none."""
        response, axis = table.numbers(trials, name, missing_ok=True), self.axis
        if np.isnan(response).all():
            return response
        median = np.nanmedian(response)
        # Noise can carry a response a little past θ's own range, but not past a slider's end.
        slack = axis.span * (1e-6 if self.stated else 0.5)
        low, high = self.ends_in(trials).T
        outside = (response < low - slack) | (response > high + slack)
        least, most = np.nanmin(response), np.nanmax(response)
        remedy = "Correct or empty those cells, or give the true bounds of the response scale."
        if self.high <= 1 < median:
            remedy = (
                f"The responses run from {least:g} to {most:g}. Give the two that stand for 0 and "
                "1: for percentages, --rescale 0 100, or Selection(rescale=(0, 100))."
            )
        pairs = zip(self.columns, (self.low, self.high), strict=True)
        ends = " to ".join(repr(column) if column else f"{end:g}" for column, end in pairs)
        table.refuse(trials, name, outside, f"is outside {ends}", remedy)
        return response

    def read(self, trials: pd.DataFrame, name: str) -> Array:
        """The same, checked together for being in the stimuli's units."""
        response, axis = self.read_cells(trials, name), self.axis
        if np.isnan(response).all() or not self.has_units:
            return response
        median = np.nanmedian(response)
        far_below = 0 < median < axis.low / 20
        if far_below or abs(median - axis.middle) > 3 * axis.span:
            raise InputError(
                f"Column {name!r} has a median of {median:.4g}, but the stimuli put θ between "
                f"{axis.low:.4g} and {axis.high:.4g}. Give both in the same units."
            )
        return response

    def as_written(self, response: Array) -> Array:
        """The inverse of `read`."""
        return response

    def interval(self, response: Tensor) -> tuple[Tensor, Tensor]:
        """The unrounded, uncensored values that would have been recorded as `response`."""
        half, far = data((self.resolution or 0.0) / 2), data(FAR * self.axis.span)
        low, high = data(self.low), data(self.high)
        response, slack = pt.clip(response, low, high), half + data(1e-9 * self.axis.span)
        start = pt.switch(response <= low + slack, response - far, response - half)
        return start, pt.switch(response >= high - slack, response + far, response + half)

    def lapse_density(self, response: Tensor) -> Tensor:
        centre, width = map(data, self.lapse_range)
        if self.uniform_lapses:
            return pt.ones_like(response) / (2 * width)
        stray = 1 / (np.pi * width * (1 + ((response - centre) / width) ** 2))
        is_inside = (response >= data(self.axis.low)) & (response <= data(self.axis.high))
        return self._or_guess(stray, is_inside / data(self.axis.span))

    def lapse_mass(self, response: Tensor) -> Tensor:
        (centre, width), ends = map(data, self.lapse_range), self.interval(response)
        start, end = ((each - centre) / width for each in ends)
        if self.uniform_lapses:
            return (pt.clip(end, -1, 1) - pt.clip(start, -1, 1)) / 2
        low, high = (pt.clip(x, data(self.axis.low), data(self.axis.high)) for x in ends)
        stray = (pt.arctan(end) - pt.arctan(start)) / np.pi
        return self._or_guess(stray, (high - low) / data(self.axis.span))

    def _or_guess(self, stray: Tensor, guess: Tensor) -> Tensor:
        return stray + data(self.guesses) * (guess - stray)

    def draw_lapses(self, rng: np.random.Generator, shape: Any) -> Array:
        centre, width = self.lapse_range
        z = rng.uniform(-1, 1, shape) if self.uniform_lapses else rng.standard_cauchy(shape)
        drawn = centre + width * z
        if self.guesses and not self.uniform_lapses:
            guess = rng.uniform(self.axis.low, self.axis.high, shape)
            drawn = np.where(rng.random(shape) < self.guesses, guess, drawn)
        return self.record(drawn)

    def record(self, values: Array) -> Array:
        """Round and censor. Steps count from the lower bound, if there is one."""
        if self.resolution:
            origin = self.low if self.has_ends[0] else 0.0
            steps = np.round((values - origin) / self.resolution)
            values = np.round(origin + steps * self.resolution, 12)
        return np.clip(values, self.low, self.high)


CHANCES = ResponseScale(Axis(0, 1, 1), 0.0, 1.0, stated=True, has_units=False)


@dataclass(frozen=True)
class CircleScale(ResponseScale):
    def read_cells(self, trials: pd.DataFrame, name: str) -> Array:
        response = super().read_cells(trials, name)
        refuse_stray_angles(trials, name, response, self.axis.span)
        return response

    @property
    def uniform_lapses(self) -> bool:
        return True

    @property
    def lapse_range(self) -> tuple[float, float]:
        return self.axis.middle, self.axis.span / 2

    def lapse_mass(self, response: Tensor) -> Tensor:
        return self.lapse_density(response) * data(self.resolution or 0.0)

    def record(self, values: Array) -> Array:
        return self.axis.onto(super().record(values))


@dataclass(frozen=True, kw_only=True)
class CategoryScale(ResponseScale):
    """A response is the number of its category, and stands for the interval between boundaries."""

    categories: Categories

    @property
    def is_discrete(self) -> bool:
        return True

    def read_cells(self, trials: pd.DataFrame, name: str) -> Array:
        return table.categories(trials, name, self.categories.labels)

    def as_written(self, response: Array) -> Array:
        return np.array(self.categories.labels)[response.astype(int)]

    def interval(self, response: Tensor) -> tuple[Tensor, Tensor]:
        far = FAR * self.axis.span
        edges, number = data([-far, *self.categories.boundaries, far]), response.astype("int64")
        return edges[number], edges[number + 1]

    def lapse_mass(self, response: Tensor) -> Tensor:
        return pt.ones_like(response) / data(float(len(self.categories.labels)))

    def draw_lapses(self, rng: np.random.Generator, shape: Any) -> Array:
        return rng.integers(len(self.categories.labels), size=shape).astype(float)

    def record(self, values: Array) -> Array:
        return np.searchsorted(self.categories.boundaries, values).astype(float)
