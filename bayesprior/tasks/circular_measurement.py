"""Summing out the measurement of an angle, whose noise is von Mises."""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from bayesprior.graphs import Tensor, data
from bayesprior.tasks.measurement import COMPONENT_VARIANCE, Measurements


@dataclass(frozen=True)
class CircularMeasurements(Measurements):
    """Its table runs once round the circle."""

    def _log_likelihood(self, x: Tensor, centre: Tensor, precision: Tensor) -> Tensor:
        x, centre, kappa = 2 * np.pi * x, 2 * np.pi * centre, precision / (2 * np.pi) ** 2
        cosine, sine = kappa * pt.cos(x), kappa * pt.sin(x)
        return cosine * pt.cos(centre) + sine * pt.sin(centre) - kappa

    def _table(self) -> tuple[Tensor, Tensor]:
        none = data(np.zeros(len(self.unit_trial)))
        return none, none + data(1 / self.points)

    def _within_table(self, index: Tensor) -> Tensor:
        return index

    def _components(self) -> tuple[Tensor, Tensor]:
        steps, sd = self.quadrature.steps, self.sd[:, None]
        # Broad noise spreads the components evenly round the circle, and no further.
        gap = ((self.quadrature.spacing * sd) ** -4 + self.quadrature.count**4) ** -0.25
        variance = (2 * np.pi) ** 2 * (sd**2 - COMPONENT_VARIANCE * gap**2)
        weights = pt.exp((pt.cos(2 * np.pi * gap * steps[1:-1]) - 1) / variance)
        return gap * steps, weights / weights.sum(axis=1, keepdims=True)

    def _directed(self, rise: Tensor) -> Tensor:
        """Fading to nothing at a half turn, which has no direction."""
        return rise * (1 - (rise * data(2 / self.axis.span)) ** 4)
