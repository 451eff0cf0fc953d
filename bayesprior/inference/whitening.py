"""An exact change of variables under which the posterior is close to a standard normal.

Given the hyperparameters, the coefficients are nearly normal. Their precision at a reference
point has a block for each subject and a shared block, and is factored as UᵀDU with U unit
triangular. Each element of D is the data's part plus the hyperprior's, and only the latter
follows the hyperparameters. So a coefficient that the data pin down is sampled centred, one that
they leave free is sampled non-centred, and neither makes a funnel.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from bayesprior.design import SUBJECT
from bayesprior.graphs import KINK_ROUNDING, Array, Tensor, data, numpy_function
from bayesprior.inference.cache import with_sound_cache
from bayesprior.inference.native import NativeDensity, compile_density
from bayesprior.inference.ridge import long_ridge, straightened
from bayesprior.model.build import Built
from bayesprior.model.latents import Coefficients, PyMCLatents

BEND_REACH = 6.0  # in SDs: where a bend's polynomial has levelled off


class Block(NamedTuple):
    """The curvature of the shared coefficients or, with a leading axis, of each subject's."""

    log_scale: Any  # the hyperprior's, at the reference point
    information: Any  # the data's part of D
    pull: Any  # D · U · mode
    unmix: Any  # U⁻¹

    def transform(self, z: Tensor, log_scale: Tensor, pull: Tensor) -> tuple[Tensor, ...]:
        """The coefficients in reference units, in the model's units, and the log Jacobian."""
        shrink, sd = self.scales(log_scale)
        scaled = self.scaled(z, log_scale, pull)
        return scaled, scaled * shrink, pt.log(sd * shrink).sum(axis=-1)

    def scaled(self, z: Any, log_scale: Any, pull: Any) -> Any:
        """The first of those alone. Of graphs or of arrays."""
        sd = self.scales(log_scale)[1]
        mixed = (pull * sd + z) * sd
        return self.unmix @ mixed if z.ndim == 1 else (self.unmix * mixed[:, None, :]).sum(-1)

    def invert(self, values: Array, log_scale: Array, pull: Array) -> Array:
        """From coefficients in the model's units to z."""
        shrink, sd = self.scales(log_scale)
        mixed = np.linalg.solve(self.unmix, (values / shrink)[..., None])[..., 0]
        return mixed / sd - pull * sd

    def scales(self, log_scale: Any) -> tuple[Any, Any]:
        """The model's unit in reference units, and D^-½. Of graphs or of arrays."""
        shrink = np.exp(self.log_scale - log_scale)
        return shrink, 1 / np.sqrt(self.information + shrink**2)


class Bend(NamedTuple):
    """How the other coefficients' pull follows the last few shared ones, along a curved ridge."""

    centre: Any  # of those few, in reference units
    standardise: Any  # from there to SDs
    weights: Any  # shared coefficients × features

    def features(self, place: Any) -> Any:
        """The place in SDs, then every product of two or three of them, levelled off far out."""
        z = self.standardise @ (place - self.centre)
        near = z / np.sqrt(1 + (z / BEND_REACH) ** 2)
        squares = (near[:, None] * near).ravel()
        join = np.concatenate if isinstance(place, np.ndarray) else pt.concatenate
        return join([z, squares, (squares[:, None] * near).ravel()])

    def pull(self, place: Any) -> Any:
        return self.weights @ self.features(place)


@dataclass(frozen=True)
class Curvature:
    shared: Block
    own: Block
    coupling: Any  # D · U between each subject's coefficients and the shared ones
    bend: Bend

    @property
    def arrays(self) -> list[Any]:
        return [*self.shared, *self.own, self.coupling, *self.bend]


@dataclass(frozen=True)
class Layout:
    """A point is the hyperparameters, then the shared coefficients, then each subject's."""

    hyper: int
    shared: int
    subjects: int
    own: int
    ridge: int = 0  # how many of the shared ones, at their end, a `Bend` follows

    @property
    def size(self) -> int:
        return self.hyper + self.shared + self.subjects * self.own

    def split(self, point: Array) -> tuple[Array, Array, Array]:
        hyper, shared, own = np.split(point, [self.hyper, self.hyper + self.shared])
        return hyper, shared, own.reshape(self.subjects, self.own)


