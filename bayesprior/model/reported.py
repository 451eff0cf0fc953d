"""An unknown's values as a fit reports them: labelled by level, with priors as densities."""

from collections.abc import Mapping
from math import prod

import numpy as np
import pytensor.tensor as pt

from bayesprior.core.axis import Axis
from bayesprior.core.beliefs import LEAST_MASS
from bayesprior.core.design import SUBJECT, Factor
from bayesprior.graphs import Tensor, data
from bayesprior.model.pooling import Pooled

PADDING = "_padding"  # suffix of a density's values outside the window
WEIGHTS = "_weights"  # and of an effect's, from which values at any covariates follow
POPULATION = "population_"

type Reported = dict[str, tuple[tuple[str, ...], Tensor]]  # by name: dimensions and graph


def values_of(
    name: str,
    pooled: Pooled,
    factors: tuple[Factor, ...],
    axis: Axis,
    held: Mapping[str, float] | None = None,
) -> Reported:
    """In every combination of the factors' levels, but for those `held` at one code.

    Otherwise a subject has their own covariates, and any other numeric one is at its mean.
    """
    held, has_subjects = held or {}, any(each.dim == SUBJECT for each in factors)
    own = [each for each in factors if each.of_subjects and has_subjects and each.dim not in held]
    shown = [each for each in factors if each.levels and each not in own and each.dim not in held]
    dims, shape = tuple(f.dim for f in shown), tuple(len(f.levels) for f in shown)
    levels = {dim: index.ravel() for dim, index in zip(dims, np.indices(shape), strict=True)}
    means = {each.dim: each.standard[0] for each in factors if each.standard}
    levels |= {dim: np.full(prod(shape), code) for dim, code in {**means, **held}.items()}
    levels |= {each.dim: np.array(each.of_subjects)[levels[SUBJECT]] for each in own}
    value = pooled.at(levels)
    if not pooled.unknown.on_grid:
        return {name: (dims, value.reshape(shape))}
    # A narrow prior far out in the padding may leave the window nothing to normalise by.
    # And a wild draw of a Laplace fit may overflow.
    mass = pt.minimum(value.reshape((*shape, axis.cells)), 1 / LEAST_MASS) + LEAST_MASS
    density = mass / mass[..., axis.window].sum(axis=-1, keepdims=True) / data(axis.widths)
    reported: Reported = {name: ((*dims, "theta"), density[..., axis.window])}
    if axis.cells > axis.size:
        outside = pt.concatenate([density[..., : axis.below], density[..., axis.window.stop :]], -1)
        reported[name + PADDING] = ((*dims, "theta" + PADDING), outside)
    return reported


def weights_of(pooled: Pooled) -> Reported:
    return {
        effect.name + WEIGHTS: (effect.dims(pooled.unknown), weights)
        for effect, weights in pooled.weights.items()
    }
