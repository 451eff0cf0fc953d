"""Finding the centre of the posterior, and the coordinates in which to sample around it."""

from dataclasses import dataclass

import numpy as np

from bayesprior.errors import InputError
from bayesprior.graphs import Array, numpy_function
from bayesprior.inference.backends.base import Density
from bayesprior.inference.coordinates.blocks import Curvature
from bayesprior.inference.coordinates.curvature import measure
from bayesprior.inference.coordinates.optimising import maximise
from bayesprior.inference.coordinates.profiling import along_the_ridge
from bayesprior.inference.coordinates.whitening import Whitening

ROUNDS = 8  # of optimising and whitening. Hyperparameters can then be 10 SDs from their start
LEEWAY = 1.5  # in SDs: how far hyperparameters move in a round, as the curvature holds no further
SETTLED = 0.1  # in SDs: a move too small to change the curvature
STEEP = 2.0  # a slope, per SD, that no peak has
PROBES = 16  # of the curvature, in each chain: enough to outvote one that lands on a spike
CLOSE = 3.0  # in nats: a second mode this near gets half the chains, so that R-hat can tell
ROUNDING = 0.4  # of kinks in the noise, in its SDs: wide enough to span several residuals


@dataclass(frozen=True)
class Mode:
    """`density` takes points that are whitened by `curvature`, as `point` is."""

    density: Density
    curvature: Curvature
    point: Array

    @property
    def height(self) -> float:
        """About the log of the posterior mass around it."""
        return self.density(self.point)[0]


def find_mode(
    whitening: Whitening, density: Density, start: Array | None = None, leeway: float = LEEWAY
) -> Mode:
    """Optimise, whiten at the optimum, and repeat.

    The Jacobian of the whitening stands in for integrating out the coefficients, so the
    hyperparameters settle near their marginal mode, not in the neck of a funnel.
    """
    hyper = whitening.layout.hyper
    point = np.zeros(whitening.layout.size) if start is None else start
    curvature, density = _unwhitened(whitening, density, point)
    for attempt in range(ROUNDS):
        # Hyperparameters wait for a first curvature.
        end = _optimise(density.given(curvature.arrays), point, hyper, leeway * min(attempt, 1))
        moved = np.abs(end - point).max()
        curvature, point = measure(
            whitening, density, whitening.unconstrained(end, curvature)[None]
        )
        if attempt and moved < SETTLED:
            break
    for _ in range(2):
        height, slope = density.given(curvature.arrays)(point)
        if np.abs(slope[hyper:]).max(initial=0) > STEEP:
            # The optimiser has caught on a spike, so the curvature is taken from around it.
            nearby = point + np.random.default_rng(0).normal(0, 0.1, (PROBES, len(point)))
            unconstrained = np.apply_along_axis(whitening.unconstrained, -1, nearby, curvature)
            around, centre = measure(whitening, density, unconstrained)
            if density.given(around.arrays)(centre)[0] > height - len(point):
                curvature, point = around, centre
    return Mode(_given(density, curvature), curvature, point)


def from_complete_pooling(whitening: Whitening, density: Density) -> tuple[Mode, Array]:
    """A start for a pilot run, with every subject at the population's optimum.

    Where subjects have few trials, the joint mode shapes the population so that their small effects
    do much, and chains do not leave it.
    """
    layout = whitening.layout
    start, leeway = np.zeros((2, layout.size))
    leeway[layout.hyper : layout.hyper + layout.population] = np.inf
    flat, density = _unwhitened(whitening, density, start)
    end = whitening.unconstrained(maximise(density, start, leeway), flat)
    curvature, point = measure(whitening, density, end[None])
    return Mode(_given(density, curvature), curvature, point), point[None]


