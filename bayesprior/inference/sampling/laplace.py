"""A normal approximation at the mode, in whitened coordinates."""

import numpy as np
import xarray as xr

from bayesprior.graphs import Array
from bayesprior.inference.coordinates.mode import Mode
from bayesprior.inference.sampling.nuts import Run

STEP = 0.2  # in SDs. A mode often lies on a kink, which a small step takes for a vast curvature


def sample_laplace(mode: Mode, hyper: int, run: Run) -> tuple[Array, xr.Dataset]:
    """Independent points, with their log densities under the posterior and the approximation.

    Whitening has made the coefficients' precision the identity, so only the Hessian's rows
    for the `hyper` hyperparameters are left to measure.
    """
    size = len(mode.point)
    rows = [
        (mode.density(mode.point - step)[1] - mode.density(mode.point + step)[1]) / (2 * STEP)
        for step in STEP * np.eye(hyper, size)
    ]
    among, across = np.split(np.reshape(rows, (hyper, size)), [hyper], axis=1)
    precision, directions = np.linalg.eigh((among + among.T) / 2 - across @ across.T)

    noise = np.random.default_rng(run.seed).normal(size=(run.chains, run.draws, size))
    # No wider than the hyperprior, under which each is standard normal.
    shift = noise[..., :hyper] / np.sqrt(np.maximum(precision, 1)) @ directions.T
    points = mode.point + np.concatenate([shift, noise[..., hyper:] - shift @ across], axis=-1)
    log_p = np.apply_along_axis(lambda point: mode.density(point)[0], -1, points)
    log_q = -0.5 * (noise**2).sum(axis=-1)
    dims = ("chain", "draw")
    return points, xr.Dataset({"log_p": (dims, log_p), "log_q": (dims, log_q)})
