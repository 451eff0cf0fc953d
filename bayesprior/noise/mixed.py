"""Responses of which some are values of θ, and the others chances."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt

from bayesprior.graphs import Array, Tensor, data
from bayesprior.noise.responses import Responses
from bayesprior.noise.scale import CHANCES


@dataclass(frozen=True)
class WithChances(Responses):
    """The same distributions as `values`, but on a scale from 0 to 1 in rows that are chances."""

    values: Responses
    is_chance: Tensor  # trials × 1

    @classmethod
    def of(cls, values: Responses, is_chance: Any) -> "WithChances":
        shared = values.centre, values.weight, values.sd, values.lapse
        return cls(values.family, values.scale, values.lapses, *shared, values, is_chance)

    @property
    def parameters(self) -> dict[str, Tensor]:
        return self.values.parameters | {"is_chance": self.is_chance}

    def given(self, *parameters: Any) -> "WithChances":
        return self.of(self.values.given(*parameters[:-1]), parameters[-1])

    def log_likelihood(self, response: Tensor) -> Tensor:
        return self._either(lambda each, at: [each.log_likelihood(at)], response)[0]

    def lapse_likelihood(self, response: Tensor) -> Tensor:
        return self._either(lambda each, at: [each.lapse_likelihood(at)], response)[0]

    def tails(self, response: Tensor) -> tuple[Tensor, Tensor]:
        below, above = self._either(lambda each, at: each.tails(at), response)
        return below, above

    def eta(self, response: Tensor) -> Tensor:
        return self._either(lambda each, at: [each.eta(at)], response)[0]

    def draw(self, rng: np.random.Generator) -> Array:
        return np.where(
            self.is_chance[..., 0], self._chances_alone.draw(rng), self.values.draw(rng)
        )

    @property
    def _chances_alone(self) -> Responses:
        shared = self.centre, self.weight, self.sd, self.lapse
        return Responses(self.family, CHANCES, self.lapses, *shared)

    def _either(
        self, formula: Callable[[Responses, Tensor], Any], response: Tensor
    ) -> list[Tensor]:
        """Each scale is given a harmless response in the other's rows."""
        is_chance = self.is_chance[:, 0]
        chances = formula(self._chances_alone, pt.switch(is_chance, response, 0.5))
        values = formula(self.values, pt.switch(is_chance, data(self.scale.axis.middle), response))
        return [pt.switch(is_chance, *pair) for pair in zip(chances, values, strict=True)]