class Whitening:
    """A model's log density as a function of a whitened point and a `Curvature`.

    Another `log_likelihood` may stand in for that of the model's responses, with its own `inputs`.
    """

    def __init__(
        self, built: Built, log_likelihood: Tensor | None = None, inputs: Sequence[Tensor] = ()
    ) -> None:
        model, latents, self._inputs = built.model, built.latents, inputs
        self._transforms = model.rvs_to_transforms
        shared = _in_order([each for each in latents.coefficients if not each.per_subject], latents)
        ridge = long_ridge(built, shared)
        shared = [each for each in shared if each not in ridge] + ridge
        own = [each for each in latents.coefficients if each.per_subject]
        own = own if built.first_subject else _in_order(own, latents)  # effects suit any order
        subjects = len(model.coords[SUBJECT]) if own else 0
        self.point = pt.vector("point")
        self.curvature = _symbolic_curvature()

        self.values: dict[Tensor, Tensor] = {}  # by the model's random variable
        self.unwhitened_own: dict[Tensor, Tensor] = {}  # the point's own part, taken as it is
        self.own_log_density: Tensor = None  # of that part under the population, by subject
        start, self.spikes = 0, []  # the latter, places in a point
        for each in latents.hyperparameters:
            self.spikes += [start] * (each.name.removesuffix("_z") in latents.spikes)
            stop = start + (subjects if each.ndim else 1)
            self.values[each] = (
                self.point[data(start) : data(stop)] if each.ndim else self.point[start]
            )
            start = stop
        sizes = sum(prod(c.shape) for c in shared), sum(prod(c.shape[1:]) for c in own)
        # In a group the optima lie far from the typical draws, and a bend through them misleads.
        bent = 0 if own else len(ridge)
        self.layout = Layout(start, sizes[0], subjects, sizes[1], bent)

        middle, log_jacobian = start + sizes[0], 0.0
        self._log_scales, plain = [pt.zeros(0), pt.zeros((0, 0))], [self.point[: data(start)]]
        own_pull = self.curvature.own.pull
        if shared:
            z, block = self.point[data(start) : data(middle)], self.curvature.shared
            self._log_scales[0] = self._join_log_scales(shared, 0)
            pull = block.pull
            if bent:
                place = block.scaled(z, self._log_scales[0], pull)[-bent:]
                pull = pull + self.curvature.bend.pull(place)
            scaled, values, log_jacobian = block.transform(z, self._log_scales[0], pull)
            own_pull = own_pull - (self.curvature.coupling @ scaled).reshape(own_pull.shape)
            self.values |= _separate(shared, values)
            plain.append(values)
        if own:
            z = self.point[data(middle) :].reshape((data(subjects), data(sizes[1])))
            self._log_scales[1] = self._join_log_scales(own, 1)
            _, values, own_jacobian = self.curvature.own.transform(z, self._log_scales[1], own_pull)
            log_jacobian = log_jacobian + own_jacobian.sum()
            self.values |= _separate(own, values)
            self.unwhitened_own = _separate(own, z)
            plain.append(values.ravel())

        moved, stretch = straightened(built, self.values)
        self.values |= moved
        log_jacobian = log_jacobian + pt.sum(stretch)
        if own:
            squares = ((self.values[c.variable] ** 2).sum(range(1, len(c.shape))) for c in own)
            self.own_log_density = own_jacobian + stretch - sum(squares) / 2
        by_value = {model.rvs_to_values[rv]: value for rv, value in self.values.items()}
        self.log_density = (
            graph_replace(built.log_posterior(log_likelihood), by_value) + log_jacobian
        )
        self._plain = numpy_function([self.point, *self.curvature.arrays], [pt.concatenate(plain)])
        self.log_scales_at = numpy_function([self.point], self._log_scales)

    def compile(self) -> NativeDensity:
        """Its leading inputs are a curvature's arrays, the rounding of kinks, then `inputs`."""
        rounding = pt.scalar()
        log_density = graph_replace(self.log_density, {KINK_ROUNDING: rounding}, strict=False)
        leading = [*self.curvature.arrays, rounding, *self._inputs]
        return with_sound_cache(lambda: compile_density(self.point, leading, log_density))

    def constrained(self) -> dict[Tensor, Tensor]:
        """Each random variable's value, as a graph of the point and the curvature."""
        return {
            variable: transform.backward(value)
            if (transform := self._transforms[variable])
            else value
            for variable, value in self.values.items()
        }

    def values_at(self, plain: Tensor) -> dict[Tensor, Tensor]:
        """The same, as a graph of a plain point."""
        flat = map(data, self.flat(np.zeros(self.layout.size)).arrays)
        given = dict(zip(self.curvature.arrays, flat, strict=True)) | {self.point: plain}
        values = self.constrained()
        return dict(
            zip(values, graph_replace(list(values.values()), given, strict=False), strict=True)
        )

    def plain(self, point: Array, curvature: Curvature) -> Array:
        """A whitened point in the model's own unconstrained variables."""
        return self._plain(point, *curvature.arrays)[0]

    def flat(self, point: Array) -> Curvature:
        """The curvature that changes nothing, with this point's hyperparameters as reference."""
        shared, own = self.log_scales_at(point)
        layout = self.layout

        def block(log_scale: Array, *shape: int) -> Block:
            identity = np.broadcast_to(np.eye(shape[-1]), (*shape, shape[-1]))
            return Block(
                np.broadcast_to(log_scale, shape), np.zeros(shape), np.zeros(shape), identity
            )

        coupling = np.zeros((layout.subjects * layout.own, layout.shared))
        features = layout.ridge + layout.ridge**2 + layout.ridge**3
        straight = Bend(
            np.zeros(layout.ridge), np.eye(layout.ridge), np.zeros((layout.shared, features))
        )
        blocks = block(shared, layout.shared), block(own, layout.subjects, layout.own)
        return Curvature(*blocks, coupling, straight)

    def whitened(self, plain: Array, curvature: Curvature) -> Array:
        """The inverse of `plain`."""
        (hyper, shared, own), scales = self.layout.split(plain), self.log_scales_at(plain)
        scaled = shared / curvature.shared.scales(scales[0])[0]
        bend = curvature.bend.pull(scaled[len(scaled) - self.layout.ridge :])
        shared = curvature.shared.invert(shared, scales[0], curvature.shared.pull + bend)
        own_pull = curvature.own.pull - (curvature.coupling @ scaled).reshape(own.shape)
        own = curvature.own.invert(own, scales[1], own_pull)
        return np.concatenate([hyper, shared, own.ravel()])

    def _join_log_scales(self, group: list[Coefficients], lead: int) -> Tensor:
        pieces, by_subject = [], any(c.log_scale.ndim == len(c.shape) for c in group)
        for each in group:
            log_scale = graph_replace(each.log_scale, self.values, strict=False)
            rows = each.shape[:lead] if by_subject else ()
            spread = log_scale + data(np.zeros((*rows, *each.shape[lead:])))
            pieces.append(spread.reshape((data(rows[0]), -1)) if rows else spread.ravel())
        return pt.concatenate(pieces, axis=-1)


