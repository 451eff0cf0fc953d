"""The generative PyMC model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pytensor.graph.replace import graph_replace

from bayesprior.core.design import SUBJECT, Design
from bayesprior.core.history import History
from bayesprior.core.scope import Scope
from bayesprior.graphs import Array, Tensor, data, in_double_precision
from bayesprior.model.forward import answering_of
from bayesprior.model.latents import PyMCLatents
from bayesprior.model.pooling import Pooled
from bayesprior.model.reported import PADDING, POPULATION, Reported, values_of, weights_of
from bayesprior.model.spec import ModelSpec
from bayesprior.noise.responses import Responses


@dataclass(frozen=True)
class Observations:
    """Responses, how many trials each stands for, and which of `rows` has its distribution.

    With a `history` each is one trial's, and that distribution is moved by what came before it.
    """

    rows: Array
    which: Array
    values: Array
    weights: Array
    own_rows: Array
    history: History | None = None

    @classmethod
    def of(cls, response: Array, history: History | None = None) -> "Observations":
        rows = np.flatnonzero(~np.isnan(response))
        return cls(rows, np.arange(len(rows)), response[rows], np.ones(len(rows)), rows, history)


@dataclass(frozen=True)
class Built:
    model: pm.Model
    latents: PyMCLatents
    reported: Reported  # the model's deterministics
    first_subject: Reported  # in a pooled group, that one subject's parameters
    responses: Responses  # as a graph of the random variables
    observed: Observations
    scope: Scope
    has_mirror_image: bool  # whether negating the coefficients gives a second mode

    @property
    def has_ridges(self) -> bool:
        """Whether any parameters are known to trade off against others."""
        return bool(self.scope.ridges or self.scope.on_offer)

    def labelled(self, graphs: Reported, arrays: Mapping[str, Array]) -> xr.Dataset:
        """Draws of some graphs, each chains × draws × its own shape, with their coordinates."""
        draws = xr.Dataset({x: (("chain", "draw", *graphs[x][0]), arrays[x]) for x in arrays})
        coords = self.model.coords
        return draws.assign_coords(
            {dim: list(coords.get(dim) or range(n)) for dim, n in draws.sizes.items()}
        )

    def log_posterior(self, log_likelihood: Tensor | None = None) -> Tensor:
        """With the observed responses' likelihood, or another graph of the random variables."""
        model, observed = self.model, self.observed
        if log_likelihood is None:
            # The response's own logp is the same, but PyMC drops its every `disconnected_grad`.
            each = self.responses.log_likelihood(data(observed.values))
            log_likelihood = (data(observed.weights) * each).sum()
        return _log_hyperprior(model) + model.replace_rvs_by_values([log_likelihood])[0]


def _log_hyperprior(model: pm.Model) -> Tensor:
    """The variables are independent, so this is `model.logp` of them without its slow rewrites."""
    terms = []
    for variable in model.free_RVs:
        value, transform = model.rvs_to_values[variable], model.rvs_to_transforms[variable]
        terms.append(pm.logp(variable, transform.backward(value) if transform else value).sum())
        terms += [transform.log_jac_det(value).sum()] if transform else []
    return pt.add(*terms) if terms else pt.zeros(())


@in_double_precision
def build(spec: ModelSpec, design: Design, trials: pd.DataFrame, observed: Observations) -> Built:
    answering, scope = answering_of(spec, design, trials, observed.rows, observed.history)
    responses = answering.responses(scope, observed.own_rows, observed.own_rows, observed.which)
    axis, latents = design.axis, PyMCLatents()
    coords = {
        "trial": observed.own_rows,
        "theta": axis.theta[axis.window],
        **design.coords,
    }
    if axis.cells > axis.size:
        coords["theta" + PADDING] = np.delete(axis.theta, axis.window)
    values: dict[Tensor, Tensor] = {}
    reported: Reported = {}
    first_subject: Reported = {}
    with pm.Model(coords=coords) as model:
        for name, slot in scope.slots.items():
            pooled = Pooled.random(slot.unknown, design, latents)
            values[slot.values] = slot.values.type.filter_variable(pooled.at(slot.levels))
            reported |= values_of(name, pooled, slot.factors, axis)
            weights = weights_of(pooled) if slot.unknown.terms(design) else {}
            if weights:
                model.add_coord(f"{name}_coefficient", range(slot.unknown.size or 1))
                reported |= weights
            if design.has_population and SUBJECT in slot.levels:
                reported |= values_of(POPULATION + name, pooled, slot.factors[1:], axis)
                first_subject |= values_of(name, pooled, slot.factors[1:], axis, {SUBJECT: 0})
                first_subject |= {k: (d[1:], w[0]) for k, (d, w) in weights.items() if SUBJECT in d}
        for name, (dims, value) in reported.items():
            pm.Deterministic(name, value, dims=dims or None)
        parameters = graph_replace(list(responses.parameters.values()), values, strict=False)
        responses = responses.given(*parameters)
        _observe(responses, observed.values)
    dims = model.named_vars_to_dims
    reported = {v.name: (tuple(dims.get(v.name, ())), v) for v in model.deterministics}
    return Built(
        model,
        latents,
        reported,
        first_subject,
        responses,
        observed,
        scope,
        spec.task.has_mirror_image,
    )


def _observe(responses: Responses, observed: Array) -> None:
    # PyMC keeps these two functions for good, so they must not hold this fit's graph and data.
    form = responses.given(*[None] * len(responses.parameters))

    def logp(value: Tensor, *parameters: Tensor) -> Tensor:
        return form.given(*parameters).log_likelihood(value)

    def random(*parameters: Array, rng: np.random.Generator, size: Any) -> Array:
        return form.given(*parameters).draw(rng)

    pm.CustomDist(
        "response",
        *responses.parameters.values(),
        logp=logp,
        random=random,
        signature=",".join(f"({name})" for name in responses.parameters) + "->()",
        observed=pm.Data("recorded_response", observed, dims="trial"),
        dims="trial",
    )
