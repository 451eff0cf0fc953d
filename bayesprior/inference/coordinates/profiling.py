"""Following the curved ridge along which a few nuisance parameters trade off against the prior.

A weak design lets a bias move fifty times further than the prior can stray from the value that
makes up for it, so a straight line through the mode soon leaves the posterior. Here those few
parameters are set to values across their range, everything else is optimised at each, and a
polynomial through the optima becomes the centre of the whitening. That is a shear, so the change
of variables stays exact however well it fits.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.linalg import block_diag

from bayesprior.graphs import Array
from bayesprior.inference.backends.base import Density
from bayesprior.inference.coordinates.blocks import Curvature
from bayesprior.inference.coordinates.curvature import root_of
from bayesprior.inference.coordinates.optimising import maximise
from bayesprior.inference.coordinates.whitening import Whitening

# Probes for each parameter, and their SD. Each pass starts from the last one's bend.
PASSES = ((2, 0.8), (4, 1.2), (8, 1.3))
IN_THE_SLAB = 3.0  # a value of a spike's hyperparameter, at which the ridge is at its longest
PENALTY = 0.01  # on the polynomial's terms, of which there can be more than probes
DEPTH = 4.0  # in nats: a probe this far below the best is seldom visited, and has half the weight


class _Probe(NamedTuple):
    """The best that the other coefficients can do, at one `place` of the ridge's."""

    place: Array  # in reference units
    height: Array
    slope: Array  # of the height
    pull: Array  # what centres the other coefficients there


def along_the_ridge(
    whitening: Whitening, density: Density, curvature: Curvature, point: Array
) -> Curvature:
    """The curvature with a bend, for hyperparameters near those of the whitened `point`."""
    layout, count = whitening.layout, whitening.layout.ridge
    hyper = point[: layout.hyper].copy()
    hyper[whitening.spikes] = IN_THE_SLAB
    log_scale = whitening.log_scales_at(np.r_[hyper, point[layout.hyper :]])[0]
    shrink = curvature.population.scales(log_scale)[0]
    sequence, probes = stats.qmc.Halton(count, rng=0), list[_Probe]()
    for each, sd in PASSES:
        given = density.given(curvature.arrays)
        offsets = sd * stats.norm.ppf(sequence.random(each * count // 2 + 1)).clip(-2, 2)
        found = (_probe(whitening, given, curvature, hyper, z) for z in (*offsets, *-offsets))
        probes += filter(None, found)
        if len(probes) <= count:
            break
        curvature = _through(_Probe(*map(np.array, zip(*probes, strict=True))), curvature, shrink)
    return curvature


def _probe(
    whitening: Whitening, density: Density, curvature: Curvature, hyper: Array, offset: Array
) -> _Probe | None:
    block, count = curvature.population, len(offset)
    start = np.r_[hyper, np.zeros(len(block.pull) - count), offset]
    if not np.isfinite(density(start)[0]):
        return None
    leeway = np.zeros(len(start))
    leeway[len(hyper) : -count] = np.inf
    best = maximise(density, start, leeway, most_steps=25, flat=0.15)
    (height, slope), z = density(best), best[len(hyper) :]

    log_scale = whitening.log_scales_at(start)[0]
    sd, mix = block.scales(log_scale)[1], block.mixing()
    place = block.scaled(z, log_scale, block.pull)[-count:]
    # Until there is a bend, the straight part of the ridge is in `unmix`.
    pull = block.pull + curvature.bend.pull(place) + z / sd - mix[:, -count:] @ place / sd**2
    slope = mix[-count:, -count:].T @ (slope[-count:] / sd[-count:])
    return _Probe(place, height - np.log(sd).sum(), slope, pull[:-count])


def _through(probes: _Probe, curvature: Curvature, shrink: Array) -> Curvature:
    """Each field of `probes` has a first axis for them."""
    block, count = curvature.population, probes.place.shape[1]
    weights = 1 / (1 + ((probes.height.max() - probes.height) / DEPTH) ** 2)[:, None]
    centre, root = _marginal(probes, weights, shrink[-count:])

    bend = curvature.bend._replace(centre=centre, standardise=root)
    terms = weights * [np.r_[1, bend.features(each)] for each in probes.place]
    penalty = np.diag([1e-9] * (1 + count) + [PENALTY] * (terms.shape[1] - 1 - count))
    fitted = np.linalg.solve(terms.T @ terms + penalty, terms.T @ (weights * probes.pull)).T

    diagonal = np.diag(root)
    information = np.maximum(diagonal**2 - shrink[-count:] ** 2, 0)
    block = block._replace(
        information=np.r_[block.information[:-count], information],
        pull=np.r_[fitted[:, 0], diagonal * (root @ centre)],
        unmix=block_diag(
            block.unmix[:-count, :-count], np.linalg.inv(root) * diagonal - np.eye(count)
        ),
        diagonal=np.r_[block.diagonal[:-count], diagonal**2],
    )
    bend = bend._replace(weights=np.pad(fitted[:, 1:], [(0, count), (0, 0)]))
    return replace(curvature, population=block, bend=bend)


def _marginal(probes: _Probe, weights: Array, shrink: Array) -> tuple[Array, Array]:
    """The mean, and the root of the precision, of a normal that has about those slopes."""
    middle = np.average(probes.place, axis=0, weights=weights[:, 0] ** 2)
    # In SDs of the hyperprior, which is as wide as the normal may be.
    terms = np.column_stack([np.ones(len(weights)), (middle - probes.place) * shrink])
    fitted = np.linalg.lstsq(weights * terms, weights * probes.slope / shrink)[0]
    root = root_of(fitted[1:])
    step = np.linalg.solve(root.T, fitted[0])
    step /= max(1, np.linalg.norm(step) / 2)  # no further than probes go
    return middle + np.linalg.solve(root, step) / shrink, root * shrink
