"""The distribution of each trial's response."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pytensor.tensor as pt

from bayesprior.core.estimates import Estimates
from bayesprior.graphs import Array, Tensor, data, take_rows
from bayesprior.noise.families import Family
from bayesprior.noise.scale import CategoryScale, ResponseScale


@dataclass(frozen=True)
class Responses:
    """A lapse, or else noise about one of a weighted set of centres; then rounded and censored.

    `centre`, `weight` and `sd` broadcast to trials × members, and `lapse` to trials × 1. If the
    scale's ends are columns, `ends` is trials × 2.
    """

    family: Family
    scale: ResponseScale
    lapses: bool
    centre: Tensor
    weight: Tensor
    sd: Tensor
    lapse: Tensor
    ends: Tensor = field(default=None, kw_only=True)

    @property
    def parameters(self) -> dict[str, Tensor]:
        names = "centre", "weight", "sd", "lapse", *["ends"] * any(self.scale.columns)
        return {name: getattr(self, name) for name in names}

    @property
    def bounded(self) -> ResponseScale:
        """The scale, with each trial's own ends."""
        return self.scale.within(self.ends)

    def given(self, *parameters: Any) -> Self:
        return replace(self, **dict(zip(self.parameters, parameters, strict=True)))

    def take(self, rows: Tensor) -> Self:
        return self.given(*(take_rows(p, rows) for p in self.parameters.values()))

    def mean(self) -> Tensor:
        """The response before noise and lapses, averaged over the set. Categories count from 0."""
        if isinstance(self.scale, CategoryScale):
            return sum(self._above_each_boundary(self.scale))
        return Estimates(self.centre, self.weight).mean(self.scale.axis)

    def variance(self) -> Tensor:
        """Of the response, barring a lapse."""
        if isinstance(self.scale, CategoryScale):
            above = enumerate(self._above_each_boundary(self.scale))
            return sum((2 * place + 1) * each for place, each in above) - self.mean() ** 2
        apart = self.scale.axis.wrap(self.centre - self.mean()[:, None], data)
        return (self.weight * (apart**2 + self.sd**2)).sum(axis=-1)

    def rounding_variance(self) -> Tensor:
        """About what rounding adds to that."""
        return data((self.scale.resolution or 0.0) ** 2 / 12)

    def log_likelihood(self, response: Tensor) -> Tensor:
        if self.scale.is_discrete:
            return self._log_mass(response)
        log_density = self.family.log_density(self._z(response))
        exact = self._mix(log_density, self.weight / self.sd, self.bounded.lapse_density(response))
        if not self.scale.is_censored:
            return exact
        # The CDF is slow, so only the few censored trials pay for it.
        start, end = self.bounded.interval(response)
        censored = pt.nonzero(end > start)[0]
        return exact[censored].set(self.take(censored)._log_mass(response[censored]))

    def lapse_probability(self, response: Tensor) -> Tensor:
        """The chance that this response was a lapse."""
        of_lapse = self.lapse[:, 0] * self.lapse_likelihood(response)
        return pt.exp(pt.log(of_lapse) - self.log_likelihood(response))

    def lapse_likelihood(self, response: Tensor) -> Tensor:
        start, end = self.bounded.interval(response)
        scale = self.bounded
        return pt.switch(end > start, scale.lapse_mass(response), scale.lapse_density(response))

    def tails(self, response: Tensor) -> tuple[Tensor, Tensor]:
        """The chances, barring a lapse, of a response at most and at least as high as this."""
        z_start, z_end = self._z_interval(response)
        return self._chances(z_end)[0], self._chances(z_start)[1]

    def normal_score(self, response: Tensor, within: Tensor = 0.5) -> Tensor:
        """The response's place in its distribution, barring a lapse, as a standard normal value.

        `within` is how far through its probability an interval is taken to lie.
        """
        below, above = self.tails(response)
        mass = pt.clip(below + above - 1, 0, pt.minimum(below, above))
        lower, upper = below - (1 - within) * mass, above - within * mass
        tail = pt.clip(pt.minimum(lower, upper), 1e-300, 0.5)  # the nearer keeps its precision
        return pt.sign(lower - upper) * np.sqrt(2) * pt.erfcinv(2 * tail)

    def eta(self, response: Tensor) -> Tensor:
        """(response − estimate) / σ, or the normal score where there is a set of estimates."""
        if self.centre.type.shape[-1] == 1:
            return self._z(response)[:, 0]
        return self.normal_score(response)

    def draw(self, rng: np.random.Generator) -> Array:
        """Random responses, once `given` NumPy arrays. They may have leading axes."""
        centre, _, sd = np.broadcast_arrays(self.centre, self.weight, self.sd)
        shape = centre.shape[:-1]
        passed = self.weight.cumsum(axis=-1)[..., :-1] < rng.random((*shape, 1))
        member = passed.sum(axis=-1, keepdims=True)
        centre, sd = (np.take_along_axis(each, member, axis=-1)[..., 0] for each in (centre, sd))
        on_task = self._on_task(rng, centre, sd)
        lapsed = rng.random(shape) < self.lapse[..., 0]
        return np.where(lapsed, self.bounded.draw_lapses(rng, shape), self.bounded.record(on_task))

    def _above_each_boundary(self, scale: CategoryScale) -> list[Tensor]:
        edges = scale.categories.boundaries
        return [self._chances((data(edge) - self.centre) / self.sd)[1] for edge in edges]

    def _on_task(self, rng: np.random.Generator, centre: Array, sd: Array) -> Array:
        return centre + sd * self.family.draw(rng, centre.shape)

    def _z(self, response: Tensor) -> Tensor:
        return self.scale.axis.wrap(response[:, None] - self.centre, data) / self.sd

    def _z_interval(self, response: Tensor) -> tuple[Tensor, Tensor]:
        if not (self.scale.is_discrete or self.scale.is_censored):
            return self._z(response), self._z(response)
        start, end = self.bounded.interval(response)
        if self.scale.axis.period:  # both ends go the same way round as the middle
            half = (end - start)[:, None] / 2 / self.sd
            return self._z(response) - half, self._z(response) + half
        return self._z(start), self._z(end)

    def _chances(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Of lying below and above z. Each is summed from tails, which keep their precision."""
        signed, passed = pt.sign(z) * self.family.cdf(-abs(z)), (pt.sign(z) + 1) / 2
        below, above = passed - signed, 1 - passed + signed
        return (self.weight * below).sum(axis=-1), (self.weight * above).sum(axis=-1)

    def _log_mass(self, response: Tensor) -> Tensor:
        of_lapse = self.bounded.lapse_mass(response)
        if isinstance(self.scale, CategoryScale) and len(self.scale.categories.labels) == 2:
            # Each interval has one end, which more than halves the work.
            edge = self._z(data(self.scale.categories.boundaries[0]) + 0 * response)
            chances = self.family.cdf(edge * (1 - 2 * response)[:, None])
            return self._or_lapse((self.weight * chances).sum(axis=-1) + 1e-300, of_lapse)
        # By symmetry, work in the lower tail, where the CDF keeps its precision.
        z_start, z_end = self._z_interval(response)
        ends = pt.minimum(z_end, -z_start), pt.minimum(z_start, -z_end)
        if self.lapses:  # which keep the sum from underflowing, so it needs no logs
            upper, lower = map(self.family.cdf, ends)
            return self._or_lapse((self.weight * (upper - lower)).sum(axis=-1) + 1e-300, of_lapse)
        upper, lower = map(self.family.log_cdf, ends)
        return self._mix(upper + pt.log(-pt.expm1(lower - upper)), self.weight, of_lapse)

    def _mix(self, log_member: Tensor, weight: Tensor, of_lapse: Tensor) -> Tensor:
        if not self.lapses:
            return pt.logsumexp(log_member + pt.log(weight + 1e-300), axis=-1)
        # Lapses keep the sum from underflowing, so it needs no detour through logs.
        return self._or_lapse((weight * pt.exp(log_member)).sum(axis=-1), of_lapse)

    def _or_lapse(self, on_task: Tensor, of_lapse: Tensor) -> Tensor:
        return pt.log((1 - self.lapse[:, 0]) * on_task + self.lapse[:, 0] * of_lapse)
