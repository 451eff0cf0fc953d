"""The logistic Gaussian process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pytensor.tensor as pt
from pydantic import Field, PositiveFloat

from bayesprior.graphs import Array, Tensor, data
from bayesprior.grid import MARGIN, Axis
from bayesprior.parameters import Latents
from bayesprior.parts import part
from bayesprior.priors.base import GridPrior, Prior
from bayesprior.priors.parametric import sufficient_statistics

TREND_SCALE = (3.0, 0.7)  # the median and log SD of the size of the trend's coefficients
LENGTHSCALE_SPREAD = 0.8
LEAST_OWN_SD = 0.03  # of a wave in a subject's effect, against the longest. Finer ones are shared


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
            f"{LENGTHSCALE_SPREAD})) windows{trend * self.trend}"
        )

    def on(self, axis: Axis, usual_family: str) -> GridPrior:
        trend = sufficient_statistics(usual_family, axis) if self.trend and usual_family else []
        return self.curve("prior", axis, np.ones(axis.cells), trend)

    def curve(self, name: str, axis: Axis, base: Array, trend: Sequence[Array] = ()) -> GridPrior:
        """A positive curve: `base` times the exponential of this process and of any trend."""
        # Neither basis has a constant term, which normalising would undo.
        if axis.is_circle:
            frequency = 2 * np.pi * (1 + np.arange(self.size + self.size % 2) // 2)
            phase = np.pi / 2 * (np.arange(len(frequency)) % 2)
            basis = np.sqrt(2) * np.cos(np.outer(frequency, axis.position) - phase[:, None])
        else:
            length = 1 + 2 * MARGIN
            frequency = np.arange(1, self.size + 1) * np.pi / length
            basis = np.sqrt(2 / length) * np.cos(np.outer(frequency, axis.squeezed + MARGIN))
        log_sd = _spectrum(frequency, np.log(self.lengthscale))
        own_size = int((log_sd - log_sd[0] >= np.log(LEAST_OWN_SD)).sum())
        basis = np.vstack([*trend, basis])
        return _Process(
            self, axis.window, frequency, basis, base, len(basis), name, own_size, len(trend)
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
    own_size: int
    unpooled: int  # the trend: an effect's longest waves can do all that it could

    def population(self, latents: Latents) -> Tensor:
        settings, of = self.settings, "" if self.name == "prior" else f"{self.name}_"
        amplitude = settings.amplitude, settings.amplitude_log_sd
        log_amplitude = latents.log_scale(of + "amplitude", *amplitude)
        # The floor keeps a misfitting model from chasing spikes that the basis cannot draw.
        half = settings.lengthscale / 2
        log_length = latents.log_scale(of + "lengthscale", half, LENGTHSCALE_SPREAD, floor=half)
        log_sd = log_amplitude + _spectrum(data(self.frequency), log_length)
        if self.unpooled:
            of_trend = latents.log_scale(of + "trend_scale", *TREND_SCALE)
            log_sd = pt.concatenate([*[of_trend] * self.unpooled, log_sd], axis=-1)
        return latents.normal(self.name, log_sd, self.size)

    def effect_log_scale(self) -> Tensor:
        return data(_spectrum(self.frequency, np.log(self.settings.lengthscale)))

    def as_own(self) -> Array:
        """The trend by least squares, in the longest waves that will do."""
        inside = self.basis[:, self.window]
        inside = inside - inside.mean(axis=1, keepdims=True)
        trend, waves = inside[: self.unpooled], inside[self.unpooled :][: self.own_size]
        roughness = np.diag((self.frequency[: self.own_size] / self.frequency[0]) ** 4)
        fitted = np.linalg.solve(waves @ waves.T + 1e-4 * len(waves.T) * roughness, waves @ trend.T)
        return np.vstack([fitted.T, super().as_own()[self.unpooled :]])

    def value(self, coefficients: Tensor) -> Tensor:
        return data(self.base) * pt.exp(coefficients @ data(self.basis))


def _spectrum(frequency: Any, log_length: Any) -> Any:
    """Half the log of the Matérn 5/2 spectral density. Of graphs or of arrays."""
    roll_off = np.log1p(np.exp(2 * log_length) * (frequency**2 / 5))
    return (np.log(16 / 3 / np.sqrt(5)) + log_length - 3 * roll_off) / 2
