"""Shapes of response noise. Each is symmetric and has an SD of 1, so that σ is always an SD."""

from abc import ABC, abstractmethod

import numpy as np
import pytensor.tensor as pt

from bayesprior.graphs import KINK_ROUNDING, Array, Tensor, data, evaluate, in_double_precision
from bayesprior.parts import Registry, part

_LOG_ROOT_2PI = np.log(2 * np.pi) / 2


class Family(Registry, ABC):
    @abstractmethod
    def log_density(self, z: Tensor) -> Tensor: ...

    @abstractmethod
    def log_cdf(self, z: Tensor) -> Tensor: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array: ...

    def cdf(self, z: Tensor) -> Tensor:
        return pt.exp(self.log_cdf(z))

    @in_double_precision
    def slope(self, z: Array) -> Array:
        """Of the log density, in NumPy."""
        at = data(z)
        return evaluate(pt.grad(self.log_density(at).sum(), at))[0]

    def describe(self) -> str:
        return type(self).__name__


@part
class Gaussian(Family):
    kind = "gaussian"

    def log_density(self, z: Tensor) -> Tensor:
        return -0.5 * z**2 - _LOG_ROOT_2PI

    def log_cdf(self, z: Tensor) -> Tensor:
        near, far = pt.maximum(z, -25), pt.minimum(z, -25)  # erfc underflows not far beyond
        tail = self.log_density(far) - pt.log(-far - 1 / far)
        return pt.switch(z > -25, pt.log(pt.erfc(-near / np.sqrt(2)) / 2 + 1e-300), tail)

    def cdf(self, z: Tensor) -> Tensor:
        return pt.erfc(z * -np.sqrt(0.5)) / 2

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return rng.normal(size=shape)


@part
class Laplace(Family):
    kind = "laplace"

    def log_density(self, z: Tensor) -> Tensor:
        return -pt.sqrt(2 * (z**2 + KINK_ROUNDING**2) + 1e-30) - np.log(2) / 2

    def log_cdf(self, z: Tensor) -> Tensor:
        log_tail = -np.sqrt(2) * pt.abs(z) - np.log(2)
        return pt.switch(z < 0, log_tail, pt.log1p(-pt.exp(log_tail)))

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return rng.laplace(scale=np.sqrt(0.5), size=shape)


@part
class Logistic(Family):
    kind = "logistic"
    _RATE = np.pi / np.sqrt(3)

    def log_density(self, z: Tensor) -> Tensor:
        return np.log(self._RATE) - self._RATE * z + 2 * self.log_cdf(z)

    def log_cdf(self, z: Tensor) -> Tensor:
        size = abs(self._RATE * z)  # softplus is evaluated in Python, one number at a time
        return (self._RATE * z - size) / 2 - pt.log1p(pt.exp(-size))

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return rng.logistic(scale=1 / self._RATE, size=shape)


@part
class Poisson(Gaussian):
    """For counts. `CountResponses` has their exact distribution; this is its shape when large."""

    kind = "poisson"
