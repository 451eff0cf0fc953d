"""Measuring the curvature that a `Whitening` undoes."""

from typing import Any

import numpy as np

from bayesprior.graphs import Array
from bayesprior.inference.native import NativeDensity
from bayesprior.inference.whitening import Block, Curvature, Layout, Whitening


def measure(whitening: Whitening, density: NativeDensity, plain: Array) -> tuple[Curvature, Array]:
    """The mean curvature at some plain points, and their centre in its coordinates."""
    layout, reference = whitening.layout, plain.mean(axis=0)
    flat = whitening.flat(reference)
    density = density.with_leading(flat.arrays)
    points = [_rescaled(whitening, point, reference, flat) for point in plain]
    shared, own, across = _trimmed_mean([_precision(density, point, layout) for point in points])
    hyper, shared_at, own_at = layout.split(np.mean(points, axis=0))

    own_root = root_of(own)
    own_diagonal = np.diagonal(own_root, axis1=-2, axis2=-1)[..., None]
    reach = np.linalg.solve(own_root.swapaxes(-1, -2), across)
    shared_root = root_of(shared - np.einsum("sij,sik->jk", reach, reach, optimize=True))
    coupling = reach * own_diagonal
    own_block = _factored(flat.own, own_root, own_at)
    curvature = Curvature(
        _factored(flat.shared, shared_root, shared_at),
        own_block._replace(pull=own_block.pull + coupling @ shared_at),
        coupling.reshape(flat.coupling.shape),
        flat.bend,
    )
    return curvature, np.concatenate([hyper, np.zeros(layout.size - layout.hyper)])


def _rescaled(whitening: Whitening, plain: Array, reference: Array, flat: Curvature) -> Array:
    """The point with the reference's hyperparameters that gives the same likelihood."""
    (_, shared, own), scales = whitening.layout.split(plain), whitening.log_scales_at(plain)
    shared = shared * np.exp(scales[0] - flat.shared.log_scale)
    own = own * np.exp(scales[1] - flat.own.log_scale)
    return np.concatenate([reference[: whitening.layout.hyper], shared, own.ravel()])


def _precision(density: NativeDensity, point: Array, layout: Layout) -> tuple[Array, Array, Array]:
    """Blocks of minus the Hessian, from differences of gradients.

    Subjects do not interact, so one step moves the same coefficient of all of them.
    """
    step, base = 1e-5, density(point)[1]

    def response_to(moved: Any) -> tuple[Array, Array, Array]:
        nudge = np.zeros_like(point)
        nudge[moved] = step
        ahead = (base - density(point + nudge)[1]) / step
        behind = (density(point - nudge)[1] - base) / step
        # Climbs tend to end beside a kink, across which a difference is no curvature.
        return layout.split(np.where(abs(ahead) > 2 * abs(behind) + 1, behind, ahead))

    shared, own = np.zeros((layout.shared,) * 2), np.zeros((layout.subjects, *(layout.own,) * 2))
    across = np.zeros((layout.subjects, layout.own, layout.shared))
    for i in range(layout.shared):
        _, shared[:, i], across[..., i] = response_to(layout.hyper + i)
    for i in range(layout.own):
        own[..., i] = response_to(slice(layout.hyper + layout.shared + i, None, layout.own))[2]
    return shared, own, across


def _trimmed_mean(probes: list[tuple[Array, Array, Array]]) -> list[Array]:
    """Of the half that are nearest to their median, as a probe may have landed on a spike.

    Every block takes the same probes: the shared block's curvature is a small difference of them.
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


def _factored(flat: Block, root: Array, mode: Array) -> Block:
    diagonal = np.diagonal(root, axis1=-2, axis2=-1)
    pull = diagonal * (root @ mode[..., None])[..., 0]
    unmix = np.linalg.inv(root / diagonal[..., None])
    return Block(flat.log_scale, np.maximum(diagonal**2 - 1, 0), pull, unmix)
