"""From whitened points to named draws."""

from itertools import permutations, product

import numpy as np
import pytensor.tensor as pt
import xarray as xr
from pytensor.graph.replace import graph_replace

from bayesprior.design import SUBJECT
from bayesprior.graphs import Array, Tensor, data
from bayesprior.inference.mode import Mode
from bayesprior.inference.whitening import Whitening
from bayesprior.model.build import PADDING, Built, Reported
from bayesprior.vectorised import BLOCK_VALUES, blocks, over_draws

SINGLE_PRECISION_FROM = 20_000_000  # values in one variable


def name_draws(
    built: Built, whitening: Whitening, mode: Mode, points: Array
) -> dict[str, xr.Dataset]:
    """The groups `posterior`, `log_prior`, `standardised` and, if the grid has any, `padding`."""
    hyperprior: Reported = {"hyperprior": ((), sum(built.latents.top_level, pt.zeros(())))}
    numbers = (f"{name}_z" for name, slot in built.scope.slots.items() if not slot.unknown.on_grid)
    names = [*(each.name for each in built.latents.hyperparameters), *numbers]
    dims = built.model.named_vars_to_dims
    top: Reported = {x: (tuple(dims.get(x, ())), built.model[x]) for x in names if x in built.model}
    drawn = _evaluate(built, whitening, mode, built.reported | hyperprior | top, points)
    posterior = drawn[list(built.reported)]
    groups = {"posterior": posterior.drop_dims("theta" + PADDING, errors="ignore")}
    groups["log_prior"] = drawn[["hyperprior"]]
    groups["standardised"] = drawn[list(top)].rename({name: name[:-2] for name in top})
    if padding := [name for name in posterior.data_vars if str(name).endswith(PADDING)]:
        groups["padding"] = posterior[padding]
    return groups


def subject_draws(
    built: Built, whitening: Whitening, mode: Mode, points: Array, seed: int
) -> dict[str, xr.Dataset]:
    """The groups `subject_terms` and `new_subject`, of a pooled fit."""
    layout, fresh = whitening.layout, points.copy()
    own = fresh[..., layout.hyper + layout.shared :]
    ratio: Reported = {"log_ratio": ((SUBJECT,), whitening.own_log_density)}
    terms = _evaluate(built, whitening, mode, ratio, points)
    terms -= _normal_fit(own.reshape(*points.shape[:2], layout.subjects, layout.own))
    # A subject's own variables are standard normal, so fresh ones make a new subject.
    first = own[..., : layout.own]
    first[:] = np.random.default_rng([seed, 1]).normal(size=first.shape)
    new = _evaluate(built, whitening, mode, built.first_subject, fresh, whitening.unwhitened_own)
    return {"subject_terms": terms, "new_subject": new}


def _evaluate(
    built: Built,
    whitening: Whitening,
    mode: Mode,
    reported: Reported,
    points: Array,
    instead: dict[Tensor, Tensor] | None = None,
) -> xr.Dataset:
    values = whitening.constrained() | (instead or {})
    given = dict(zip(whitening.curvature.arrays, map(data, mode.curvature.arrays), strict=True))
    graphs = graph_replace([graph for _, graph in reported.values()], values, strict=False)
    graphs = dict(zip(reported, graph_replace(graphs, given, strict=False), strict=True))
    arrays = _in_blocks(whitening, graphs, points)
    draws = xr.Dataset(
        {name: (("chain", "draw", *reported[name][0]), arrays[name]) for name in arrays}
    )
    coords = built.model.coords
    return draws.assign_coords(
        {dim: list(coords.get(dim) or range(n)) for dim, n in draws.sizes.items()}
    )


def _normal_fit(own: Array) -> Array:
    """The log density of each subject's draws under a normal that is fitted to the other half.

    With a subject's likelihood and density under the population, it gives importance weights that
    leave out the subject with their own parameters integrated over.
    """
    log_density, halves = np.zeros(own.shape[:3]), np.array_split(np.arange(own.shape[1]), 2)
    for subject, (half, other) in product(range(own.shape[2]), permutations(halves)):
        fitted = own[:, other, subject].reshape(-1, own.shape[3])
        # Drawn toward the identity, which whitening aims at, by as many draws as dimensions.
        covariance = len(fitted) * np.cov(fitted.T) + own.shape[3] * np.eye(own.shape[3])
        root = np.linalg.cholesky(covariance / (len(fitted) + own.shape[3]))
        z = (own[:, half, subject] - fitted.mean(axis=0)) @ np.linalg.inv(root).T
        log_density[:, half, subject] = -(z**2).sum(axis=-1) / 2 - np.log(np.diag(root)).sum()
    return log_density


def _in_blocks(whitening: Whitening, graphs: dict[str, Tensor], points: Array) -> dict[str, Array]:
    function, flat = over_draws([whitening.point], graphs), points.reshape(-1, points.shape[-1])
    first = function(flat[:1])
    arrays: dict[str, Array] = {
        name: np.empty((len(flat), *one.shape[1:]), _precision(len(flat) * one.size))
        for name, one in first.items()
    }
    work = max(flat.shape[1] * (1 + whitening.layout.own), *(one.size for one in first.values()))
    for block in blocks(len(flat), BLOCK_VALUES // work):
        for name, values in function(flat[block]).items():
            arrays[name][block] = values
    return {name: each.reshape(*points.shape[:2], *each.shape[1:]) for name, each in arrays.items()}


def _precision(values: int) -> type:
    return np.float32 if values >= SINGLE_PRECISION_FROM else np.float64
