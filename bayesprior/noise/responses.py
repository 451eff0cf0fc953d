"""The distribution of each trial's response."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pytensor.tensor as pt

from bayesprior.graphs import Array, Tensor
from bayesprior.noise.families import Family
from bayesprior.noise.scale import ResponseScale


@dataclass(frozen=True)
class Responses:
    """A lapse, or else noise about one of a weighted set of centres; then rounded and censored.

    `centre`, `weight` and `sd` broadcast to trials × members, and `lapse` to trials × 1.
    """

    family: Family
    scale: ResponseScale
    lapses: bool
    centre: Tensor
    weight: Tensor
    sd: Tensor
    lapse: Tensor

    @property
    def parameters(self) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in ("centre", "weight", "sd", "lapse")}

    def given(self, *parameters: Any) -> Self:
        return replace(self, **dict(zip(self.parameters, parameters, strict=True)))

    def mean(self) -> Tensor:
        """The response before noise and lapses, averaged over the set."""
        return (self.weight * self.centre).sum(axis=-1)

    def log_likelihood(self, response: Tensor) -> Tensor:
        if self.scale.resolution:
            return self._log_mass(*self.scale.interval(response))
        log_density = self.family.log_density(self._z(response))
        exact = self._mix(log_density, self.weight / self.sd, self.scale.lapse_density(response))
        if self.scale.is_continuous:
            return exact
        # The CDF is slow, so only the few censored trials pay for it.
        start, end = self.scale.interval(response)
        censored = pt.nonzero(end > start)[0]
        taken = (p if p.type.shape[0] == 1 else p[censored] for p in self.parameters.values())
        return exact[censored].set(self.given(*taken)._log_mass(start[censored], end[censored]))

    def lapse_probability(self, response: Tensor) -> Tensor:
        """The chance that this response was a lapse."""
        on_task = replace(self, lapses=False).log_likelihood(response)
        return -pt.expm1(pt.log1p(-self.lapse[:, 0]) + on_task - self.log_likelihood(response))

    def tails(self, response: Tensor) -> tuple[Tensor, Tensor]:
        """The chances, barring a lapse, of a response at most and at least as high as this."""
        start, end = self.scale.interval(response)
        below, above = (
            (self.weight * pt.exp(self.family.log_cdf(z))).sum(axis=-1)
            for z in (self._z(end), -self._z(start))
        )
        return below, above

    def normal_score(self, response: Tensor) -> Tensor:
        """The response's place in its distribution, barring a lapse, as a standard normal value."""
        below, above = self.tails(response)
        # An interval counts from its middle. Written for the nearer tail, to keep precision there.
        near, far = pt.minimum(below, above), pt.maximum(below, above)
        tail = pt.clip(near - pt.maximum(near + far - 1, 0) / 2, pt.maximum(near / 2, 1e-300), 0.5)
        return pt.sign(below - above) * np.sqrt(2) * pt.erfcinv(2 * tail)

    def eta(self, response: Tensor) -> Tensor:
        """(response − estimate) / σ, or the normal score where there is a set of estimates."""
        if self.centre.type.shape[-1] == 1:
            return self._z(response)[:, 0]
        return self.normal_score(response)

    def draw(self, rng: np.random.Generator) -> Array:
        """Random responses, once `given` NumPy arrays. They may have leading axes."""
        centre, weight, sd = np.broadcast_arrays(self.centre, self.weight, self.sd)
        shape = centre.shape[:-1]
        passed = weight.cumsum(axis=-1)[..., :-1] < rng.random((*shape, 1))
        member = passed.sum(axis=-1, keepdims=True)
        centre, sd = (np.take_along_axis(each, member, axis=-1)[..., 0] for each in (centre, sd))
        on_task = centre + sd * self.family.draw(rng, shape)
        lapsed = rng.random(shape) < self.lapse[..., 0]
        return self.scale.record(np.where(lapsed, self.scale.draw_lapses(rng, shape), on_task))

    def _z(self, response: Tensor) -> Tensor:
        return (response[:, None] - self.centre) / self.sd

    def _log_mass(self, start: Tensor, end: Tensor) -> Tensor:
        # By symmetry, work in the lower tail, where the CDF keeps its precision.
        z_start, z_end = self._z(start), self._z(end)
        upper = self.family.log_cdf(pt.minimum(z_end, -z_start))
        lower = self.family.log_cdf(pt.minimum(z_start, -z_end))
        log_mass = upper + pt.log(-pt.expm1(lower - upper))
        lapse_mass = self.scale.lapse_cdf(end) - self.scale.lapse_cdf(start)
        return self._mix(log_mass, self.weight, lapse_mass)

    def _mix(self, log_member: Tensor, weight: Tensor, of_lapse: Tensor) -> Tensor:
        if not self.lapses:
            return pt.logsumexp(log_member + pt.log(weight + 1e-300), axis=-1)
        # Lapses keep the sum from underflowing, so it needs no detour through logs.
        on_task, lapse = (weight * pt.exp(log_member)).sum(axis=-1), self.lapse[:, 0]
        return pt.log((1 - lapse) * on_task + lapse * of_lapse)
