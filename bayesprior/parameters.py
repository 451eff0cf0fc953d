"""Unknown quantities of a subject, each with its hyperprior."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pytensor.tensor as pt
from scipy.special import logit

from bayesprior.design import CONDITION, SUBJECT
from bayesprior.graphs import Array, Tensor, data

SPIKE, SLAB_CHANCE = 1 / 30, 0.5
SPIKE_AND_SLAB = f" with a chance of {SLAB_CHANCE}, and otherwise {1 / SPIKE:g} times narrower"


class Latents(Protocol):
    """Makes a model's random variables. Results may have a leading axis for subjects."""

    def log_scale(self, name: str, median: float, spread: float, floor: float = 0.0) -> Tensor:
        """The log of a hyperparameter, floor + LogNormal, with a last axis of length 1."""

    def spike_or_slab(self, name: str) -> Tensor:
        """The log of a hyperparameter that is near either SPIKE or 1. A name is made just once."""

    def normal(self, name: str, log_scale: Tensor, size: int | None = None) -> Tensor:
        """Normal coefficients about 0; one, if no size is given."""

    def made(self, name: str) -> Tensor:
        """What `normal` gave for this name, or 0 if it has not been asked."""

    def log_gamma(self, name: str, shape: float, size: int) -> Tensor:
        """Logs of independent Gamma(shape, 1) variables."""


class Unknown(ABC):
    """A quantity written as a function of unconstrained coefficients, so that it can be pooled.

    Subjects, conditions and time each add a normal effect to the population's coefficients.
    """

    name: str
    size: int | None = None  # the number of coefficients, where there is more than one
    unpooled = 0  # how many leading coefficients have no effects
    own_size: int | None = None  # where subjects differ only in so many of the next
    by: str | None = None  # a column with one value for each of its levels
    ranks: tuple[int, ...] | None = None  # of those values, where their order is known
    varies_over: tuple[str, ...] = (SUBJECT, CONDITION)
    spread_log_sd: float | None = None  # narrows the hyperprior on the spread of its effects
    neutral: float | None = None  # the value at which it does nothing, which simulations assume
    on_grid = False  # whether the value is a mass for each cell of the axis

    def typical(self) -> Tensor:
        """The coefficients about which the hyperprior is centred."""
        return pt.zeros(1)

    @abstractmethod
    def population(self, latents: Latents) -> Tensor:
        """The coefficients of the typical subject."""

    def effect_log_scale(self) -> Tensor:
        """The log SD of each coefficient of an effect whose spread is 1."""
        return pt.zeros(1)

    def as_own(self) -> Array:
        """Coefficients × a subject's own, with which the subject could do what each one does."""
        return np.eye(self.size or 1, self.own_size or self.size or 1, -self.unpooled)

    @abstractmethod
    def value(self, coefficients: Tensor) -> Tensor:
        """The quantity itself. Coefficients are on the last axis."""


@dataclass(frozen=True)
class Parameter(Unknown):
    """A number, `link(x)` with x normal. Make one with `real`, `positive` or `fraction`."""

    name: str
    centre: float
    spread: float
    link: Callable[[Tensor], Tensor]
    by: str | None = None
    varies_over: tuple[str, ...] = Unknown.varies_over
    spread_log_sd: float | None = None
    ranks: tuple[int, ...] | None = None
    neutral: float | None = None
    spike: str | None = None  # names a hyperparameter that may hold x close to its centre
    follows: tuple[str, float] | None = None  # another parameter, whose x adds so much to this x
    effect_unit: float | None = None  # of effects on x. By default its spread, up to 1

    @classmethod
    def real(cls, name: str, centre: float, spread: float) -> "Parameter":
        """Normal(centre, spread)."""
        return cls(name, 0.0, 1.0, lambda x: data(float(centre)) + data(float(spread)) * x)

    @classmethod
    def positive(
        cls, name: str, median: float, spread: float, floor: float = 0.0, by: str | None = None
    ) -> "Parameter":
        """floor + LogNormal(log median, spread)."""
        return cls(name, np.log(median), spread, lambda x: data(float(floor)) + pt.exp(x), by)

    @classmethod
    def fraction(cls, name: str, median: float, spread: float, most: float = 1.0) -> "Parameter":
        """Between 0 and `most`, with a normal logit."""
        return cls(name, logit(median / most), spread, lambda x: data(most) * pt.sigmoid(x))

    def typical(self) -> Tensor:
        return data(float(self.centre))

    def population(self, latents: Latents) -> Tensor:
        log_scale = pt.as_tensor([np.log(self.spread)])
        log_scale += latents.spike_or_slab(self.spike) if self.spike else 0
        x = self.typical() + latents.normal(self.name, log_scale)
        return x + data(self.follows[1]) * latents.made(self.follows[0]) if self.follows else x

    def effect_log_scale(self) -> Tensor:
        return pt.as_tensor([np.log(self.effect_unit or min(self.spread, 1.0))])

    def value(self, coefficients: Tensor) -> Tensor:
        return self.link(coefficients[..., 0])
