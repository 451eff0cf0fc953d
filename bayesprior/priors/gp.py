"""The logistic Gaussian process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pytensor.tensor as pt
from pydantic import Field, PositiveFloat

from bayesprior.core.axis import Axis
from bayesprior.core.parameters import Latents
from bayesprior.graphs import Array, Tensor, data
from bayesprior.parts import part
from bayesprior.priors.base import GridPrior, Prior
from bayesprior.priors.parametric import LONG_TAILED, base_mass, into_tail, sufficient_statistics

TREND_SCALE = (3.0, 0.7)  # the median and log SD of the size of the trend's coefficients
LENGTHSCALE_LOG_SD = 0.8
TAIL_POWER_SD = 0.6  # so a tail that does not fall is five SDs away
# Of a basis function in a subject's effect, against the smoothest. Finer ones are the population's.
LEAST_SUBJECT_SD = 0.03


@part
class GP(Prior):
    """The log of the prior is that of the task's usual family, plus a Matérn 5/2 process.

    Parameters
    ----------
    amplitude : float
        The median of its hyperprior, in log density.
    lengthscale : float
        The median of its hyperprior, as a fraction of the window. Effects of subjects, conditions
        and time have this lengthscale.
    size : int
        The number of basis functions. The finest has a wavelength of 3 / size windows.
    trend : bool
        Whether the process departs from a member of that family, or else from a flat prior.
    amplitude_log_sd : float
        The width of the amplitude's hyperprior.
    """

    kind = "gp"
    prose = "free in shape, as a logistic Gaussian process (Lenk, 1988)"
    amplitude: PositiveFloat = 1.0
    lengthscale: PositiveFloat = 0.25
    size: Annotated[int, Field(ge=4, le=200)] = 24
    trend: bool = True
    amplitude_log_sd: PositiveFloat = 0.6

    def describe(self) -> str:
        trend = (
            ", about any usual family of the task, with natural parameters ~ Normal(0, trend "
            "scale) and trend scale ~ LogNormal(log {:g}, {})".format(*TREND_SCALE)
        )
        return (
            f"a logistic Gaussian process (Matérn 5/2, {self.size} basis functions) with "
            f"amplitude ~ LogNormal(log {self.amplitude:g}, {self.amplitude_log_sd:g}) and "
            f"lengthscale ~ {self.lengthscale / 2:g} × (1 + LogNormal(0, "
            f"{LENGTHSCALE_LOG_SD})) windows{trend * self.trend}"
        )

    def on(self, axis: Axis, usual_family: str) -> GridPrior:
        trend = sufficient_statistics(usual_family, axis) if self.trend and usual_family else []
        process = self.curve("prior", axis, base_mass(usual_family, axis), trend)
        return process.with_tail(into_tail(axis)) if usual_family == LONG_TAILED else process

    def curve(self, name: str, axis: Axis, base: Array, trend: Sequence[Array] = ()) -> "_Process":
        """A positive curve: `base` times the exponential of this process and of any trend."""
        frequency, basis = axis.fourier_basis(self.size)
        log_sd = _spectrum(frequency, np.log(self.lengthscale))
        subject_size = int((log_sd - log_sd[0] >= np.log(LEAST_SUBJECT_SD)).sum())
        basis = np.vstack([*trend, basis])
        return _Process(
            self, axis.window, frequency, basis, base, len(basis), name, subject_size, len(trend)
        )


@dataclass(frozen=True)
class _Process(GridPrior):
    settings: GP
    window: slice
    frequency: Array
    basis: Array
    base: Array
    size: int
    name: str
    subject_size: int
    unpooled: int  # the trend: an effect's smoothest basis functions can do all that it could
    tails: int = 0  # how many of the unpooled, from the first, are a tail's power and not the trend

    def with_tail(self, log_excess: Array) -> "_Process":
        """Above the window, a power law and nothing else.

        A hump or a rise out there would be unseen until it drew a median across to it at a jump.
        """
        held = self.basis[:, np.minimum(np.arange(len(log_excess)), self.window.stop - 1)]
        basis = np.vstack([TAIL_POWER_SD * log_excess, held])
        return replace(self, basis=basis, size=len(basis), unpooled=self.unpooled + 1, tails=1)

    def population(self, latents: Latents) -> Tensor:
        settings, of = self.settings, "" if self.name == "prior" else f"{self.name}_"
        amplitude = settings.amplitude, settings.amplitude_log_sd
        log_amplitude = latents.log_scale(of + "amplitude", *amplitude, is_amplitude=True)
        # The floor keeps a misfitting model from chasing spikes that the basis cannot draw.
        half = settings.lengthscale / 2
        log_length = latents.log_scale(of + "lengthscale", half, LENGTHSCALE_LOG_SD, floor=half)
        log_sd = log_amplitude + _spectrum(data(self.frequency), log_length)
        if trends := self.unpooled - self.tails:
            of_trend = latents.log_scale(of + "trend_scale", *TREND_SCALE, is_amplitude=True)
            log_sd = pt.concatenate([*[of_trend] * trends, log_sd], axis=-1)
        if self.tails:
            log_sd = pt.concatenate([pt.zeros_like(log_amplitude), log_sd], axis=-1)
        return latents.normal(self.name, log_sd, self.size)

    def effect_log_scale(self) -> Tensor:
        return data(_spectrum(self.frequency, np.log(self.settings.lengthscale)))

    def as_subject_effect(self) -> Array:
        """The trend by least squares, in the smoothest basis functions that will do."""
        inside = self.basis[:, self.window]
        inside = inside - inside.mean(axis=1, keepdims=True)
        trend, smooth = inside[: self.unpooled], inside[self.unpooled :][: self.subject_size]
        roughness = np.diag((self.frequency[: self.subject_size] / self.frequency[0]) ** 4)
        fitted = np.linalg.solve(
            smooth @ smooth.T + 1e-4 * len(smooth.T) * roughness, smooth @ trend.T
        )
        return np.vstack([fitted.T, super().as_subject_effect()[self.unpooled :]])

    def value(self, coefficients: Tensor) -> Tensor:
        return data(self.base) * pt.exp(coefficients @ data(self.basis))


def _spectrum(frequency: Any, log_length: Any) -> Any:
    """Half the log of the Matérn 5/2 spectral density. Of graphs or of arrays."""
    roll_off = np.log1p(np.exp(2 * log_length) * (frequency**2 / 5))
    return (np.log(16 / 3 / np.sqrt(5)) + log_length - 3 * roll_off) / 2
