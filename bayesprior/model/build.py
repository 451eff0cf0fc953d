"""The generative PyMC model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from bayesprior.design import SUBJECT, Design, Factor
from bayesprior.graphs import Array, Tensor, data
from bayesprior.model.latents import PyMCLatents
from bayesprior.model.pooling import Pooled
from bayesprior.model.spec import ModelSpec
from bayesprior.noise.responses import Responses

PADDING = "_padding"  # suffix of a density's values outside the window
POPULATION = "population_"


@dataclass(frozen=True)
class Built:
    model: pm.Model
    latents: PyMCLatents
    parameters: list[str]  # the names of the subject's own


def build(spec: ModelSpec, design: Design, trials: pd.DataFrame, response: Array) -> Built:
    """The model of the trials whose response is not NaN."""
    rows = np.flatnonzero(~np.isnan(response))
    responses, scope = spec.forward(design, trials, rows)
    axis, latents = design.axis, PyMCLatents()
    coords = {"trial": rows, "theta": axis.theta[axis.window], **design.coords}
    if axis.cells > axis.size:
        coords["theta" + PADDING] = np.delete(axis.theta, axis.window)
    with pm.Model(coords=coords) as model:
        values = {}
        for name, slot in scope.slots.items():
            pooled = Pooled(slot.unknown, slot.factors, design, latents)
            values[slot.values] = slot.values.type.filter_variable(pooled.at(slot.levels))
            _report(name, pooled, slot.factors, design)
            if design.factor(SUBJECT) and design.pooling == "partial":
                _report(POPULATION + name, pooled, slot.factors[1:], design)
        parameters = graph_replace(list(responses.parameters.values()), values, strict=False)
        _observe(responses.given(*parameters), response[rows])
    return Built(model, latents, list(scope.slots))


def _report(name: str, pooled: Pooled, factors: tuple[Factor, ...], design: Design) -> None:
    """Record an unknown's value in every combination of levels, in the user's terms."""
    dims, shape = tuple(f.dim for f in factors), tuple(len(f.levels) for f in factors)
    levels = {dim: index.ravel() for dim, index in zip(dims, np.indices(shape), strict=True)}
    value, axis = pooled.at(levels), design.axis
    if not pooled.unknown.on_grid:
        pm.Deterministic(name, value.reshape(shape), dims=dims or None)
        return
    mass = value.reshape((*shape, axis.cells))
    density = mass / mass[..., axis.window].sum(axis=-1, keepdims=True) / data(axis.widths)
    pm.Deterministic(name, density[..., axis.window], dims=(*dims, "theta"))
    if axis.cells > axis.size:
        outside = pt.concatenate([density[..., : axis.below], density[..., axis.window.stop :]], -1)
        pm.Deterministic(name + PADDING, outside, dims=(*dims, "theta" + PADDING))


def _observe(responses: Responses, observed: Array) -> None:
    def logp(value: Tensor, *parameters: Tensor) -> Tensor:
        return responses.given(*parameters).log_likelihood(value)

    def random(*parameters: Array, rng: np.random.Generator, size: Any) -> Array:
        return responses.given(*parameters).draw(rng)

    pm.CustomDist(
        "response",
        *responses.parameters.values(),
        logp=logp,
        random=random,
        signature="(a),(b),(c),(d)->()",
        observed=pm.Data("recorded_response", observed, dims="trial"),
        dims="trial",
    )
