"""Unknown quantities of a subject, each with its hyperprior."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np
import pytensor.tensor as pt
from scipy.special import logit

from bayesprior.core.design import CONDITION, SUBJECT, Design, Factor
from bayesprior.graphs import Array, Tensor, data

MIMIC_SPREAD_LOG_SD = 0.2
SPIKE, SLAB_CHANCE = 1 / 30, 0.7
SPIKE_AND_SLAB = f" with a chance of {SLAB_CHANCE}, and otherwise {1 / SPIKE:g} times narrower"

type Role = Literal["response_noise", "mimics_prior"]


class Latents(Protocol):
    """Makes a model's random variables. Results may have a leading axis for subjects."""

    def log_scale(
        self,
        name: str,
        median: float,
        log_sd: float,
        floor: float = 0.0,
        is_amplitude: bool = False,
    ) -> Tensor:
        """The log of a hyperparameter, floor + LogNormal, with a last axis of length 1.

        An amplitude is one that multiplies the SDs of coefficients. Saying so speeds up sampling.
        """

    def spike_or_slab(self, name: str) -> Tensor:
        """The log of a hyperparameter that is near either SPIKE or 1. A name is made just once."""

    def normal(self, name: str, log_scale: Tensor, size: int | None = None) -> Tensor:
        """Normal coefficients about 0, with an SD of exp(log_scale); one, if no size is given."""

    def made(self, name: str) -> Tensor:
        """What `normal` gave for this name, or 0 if it has not been asked."""

    def log_gamma(self, name: str, shape: float, size: int) -> Tensor:
        """Logs of independent Gamma(shape, 1) variables."""


class Unknown(ABC):
    """A quantity written as a function of unconstrained coefficients, so that it can be pooled.

    Subjects, conditions, time and covariates each add a normal effect to the population's.
    """

    name: str
    size: int | None = None  # the number of coefficients, where there is more than one
    unpooled = 0  # how many leading coefficients have no effects
    subject_size: int | None = None  # where subjects differ only in so many of the next
    by: str | None = None  # a column with one value for each of its levels
    ranks: tuple[int, ...] | None = None  # of those values, where their order is known
    varies_over: tuple[str, ...] = (SUBJECT, CONDITION)
    spread_log_sd: float | None = None  # narrows the hyperprior on the SD of its effects
    neutral: float | None = None  # the value at which it does nothing, which simulations assume
    role: Role | None = None  # what the sampler should know of it
    on_grid = False  # whether the value is a mass for each cell of the axis

    def terms(self, design: Design) -> list[tuple[Factor, ...]]:
        """Of its covariates. One that is known has none."""
        return [] if self.size == 0 else design.terms(self.name)

    def factors(self, design: Design) -> tuple[Factor, ...]:
        """All that it varies over."""
        covariates = (factor.dim for term in self.terms(design) for factor in term)
        return design.varying((*self.varies_over, *covariates), self.by)

    def typical(self) -> Tensor:
        """The coefficients about which the hyperprior is centred."""
        return pt.zeros(1)

    @abstractmethod
    def population(self, latents: Latents) -> Tensor:
        """The coefficients of the typical subject."""

    def effect_log_scale(self) -> Tensor:
        """The log SD of each coefficient of an effect whose spread is 1."""
        return pt.zeros(1)

    def as_subject_effect(self) -> Array:
        """Coefficients × a subject's, with which the subject could do what each one does."""
        return np.eye(self.size or 1, self.subject_size or self.size or 1, -self.unpooled)

    @abstractmethod
    def value(self, coefficients: Tensor) -> Tensor:
        """The quantity itself. Coefficients are on the last axis."""


