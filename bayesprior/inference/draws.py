"""From whitened points to named draws."""

import numpy as np
import xarray as xr
from pytensor.graph.replace import graph_replace

from bayesprior.graphs import BLOCK_VALUES, Array, Tensor, blocks, data, over_draws
from bayesprior.inference.mode import Mode
from bayesprior.inference.whitening import Whitening
from bayesprior.model.build import PADDING, Built, Reported

SINGLE_PRECISION_FROM = 20_000_000  # values in one variable


def name_draws(
    built: Built, whitening: Whitening, mode: Mode, points: Array, seed: int
) -> dict[str, xr.Dataset]:
    """The groups `posterior` and, where they apply, `padding` and `new_subject`."""
    model, values = built.model, {}
    for variable, value in whitening.values.items():
        transform = model.rvs_to_transforms[variable]
        values[variable] = transform.backward(value) if transform else value
    given = dict(zip(whitening.curvature.arrays, map(data, mode.curvature.arrays), strict=True))

    def evaluate(reported: Reported, values: dict[Tensor, Tensor], points: Array) -> xr.Dataset:
        graphs = graph_replace([graph for _, graph in reported.values()], values, strict=False)
        graphs = dict(zip(reported, graph_replace(graphs, given, strict=False), strict=True))
        arrays = _in_blocks(whitening, graphs, points)
        variables = {name: (("chain", "draw", *reported[name][0]), arrays[name]) for name in arrays}
        draws = xr.Dataset(variables)
        labels = {dim: list(model.coords.get(dim) or range(n)) for dim, n in draws.sizes.items()}
        return draws.assign_coords(labels)

    posterior = evaluate(built.reported, values, points)
    padding = [name for name in posterior.data_vars if str(name).endswith(PADDING)]
    groups = {"posterior": posterior.drop_dims("theta" + PADDING, errors="ignore")}
    if padding:
        groups["padding"] = posterior[padding]
    if built.first_subject:
        # A subject's own variables are standard normal, so fresh ones make a new subject.
        layout, fresh = whitening.layout, points.copy()
        own = fresh[..., layout.hyper + layout.shared :]
        own[..., : layout.own] = np.random.default_rng([seed, 1]).normal(
            size=own[..., : layout.own].shape
        )
        groups["new_subject"] = evaluate(
            built.first_subject, values | whitening.unwhitened_own, fresh
        )
    return groups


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
