"""The axis of an angle. `Axis` says what each method is for."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from scipy.interpolate import BSpline, CubicSpline

from bayesprior.core.axis import Axis
from bayesprior.graphs import Array, Tensor, data
from bayesprior.parts import part


@part
class CircleAxis(Axis):
    """Cells of equal width round a circle, whose window is one period."""

    shape: str = "circle"
    has_ends = False

    def nearest_cell(self, index: Array) -> Array:
        return index % self.cells

    def holds(self, theta: Array) -> Array:
        return np.ones(np.shape(theta), dtype=bool)

    @property
    def period(self) -> float:
        return self.span

    @property
    def images(self) -> Array:
        return np.arange(-3, 4)[:, None] * self.span

    def turns(self, apart: Any) -> Any:
        return np.floor(apart + 0.5)

    def wrap(self, difference: Any, number: Any = float) -> Any:
        return difference - number(self.span) * self.turns(difference * number(1 / self.span))

    def onto(self, theta: Any, number: Any = float) -> Any:
        return number(self.middle) + self.wrap(theta - number(self.middle), number)

    def gathered(self, draws: Array, around: Array | None = None) -> Array:
        if around is None:
            around = self.projected(*(each.mean(axis=0) for each in self.embedded(draws)))
        return around + self.wrap(draws - around)

    def embedded(self, theta: Any, number: Any = float) -> tuple[Any, ...]:
        angle = theta * number(2 * np.pi / self.span)
        return np.cos(angle), np.sin(angle)

    def projected(self, *coordinates: Any, number: Any = float) -> Any:
        cosine, sine = coordinates
        angle = (np.arctan2 if number is float else pt.arctan2)(sine, cosine)
        return self.onto(angle * number(self.span / (2 * np.pi)), number)

    @property
    def mean_terms(self) -> Array:
        return np.stack(self.embedded(self.theta))

    def mean_from(self, first: Tensor, second: Tensor) -> Tensor:
        return self.projected(first, second, number=data)

    def variance(self, mass: Tensor) -> Tensor:
        cosine, sine = (mass @ data(each) for each in self.mean_terms)
        return -pt.log(cosine**2 + sine**2 + 1e-12) * data((self.span / (2 * np.pi)) ** 2)

    def moments(self, density: Array) -> dict[str, Array]:
        cosine, sine = self._expect(density, self.mean_terms)
        mean, length = self.projected(cosine, sine), np.clip(cosine**2 + sine**2, 1e-12, 1)
        return {
            "mean": self.gathered(mean.reshape(-1, *mean.shape[2:])).reshape(mean.shape),
            "sd": np.sqrt(-np.log(length)) * self.span / (2 * np.pi),
        }

    def transport(self, surplus: Array) -> Array:
        flow = super().transport(surplus)  # to which any steady flow round the circle can be added
        return flow - np.median(flow, axis=-1, keepdims=True)

    def fourier_basis(self, size: int) -> tuple[Array, Array]:
        frequency = 2 * np.pi * (1 + np.arange(size + size % 2) // 2)
        phase = np.pi / 2 * (np.arange(len(frequency)) % 2)
        return frequency, np.sqrt(2) * np.cos(np.outer(frequency, self.position) - phase[:, None])

    def spline_basis(self, size: int) -> Array:
        spline = BSpline.basis_element(np.arange(-2, 3) / size, extrapolate=False)
        offsets = self.position - np.arange(size)[:, None] / size
        return np.nan_to_num(spline(offsets - self.turns(offsets)))

    def interpolated(self, values: Array, position: Array) -> Array:
        closed = np.concatenate([values, values[..., :1]], axis=-1)
        knots = np.r_[self.position, self.position[0] + 1]
        return CubicSpline(knots, closed, axis=-1, bc_type="periodic")(position)

    def kernel_edges(self) -> Array:
        return np.linspace(0, 1, self.size + 1) + np.array([[-1], [0], [1]])
