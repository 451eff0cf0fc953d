"""The scale on which responses are recorded: its ends, its steps, and where lapses fall on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt

from bayesprior.graphs import Array, Tensor, data
from bayesprior.grid import Axis

# Lapses overshoot each end by this fraction of the scale, as stray responses favour the ends.
OVERSHOOT = 0.05


@dataclass(frozen=True)
class ResponseScale:
    low: float
    high: float
    resolution: float | None
    axis: Axis

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).all())

    @property
    def is_continuous(self) -> bool:
        """Whether every response is an exact value, and none stands for an interval."""
        return not self.resolution and bool(np.isinf([self.low, self.high]).all())

    @property
    def lapse_range(self) -> tuple[float, float]:
        """The centre and half-width of lapses: uniform if bounded, Cauchy if not."""
        if self.bounded:
            return (self.low + self.high) / 2, (self.high - self.low) * (0.5 + OVERSHOOT)
        return self.axis.middle, self.axis.span / 2

    def interval(self, response: Tensor) -> tuple[Tensor, Tensor]:
        """The unrounded, uncensored values that would have been recorded as `response`."""
        half, far = data((self.resolution or 0.0) / 2), data(1e6 * self.axis.span)
        low, high = data(self.low), data(self.high)
        response, slack = pt.clip(response, low, high), half + data(1e-9 * self.axis.span)
        start = pt.switch(response <= low + slack, response - far, response - half)
        return start, pt.switch(response >= high - slack, response + far, response + half)

    def lapse_density(self, response: Tensor) -> Tensor:
        centre, width = map(data, self.lapse_range)
        if self.bounded:
            return pt.ones_like(response) / (2 * width)
        return 1 / (np.pi * width * (1 + ((response - centre) / width) ** 2))

    def lapse_cdf(self, response: Tensor) -> Tensor:
        centre, width = map(data, self.lapse_range)
        z = (response - centre) / width
        return 0.5 + (pt.clip(z, -1, 1) / 2 if self.bounded else pt.arctan(z) / np.pi)

    def draw_lapses(self, rng: np.random.Generator, shape: Any) -> Array:
        centre, width = self.lapse_range
        z = rng.uniform(-1, 1, shape) if self.bounded else rng.standard_cauchy(shape)
        return centre + width * z

    def record(self, values: Array) -> Array:
        """Round and censor. Steps count from the lower bound, if there is one."""
        if self.resolution:
            origin = self.low if np.isfinite(self.low) else 0.0
            steps = np.round((values - origin) / self.resolution)
            values = np.round(origin + steps * self.resolution, 12)
        return np.clip(values, self.low, self.high)
