"""Responses of which some are rounded to one step, some to another, and the rest not at all."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytensor.tensor as pt

from bayesprior.core.design import Steps
from bayesprior.graphs import Array, Tensor, data
from bayesprior.noise.responses import Responses

# In steps. No one rounds at an exact threshold, and without this a small σ would make cliffs.
THRESHOLD_SD = 0.1


@dataclass(frozen=True)
class HeapedResponses(Responses):
    """A mixture of the same responses, rounded to different steps.

    `shares` has a column for each of the heaps' steps, then one for the rest. With the chance
    `repeat`, a response is none of these but the `previous` one, which is one more heap.

    Where the plain model gives a density, so does this, and the two can be compared: the
    probability of a heap is spread over one `unit` of the scale.
    """

    shares: Tensor
    repeat: Tensor
    previous: Tensor
    steps: Steps

    @property
    def parameters(self) -> dict[str, Tensor]:
        own = {"shares": self.shares, "repeat": self.repeat, "previous": self.previous}
        return super().parameters | own

    def after(self, previous: Array) -> "HeapedResponses":
        """Given each trial's previous response, or NaN."""
        has_one, previous = data(1.0 * ~np.isnan(previous)), data(np.nan_to_num(previous))
        return replace(self, repeat=self.repeat * has_one[:, None], previous=previous[:, None])

    def rounding_variance(self) -> Tensor:
        steps = [step or self.scale.resolution or 0.0 for step in self._steps]
        return (self.shares * data(np.square(steps) / 12)).sum(axis=1, keepdims=True)

    def log_likelihood(self, response: Tensor) -> Tensor:
        fresh = self._summed(response, lambda each, at: pt.exp(each.log_likelihood(at)))
        is_repeat = abs(self._since_previous(response)) < 1
        return pt.log(self._or_repeat(fresh, is_repeat * self._per_unit(response)))

    def lapse_likelihood(self, response: Tensor) -> Tensor:
        return self._or_repeat(self._summed(response, Responses.lapse_likelihood), 0)

    def tails(self, response: Tensor) -> tuple[Tensor, Tensor]:
        below = above = 0
        for place, step in enumerate(self._steps):
            each, share = self._rounded(step), self.shares[:, place]
            lower, upper = self._multiples_around(response, step) if step else (response, response)
            below += share * each.tails(lower)[0]
            above += share * each.tails(upper)[1]
        since = self._since_previous(response)
        return self._or_repeat(below, since > -1), self._or_repeat(above, since < 1)

    def eta(self, response: Tensor) -> Tensor:
        return self.normal_score(response)

    def draw(self, rng: np.random.Generator) -> Array:
        drawn = [self._rounded(step, np.array).draw(rng) for step in self._steps]
        passed = self.shares.cumsum(axis=-1)[..., :-1] < rng.random((*drawn[0].shape, 1))
        fresh = np.choose(passed.sum(axis=-1), drawn).clip(self.bounded.low, self.bounded.high)
        return np.where(rng.random(fresh.shape) < self.repeat[..., 0], self.previous[..., 0], fresh)

    def _or_repeat(self, fresh: Tensor, repeated: Tensor) -> Tensor:
        chance = self.repeat[:, 0]
        return (1 - chance) * fresh + chance * repeated if self.steps.repeats else fresh

    def _since_previous(self, response: Tensor) -> Tensor:
        """In half units."""
        return self.scale.axis.wrap(response - self.previous[:, 0], data) / data(
            self.steps.unit / 2
        )

    def _per_unit(self, response: Tensor) -> Tensor:
        """A censored response and one on a stated scale have a probability in the plain model."""
        unit = data(1.0 if self.scale.is_discrete else self.steps.unit)
        return pt.switch(pt.or_(*self._at_ends(response)), 1, 1 / unit)

    @property
    def _steps(self) -> list[float | None]:
        """Of each share. None is the scale as it was stated."""
        return [*self.steps.heaps, self.steps.unit if self.steps.is_coarse else None]

    def _rounded(self, step: float | None, number: Any = data) -> Responses:
        """On a scale whose ends are moved out to multiples of the step."""
        plain = Responses(self.family, self.scale, self.lapses, **super().parameters)
        if step is None:
            return plain
        low, high = _outward(self.scale.low, -step), _outward(self.scale.high, step)
        scale = replace(self.scale, low=low, high=high, resolution=step)
        sd = np.sqrt(self.sd**2 + number(THRESHOLD_SD * step) ** 2)
        if any(scale.columns):
            plain = replace(plain, ends=_outward(self.ends, number([-step, step])))
        return replace(plain, scale=scale, sd=sd)

    def _at_ends(self, response: Tensor) -> tuple[Tensor, Tensor]:
        slack, scale = 1e-9 * self.scale.axis.span, self.bounded
        return response <= data(scale.low) + data(slack), response >= data(scale.high) - data(slack)

    def _multiples_around(self, response: Tensor, step: float) -> tuple[Tensor, Tensor]:
        """The multiples at or below and at or above. They are equal for a response on a heap."""
        slack, size = data(self.steps.unit / 2 / step * (1 - 1e-6)), data(step)
        around = pt.floor(response / size + slack) * size, pt.ceil(response / size - slack) * size
        (is_low, is_high), scale = self._at_ends(response), self._rounded(step).bounded
        low, high = data(scale.low), data(scale.high)
        lower, upper = (pt.switch(is_low, low, pt.switch(is_high, high, each)) for each in around)
        return lower, upper

    def _summed(self, response: Tensor, likelihood: Any) -> Tensor:
        per_unit, total = self._per_unit(response), 1e-300
        for place, step in enumerate(self._steps):
            each, share = self._rounded(step), self.shares[:, place]
            if step is None:
                total += share * likelihood(each, response)
                continue
            # The CDF is slow, so only the responses on this step's heaps pay for it.
            lower, upper = self._multiples_around(response, step)
            is_on = lower >= upper
            on = pt.nonzero(is_on)[0]
            found = pt.concatenate([pt.zeros(1), likelihood(each.take(on), lower[on])])
            total += share * per_unit * found[pt.cumsum(is_on.astype("int64")) * is_on]
        return total


def _outward(end: Any, step: Any) -> Any:
    """The next multiple of a step, in the direction of its sign."""
    return np.ceil(end / step - 1e-9) * step
