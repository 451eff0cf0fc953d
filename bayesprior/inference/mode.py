"""Finding the centre of the posterior, and the coordinates in which to sample around it."""

from dataclasses import dataclass

import numpy as np

from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.inference.curvature import measure
from bayesprior.inference.native import NativeDensity
from bayesprior.inference.optimising import maximise
from bayesprior.inference.profiling import along_the_ridge
from bayesprior.inference.whitening import Curvature, Whitening

ROUNDS = 8
STEEP = 2.0  # a slope, per SD, that no peak has
PROBES = 16  # of the curvature, in each chain
CLOSE = 3.0  # in nats: a second mode this near gets half the chains, so that R-hat can tell
ROUNDING = 0.4  # of kinks in the noise, in its SDs


@dataclass(frozen=True)
class Mode:
    """`density` takes points that are whitened by `curvature`, as `point` is."""

    density: NativeDensity
    curvature: Curvature
    point: Array

    @property
    def height(self) -> float:
        """About the log of the posterior mass around it."""
        return self.density(self.point)[0]


def find_mode(
    whitening: Whitening, compiled: NativeDensity | None = None, start: Array | None = None
) -> Mode:
    """Climb, whiten where the climb ended, and repeat.

    The Jacobian of the whitening stands in for integrating out the coefficients, so the
    hyperparameters settle near their marginal mode, not in the neck of a funnel.
    """
    density, hyper = compiled or whitening.compile(), whitening.layout.hyper
    point = np.zeros(whitening.layout.size) if start is None else start
    curvature = whitening.flat(point)
    density = _given(density, curvature, ROUNDING)
    if not np.isfinite(density(point)[0]):
        raise InputError(
            "The model gives these trials no finite likelihood, even at typical parameters. Check "
            "any fixed prior or function of your own for zeros, infinities and NaN."
        )
    for attempt in range(ROUNDS):
        # Hyperparameters wait for a first curvature, and then move only as far as it holds.
        end = _climb(density.with_leading(curvature.arrays), point, hyper, 1.5 * min(attempt, 1))
        moved = np.abs(end - point).max()
        curvature, point = measure(whitening, density, whitening.plain(end, curvature)[None])
        if attempt and moved < 0.1:
            break
    for _ in range(2):
        height, slope = density.with_leading(curvature.arrays)(point)
        if np.abs(slope[hyper:]).max(initial=0) > STEEP:
            # The climb has caught on a spike, so the curvature is taken from around it.
            nearby = point + np.random.default_rng(0).normal(0, 0.1, (PROBES, len(point)))
            plain = np.apply_along_axis(whitening.plain, -1, nearby, curvature)
            around, centre = measure(whitening, density, plain)
            if density.with_leading(around.arrays)(centre)[0] > height - len(point):
                curvature, point = around, centre
    return Mode(_given(density, curvature), curvature, point)


def find_modes(whitening: Whitening, has_mirror_image: bool) -> tuple[Mode, Array]:
    """The highest mode, and in its coordinates the place of each that matters."""
    mode = find_mode(whitening)
    if not has_mirror_image:
        return mode, mode.point[None]
    opposite = -whitening.plain(mode.point, mode.curvature)
    opposite[: whitening.layout.hyper] = 0
    modes = mode, find_mode(whitening, mode.density, opposite)
    other, best = sorted(modes, key=lambda each: each.height)
    is_close = best.height - other.height < CLOSE
    rival = whitening.whitened(whitening.plain(other.point, other.curvature), best.curvature)
    return best, np.array([best.point, rival] if is_close else [best.point])


def for_nuts(whitening: Whitening, mode: Mode, centres: Array) -> tuple[Mode, Array]:
    """With coordinates that follow any long ridge, and the other modes' places in them."""
    bent = _bent(whitening, mode)
    others = [whitening.plain(each, mode.curvature) for each in centres[1:]]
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


def _given(density: NativeDensity, curvature: Curvature, rounding: float = 0.0) -> NativeDensity:
    return density.with_leading([*curvature.arrays, rounding])


def recentre(whitening: Whitening, mode: Mode, points: Array) -> tuple[Mode, Array]:
    """Coordinates that suit where chains have got to, and each chain's last point in them.

    The climb can end on a minor peak, or on one whose curvature is not typical.
    """
    late = points[:, np.linspace(0.6 * points.shape[1], points.shape[1] - 1, PROBES).astype(int)]
    plain = np.apply_along_axis(whitening.plain, -1, late, mode.curvature)
    rounded = _given(mode.density, mode.curvature, ROUNDING)
    curvature, centre = measure(whitening, rounded, plain.reshape(-1, plain.shape[-1]))
    mode = _bent(whitening, Mode(mode.density.with_leading(curvature.arrays), curvature, centre))
    return mode, np.array([whitening.whitened(each, mode.curvature) for each in plain[:, -1]])


def _climb(density: NativeDensity, start: Array, hyper: int, leeway: float) -> Array:
    return maximise(density, start, np.where(np.arange(len(start)) < hyper, leeway, np.inf))