@dataclass(frozen=True)
class Parameter(Unknown):
    """A number to infer: `link(x)`, with x normal. Make one with `real`, `positive` or `fraction`.

    It is pooled over subjects and conditions, saved and reported like any built-in parameter.

    Parameters
    ----------
    name : str
        Its name in the posterior, and as an argument of `Model.simulate`.
    centre, sd : float
        The mean and SD of x.
    link : callable
        From a graph of x to a graph of the value.
    by : str, optional
        A column, for each of whose levels it has a value.
    varies_over : tuple of str
        The factors that it varies over, out of "subject", "condition" and "time".
    spread_log_sd : float, optional
        Narrows the hyperprior on the SD of its effects.
    ranks : tuple of int, optional
        The order of its values over the levels of `by`, if that is known.
    neutral : float, optional
        The value at which it does nothing, which `simulate` then assumes.
    spike : str, optional
        The name of a spike-and-slab hyperparameter, which may hold x close to its centre.
    follows : (str, float), optional
        Another parameter, and how much of that one's x is added to this one's.
    effect_unit : float, optional
        The unit of effects on x. By default `sd`, up to 1.
    role : {"response_noise", "mimics_prior"}, optional
        Tells the sampler of a trade-off. It never changes the posterior.

    Examples
    --------
    >>> bp.Parameter.fraction("trust", median=0.5, logit_sd=1, by="adviser").by
    'adviser'
    """

    name: str
    centre: float
    sd: float
    link: Callable[[Tensor], Tensor]
    by: str | None = None
    varies_over: tuple[str, ...] = Unknown.varies_over
    spread_log_sd: float | None = None
    ranks: tuple[int, ...] | None = None
    neutral: float | None = None
    spike: str | None = None
    follows: tuple[str, float] | None = None
    effect_unit: float | None = None
    role: Role | None = None

    @classmethod
    def real(cls, name: str, centre: float, sd: float, by: str | None = None) -> "Parameter":
        """Any number, with the hyperprior Normal(centre, sd).

        Parameters
        ----------
        name : str
            Its name in the posterior.
        centre, sd : float
            Of the hyperprior.
        by : str, optional
            A column, for each of whose levels it has a value.

        Returns
        -------
        Parameter
        """
        return cls(name, 0.0, 1.0, lambda x: data(float(centre)) + data(float(sd)) * x, by)

    @classmethod
    def positive(
        cls, name: str, median: float, spread: float, floor: float = 0.0, by: str | None = None
    ) -> "Parameter":
        """A number above `floor`, with the hyperprior floor + LogNormal(log median, spread).

        Parameters
        ----------
        name : str
            Its name in the posterior.
        median : float
            Of its excess over the floor.
        spread : float
            The SD of the log of that excess.
        floor : float
            Its least value.
        by : str, optional
            A column, for each of whose levels it has a value.

        Returns
        -------
        Parameter
        """
        return cls(name, np.log(median), spread, lambda x: data(float(floor)) + pt.exp(x), by)

    @classmethod
    def fraction(
        cls, name: str, median: float, logit_sd: float, most: float = 1.0, by: str | None = None
    ) -> "Parameter":
        """A number between 0 and `most`, whose logit is normal.

        Parameters
        ----------
        name : str
            Its name in the posterior.
        median : float
            Of the hyperprior.
        logit_sd : float
            The SD of the logit of its share of `most`.
        most : float
            Its greatest value.
        by : str, optional
            A column, for each of whose levels it has a value.

        Returns
        -------
        Parameter
        """
        return cls(name, logit(median / most), logit_sd, lambda x: data(most) * pt.sigmoid(x), by)

    def mimicking(self, neutral: float) -> "Parameter":
        """As one whose differences between people could as well be those between their priors.

        Responses barely say which, so its spread is held near its typical value. Left free, the two
        spreads trade places along a funnel that chains do not cross.
        """
        return replace(self, neutral=neutral, spread_log_sd=MIMIC_SPREAD_LOG_SD)

    def typical(self) -> Tensor:
        return data(float(self.centre))

    def population(self, latents: Latents) -> Tensor:
        log_scale = pt.as_tensor([np.log(self.sd)])
        log_scale += latents.spike_or_slab(self.spike) if self.spike else 0
        x = self.typical() + latents.normal(self.name, log_scale)
        return x + data(self.follows[1]) * latents.made(self.follows[0]) if self.follows else x

    def effect_log_scale(self) -> Tensor:
        return pt.as_tensor([np.log(self.effect_unit or min(self.sd, 1.0))])

    def value(self, coefficients: Tensor) -> Tensor:
        return self.link(coefficients[..., 0])