def find_modes(
    whitening: Whitening, density: Density, has_mirror_image: bool, leeway: float = LEEWAY
) -> tuple[Mode, Array]:
    """The highest mode, and in its coordinates the place of each that matters."""
    mode = find_mode(whitening, density, leeway=leeway)
    if not has_mirror_image:
        return mode, mode.point[None]
    opposite = -whitening.unconstrained(mode.point, mode.curvature)
    opposite[: whitening.layout.hyper] = 0
    modes = mode, find_mode(whitening, mode.density, opposite, leeway)
    other, best = sorted(modes, key=lambda each: each.height)
    is_close = best.height - other.height < CLOSE
    rival = whitening.whitened(
        whitening.unconstrained(other.point, other.curvature), best.curvature
    )
    return best, np.array([best.point, rival] if is_close else [best.point])


def for_nuts(whitening: Whitening, mode: Mode, centres: Array) -> tuple[Mode, Array]:
    """With coordinates that follow any long ridge, and the other modes' places in them."""
    bent = _bent(whitening, mode)
    others = [whitening.unconstrained(each, mode.curvature) for each in centres[1:]]
    return bent, np.array([bent.point, *(whitening.whitened(x, bent.curvature) for x in others)])


def _bent(whitening: Whitening, mode: Mode) -> Mode:
    if not whitening.layout.ridge:
        return mode
    rounded = _given(mode.density, mode.curvature, ROUNDING)
    curvature = along_the_ridge(whitening, rounded, mode.curvature, mode.point)
    bent = Mode(_given(mode.density, curvature), curvature, mode.point)
    return bent if np.isfinite(bent.height) else mode


def scattered(mode: Mode, centres: Array, chains: int, seed: int) -> Array:
    """Starts about as far apart as the posterior is wide, so that R-hat means something."""
    scatter = np.random.default_rng(seed).uniform(-0.5, 0.5, (chains, centres.shape[1]))
    centres = np.resize(centres, scatter.shape)
    for centre, offset in zip(centres, scatter, strict=True):
        while offset.any() and not np.isfinite(mode.density(centre + offset)[0]):
            offset /= 4
    return centres + scatter


def _unwhitened(whitening: Whitening, density: Density, point: Array) -> tuple[Curvature, Density]:
    """What a search starts with, once it is known to be finite at `point`."""
    curvature = whitening.identity(point)
    density = _given(density, curvature, ROUNDING)
    if not np.isfinite(density(point)[0]):
        # Compiled code cannot raise, so any error in a user's part is found by running it plainly.
        graphs = whitening.at(whitening.point, curvature, [whitening.log_density])
        numpy_function([whitening.point], graphs)(point)
        raise InputError(
            "The model gives these trials no finite likelihood, even at typical parameters. Check "
            "any fixed prior or function of your own for zeros, infinities and NaN."
        )
    return curvature, density


def _given(density: Density, curvature: Curvature, rounding: float = 0.0) -> Density:
    return density.given([*curvature.arrays, rounding])


def recentre(whitening: Whitening, mode: Mode, points: Array) -> tuple[Mode, Array]:
    """Coordinates that suit where chains have got to, and each chain's last point in them.

    The optimiser can end on a minor peak, or on one whose curvature is not typical.
    """
    late = points[:, np.linspace(0.6 * points.shape[1], points.shape[1] - 1, PROBES).astype(int)]
    unconstrained = np.apply_along_axis(whitening.unconstrained, -1, late, mode.curvature)
    rounded = _given(mode.density, mode.curvature, ROUNDING)
    curvature, centre = measure(
        whitening, rounded, unconstrained.reshape(-1, unconstrained.shape[-1])
    )
    mode = _bent(whitening, Mode(mode.density.given(curvature.arrays), curvature, centre))
    return mode, np.array(
        [whitening.whitened(each, mode.curvature) for each in unconstrained[:, -1]]
    )


def _optimise(density: Density, start: Array, hyper: int, leeway: float) -> Array:
    return maximise(density, start, np.where(np.arange(len(start)) < hyper, leeway, np.inf))
