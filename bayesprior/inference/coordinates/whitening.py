"""An exact change of variables under which the posterior is close to a standard normal.

Given the hyperparameters, the coefficients are nearly normal. Their precision at a reference
point has a block for each subject and one for the population, and is factored as UᵀDU with U unit
triangular. Each element of D is the data's part plus the hyperprior's, and only the latter
follows the hyperparameters. So a coefficient that the data pin down is sampled centred, one that
they leave free is sampled non-centred, and neither makes a funnel (Papaspiliopoulos, Roberts and
Sköld 2007).

A *whitened* point is in these coordinates, and an *unconstrained* one in the model's own.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from bayesprior.core.design import SUBJECT
from bayesprior.graphs import KINK_ROUNDING, Array, Tensor, data, numpy_function
from bayesprior.inference.backends.base import Backend, Density, compile_density
from bayesprior.inference.coordinates.blocks import Bend, Block, Curvature, Layout
from bayesprior.inference.coordinates.ridge import long_ridge, straightened
from bayesprior.model.build import Built
from bayesprior.model.latents import Coefficients, PyMCLatents


class Whitening:
    """A model's log density as a function of a whitened point and a `Curvature`.

    Another `log_likelihood` may stand in for that of the model's responses, with its own `inputs`.
    """

    def __init__(
        self, built: Built, log_likelihood: Tensor | None = None, inputs: Sequence[Tensor] = ()
    ) -> None:
        self._inputs, self._transforms = inputs, built.model.rvs_to_transforms
        self._is_group = built.scope.design.has_population
        self.point, self.curvature = pt.vector("point"), Curvature.symbolic()
        self.values: dict[Tensor, Tensor] = {}  # by the model's random variable
        self.spikes: list[int] = []  # the places in a point of spike-and-slab hyperparameters
        self.unwhitened_subjects: dict[Tensor, Tensor] = {}  # their part of the point, as it is
        self.subject_log_density: Tensor = None  # of that part under the population, by subject

        self.population, self.subject, ridge = _blocks_of(built)
        subjects = len(built.model.coords[SUBJECT]) if self.subject else 0
        self.layout = Layout(
            self._take_hyperparameters(built.latents, subjects),
            sum(prod(each.shape) for each in self.population),
            subjects,
            sum(prod(each.shape[1:]) for each in self.subject),
            ridge,
        )
        log_scales = self._log_scales(self.population, 0), self._log_scales(self.subject, 1)
        scaled, population, log_jacobian = self._take_population(log_scales[0])
        subject, subject_jacobian = self._take_subjects(log_scales[1], scaled)
        moved, stretch = straightened(built, self.values)
        self.values |= moved
        if self.subject:
            squares = (
                (self.values[c.variable] ** 2).sum(range(1, len(c.shape))) for c in self.subject
            )
            self.subject_log_density = subject_jacobian + stretch - sum(squares) / 2

        by_value = {built.model.rvs_to_values[rv]: value for rv, value in self.values.items()}
        self.log_density = graph_replace(built.log_posterior(log_likelihood), by_value) + (
            log_jacobian + pt.sum(subject_jacobian) + pt.sum(stretch)
        )
        whole = pt.concatenate([self.point[: data(self.layout.hyper)], population, subject])
        self._unconstrained = numpy_function([self.point, *self.curvature.arrays], [whole])
        self.log_scales_at = numpy_function([self.point], log_scales)

    def compile(self, backend: Backend = "fast") -> Density:
        """Its inputs are a curvature's arrays, the rounding of kinks, then `inputs`."""
        rounding = pt.scalar()
        log_density = graph_replace(self.log_density, {KINK_ROUNDING: rounding}, strict=False)
        inputs = [*self.curvature.arrays, rounding, *self._inputs]
        return compile_density(self.point, inputs, log_density, backend)

    def constrained(self) -> dict[Tensor, Tensor]:
        """Each random variable's value, as a graph of the point and the curvature."""
        return {
            variable: transform.backward(value)
            if (transform := self._transforms[variable])
            else value
            for variable, value in self.values.items()
        }

    def at(self, point: Tensor, curvature: Curvature, graphs: Sequence[Tensor]) -> list[Tensor]:
        """Graphs of this whitening's point and curvature, at another point and a known one."""
        given = dict(zip(self.curvature.arrays, map(data, curvature.arrays), strict=True))
        given |= {} if point is self.point else {self.point: point}
        return graph_replace(list(graphs), given, strict=False)

    def unconstrained(self, point: Array, curvature: Curvature) -> Array:
        """From a whitened point."""
        return self._unconstrained(point, *curvature.arrays)[0]

    def whitened(self, unconstrained: Array, curvature: Curvature) -> Array:
        """The inverse of `unconstrained`."""
        hyper, population, subject = self.layout.split(unconstrained)
        log_scales, block = self.log_scales_at(unconstrained), curvature.population
        scaled = population / block.scales(log_scales[0])[0]
        bend = curvature.bend.pull(scaled[len(scaled) - self.layout.ridge :])
        damping = self._damping(block, log_scales[0])
        population = block.invert(population, log_scales[0], block.pull + bend, damping)
        pull = curvature.subject.pull - (curvature.coupling @ scaled).reshape(subject.shape)
        damping = self._damping(curvature.subject, log_scales[1])
        subject = curvature.subject.invert(subject, log_scales[1], pull, damping)
        return np.concatenate([hyper, population, subject.ravel()])

    def identity(self, point: Array) -> Curvature:
        """The curvature that changes nothing, with this point's hyperparameters as reference."""
        log_scales, layout = self.log_scales_at(point), self.layout

        def block(log_scale: Array, *shape: int) -> Block:
            none, unmix = np.zeros(shape), np.zeros((*shape, shape[-1]))
            return Block(np.broadcast_to(log_scale, shape), none, none, unmix, none + 1)

        return Curvature(
            block(log_scales[0], layout.population),
            block(log_scales[1], layout.subjects, layout.per_subject),
            np.zeros((layout.subjects * layout.per_subject, layout.population)),
            Bend.straight(layout.population, layout.ridge),
        )

    def _damping(self, block: Block, log_scale: Any) -> Any:
        """A group's spreads can shrink to nothing, and its coefficients then must not move.

        One subject's are pinned so tightly that any change to the mixing would cost far more.
        """
        return block.damping(log_scale) if self._is_group else 1.0

    def _take_hyperparameters(self, latents: PyMCLatents, subjects: int) -> int:
        """They are not whitened. Returns their number."""
        start = 0
        for each in latents.hyperparameters:
            self.spikes += [start] * (each.role == "spike")
            stop = start + (subjects if each.variable.ndim else 1)
            place = slice(data(start), data(stop)) if each.variable.ndim else start
            self.values[each.variable], start = self.point[place], stop
        return start

    def _take_population(self, log_scale: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Its coefficients in reference units, in the model's, and the log Jacobian."""
        layout, block = self.layout, self.curvature.population
        if not self.population:
            return pt.zeros(0), pt.zeros(0), 0.0
        z, pull = (
            self.point[data(layout.hyper) : data(layout.hyper + layout.population)],
            block.pull,
        )
        if layout.ridge:
            pull += self.curvature.bend.pull(block.scaled(z, log_scale, pull)[-layout.ridge :])
        damping = self._damping(block, log_scale)
        scaled, values, log_jacobian = block.transform(z, log_scale, pull, damping)
        self.values |= _separate(self.population, values)
        return scaled, values, log_jacobian

    def _take_subjects(self, log_scale: Tensor, population: Tensor) -> tuple[Tensor, Tensor]:
        """Their coefficients given the population's, and each subject's log Jacobian."""
        layout, pull = self.layout, self.curvature.subject.pull
        if not self.subject:
            return pt.zeros(0), 0.0
        if self.population:
            pull -= (self.curvature.coupling @ population).reshape(pull.shape)
        z = self.point[data(layout.hyper + layout.population) :]
        z = z.reshape((data(layout.subjects), data(layout.per_subject)))
        damping = self._damping(self.curvature.subject, log_scale)
        _, values, log_jacobian = self.curvature.subject.transform(z, log_scale, pull, damping)
        self.values |= _separate(self.subject, values)
        self.unwhitened_subjects = _separate(self.subject, z)
        return values.ravel(), log_jacobian

    def _log_scales(self, block: list[Coefficients], lead: int) -> Tensor:
        """Of a block's hyperprior. `lead` is 1 if its variables have a first axis for subjects."""
        pieces, by_subject = [], any(c.log_scale.ndim == len(c.shape) for c in block)
        for each in block:
            log_scale = graph_replace(each.log_scale, self.values, strict=False)
            rows = each.shape[:lead] if by_subject else ()
            full = log_scale + data(np.zeros((*rows, *each.shape[lead:])))
            pieces.append(full.reshape((data(rows[0]), -1)) if rows else full.ravel())
        return pt.concatenate(pieces, axis=-1) if pieces else pt.zeros((0,) * (1 + lead))


def _blocks_of(built: Built) -> tuple[list[Coefficients], list[Coefficients], int]:
    """The population's coefficients, each subject's, and how many of the former are a ridge's."""
    latents = built.latents
    population = _in_order([c for c in latents.coefficients if not c.per_subject], latents)
    subject = [each for each in latents.coefficients if each.per_subject]
    subject = subject if built.first_subject else _in_order(subject, latents)  # effects suit any
    # In a group the optima lie far from the typical draws, and a bend through them misleads.
    ridge = [] if subject else long_ridge(built)
    return [each for each in population if each not in ridge] + ridge, subject, len(ridge)


def _in_order(block: list[Coefficients], latents: PyMCLatents) -> list[Coefficients]:
    """U mixes later coefficients into earlier ones, which fails for one whose scale shrinks.

    So those with a fixed scale go first, then a prior's, then the effects of conditions.
    """
    ordered = block[::-1]  # which puts the prior, the first to be declared, after its equals
    ordered.sort(key=lambda each: (each.per_contrast, not latents.is_fixed(each.log_scale)))
    return ordered


def _separate(block: list[Coefficients], values: Tensor) -> dict[Tensor, Tensor]:
    """Each variable's part of a block, in its own shape."""
    start, lead, pieces = 0, values.ndim - 1, {}
    for each in block:
        stop, rank = start + prod(each.shape[lead:]), len(each.shape) - lead
        piece = values[..., data(start) : data(stop)] if rank else values[..., data(start)]
        pieces[each.variable] = piece.reshape([*map(data, each.shape)]) if rank > 1 else piece
        start = stop
    return pieces
