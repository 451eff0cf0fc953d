"""Measuring the curvature that a `Whitening` undoes."""

from typing import Any

import numpy as np

from bayesprior.graphs import Array
from bayesprior.inference.backends.base import Density
from bayesprior.inference.coordinates.blocks import Block, Curvature, Layout
from bayesprior.inference.coordinates.whitening import Whitening


def measure(
    whitening: Whitening, density: Density, unconstrained: Array
) -> tuple[Curvature, Array]:
    """The mean curvature at some unconstrained points, and their centre in its coordinates.

    Subjects are eliminated first, so the population's block is a Schur complement.
    """
    layout, reference = whitening.layout, unconstrained.mean(axis=0)
    identity = whitening.identity(reference)
    density = density.given(identity.arrays)
    points = [_rescaled(whitening, point, reference, identity) for point in unconstrained]
    population, subject, across = _trimmed_mean(
        [_precision(density, point, layout) for point in points]
    )
    hyper, population_at, subject_at = layout.split(np.mean(points, axis=0))

    subject_root = root_of(subject)
    subject_diagonal = np.diagonal(subject_root, axis1=-2, axis2=-1)[..., None]
    reach = np.linalg.solve(subject_root.swapaxes(-1, -2), across)
    population_root = root_of(population - np.einsum("sij,sik->jk", reach, reach, optimize=True))
    coupling = reach * subject_diagonal
    subject_block = _factored(identity.subject, subject_root, subject_at)
    curvature = Curvature(
        _factored(identity.population, population_root, population_at),
        subject_block._replace(pull=subject_block.pull + coupling @ population_at),
        coupling.reshape(identity.coupling.shape),
        identity.bend,
    )
    return curvature, np.concatenate([hyper, np.zeros(layout.size - layout.hyper)])


def _rescaled(
    whitening: Whitening, unconstrained: Array, reference: Array, identity: Curvature
) -> Array:
    """The point with the reference's hyperparameters that gives the same likelihood."""
    (_, population, subject), scales = (
        whitening.layout.split(unconstrained),
        whitening.log_scales_at(unconstrained),
    )
    population = population * np.exp(scales[0] - identity.population.log_scale)
    subject = subject * np.exp(scales[1] - identity.subject.log_scale)
    return np.concatenate([reference[: whitening.layout.hyper], population, subject.ravel()])


def _precision(density: Density, point: Array, layout: Layout) -> tuple[Array, Array, Array]:
    """Blocks of minus the Hessian, from differences of gradients.

    Subjects do not interact, so one step moves the same coefficient of all of them.
    """
    step, base = 1e-5, density(point)[1]

    def response_to(moved: Any) -> tuple[Array, Array, Array]:
        nudge = np.zeros_like(point)
        nudge[moved] = step
        ahead = (base - density(point + nudge)[1]) / step
        behind = (density(point - nudge)[1] - base) / step
        # Optimisers tend to end beside a kink, across which a difference is no curvature.
        return layout.split(np.where(abs(ahead) > 2 * abs(behind) + 1, behind, ahead))

    population, subject = (
        np.zeros((layout.population,) * 2),
        np.zeros((layout.subjects, *(layout.per_subject,) * 2)),
    )
    across = np.zeros((layout.subjects, layout.per_subject, layout.population))
    for i in range(layout.population):
        _, population[:, i], across[..., i] = response_to(layout.hyper + i)
    for i in range(layout.per_subject):
        subject[..., i] = response_to(
            slice(layout.hyper + layout.population + i, None, layout.per_subject)
        )[2]
    return population, subject, across


def _trimmed_mean(probes: list[tuple[Array, Array, Array]]) -> list[Array]:
    """Of the half that are nearest to their median, as a probe may have landed on a spike.

    Every block takes the same probes: the population's curvature is a small difference of them.
    """
    blocks = [np.array(each) for each in zip(*probes, strict=True)]
    distance = sum(
        np.abs(each - np.median(each, axis=0)).sum(axis=tuple(range(1, each.ndim)))
        for each in blocks
    )
    nearest = np.argsort(distance)[: (len(probes) + 1) // 2]
    return [each[nearest].mean(axis=0) for each in blocks]


def root_of(precision: Array) -> Array:
    """The upper Cholesky factor, once no direction is left wider than under the hyperprior."""
    values, vectors = np.linalg.eigh((precision + precision.swapaxes(-1, -2)) / 2)
    clipped = (vectors * np.clip(values, 1, 1e12)[..., None, :]) @ vectors.swapaxes(-1, -2)
    return np.linalg.cholesky(clipped, upper=True)


def _factored(identity: Block, root: Array, mode: Array) -> Block:
    diagonal = np.diagonal(root, axis1=-2, axis2=-1)
    pull = diagonal * (root @ mode[..., None])[..., 0]
    unmix = np.linalg.inv(root / diagonal[..., None]) - np.eye(root.shape[-1])
    return Block(identity.log_scale, np.maximum(diagonal**2 - 1, 0), pull, unmix, diagonal**2)
