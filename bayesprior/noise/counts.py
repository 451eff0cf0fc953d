"""Responses that are Poisson counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from bayesprior.data import trials as table
from bayesprior.graphs import Array, Tensor, data
from bayesprior.noise.responses import Responses
from bayesprior.noise.scale import ResponseScale


@dataclass(frozen=True)
class CountScale(ResponseScale):
    """A lapse is geometric, with a mean of half the largest count that is expected."""

    def read_cells(self, trials: pd.DataFrame, name: str) -> Array:
        remedy = 'Give whole numbers of 0 or more, or for rates use noise="gaussian".'
        return table.counts(trials, name, missing_ok=True, remedy=remedy)

    def lapse_mass(self, response: Tensor) -> Tensor:
        return data(self._stop) * data(1 - self._stop) ** response

    def draw_lapses(self, rng: np.random.Generator, shape: Any) -> Array:
        return rng.geometric(self._stop, shape) - 1.0

    @property
    def _stop(self) -> float:
        return 1 / (1 + self.axis.middle)


@dataclass(frozen=True)
class CountResponses(Responses):
    """`centre` is the mean, and `sd` its root."""

    def log_likelihood(self, response: Tensor) -> Tensor:
        count = response[:, None]
        log_mass = count * pt.log(self.centre) - self.centre - pt.gammaln(count + 1)
        return self._mix(log_mass, self.weight, self.scale.lapse_mass(response))

    def tails(self, response: Tensor) -> tuple[Tensor, Tensor]:
        mean = self.centre[:, 0]
        at_least = pt.switch(response > 0, pt.gammainc(pt.maximum(response, 1), mean), 1)
        return pt.gammaincc(response + 1, mean), at_least

    def eta(self, response: Tensor) -> Tensor:
        return self.normal_score(response)

    def _on_task(self, rng: np.random.Generator, centre: Array, sd: Array) -> Array:
        return rng.poisson(centre).astype(float)