def _in_order(group: list[Coefficients], latents: PyMCLatents) -> list[Coefficients]:
    """U mixes later coefficients into earlier ones, which fails for one whose scale shrinks.

    So those with a fixed scale go first, then a prior's waves, then the effects of conditions.
    """
    ordered = group[::-1]  # which puts the prior, the first to be declared, after its equals
    ordered.sort(key=lambda each: (each.per_contrast, not latents.is_fixed(each.log_scale)))
    return ordered


def _separate(group: list[Coefficients], values: Tensor) -> dict[Tensor, Tensor]:
    """Each variable's part of a block, in its own shape."""
    start, lead, pieces = 0, values.ndim - 1, {}
    for each in group:
        stop, rank = start + prod(each.shape[lead:]), len(each.shape) - lead
        piece = values[..., data(start) : data(stop)] if rank else values[..., data(start)]
        pieces[each.variable] = piece.reshape([*map(data, each.shape)]) if rank > 1 else piece
        start = stop
    return pieces


def _symbolic_curvature() -> Curvature:
    shared = Block(pt.vector(), pt.vector(), pt.vector(), pt.matrix())
    own = Block(pt.matrix(), pt.matrix(), pt.matrix(), pt.tensor3())
    return Curvature(shared, own, pt.matrix(), Bend(pt.vector(), *pt.matrices(2)))
