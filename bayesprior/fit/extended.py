"""A result from draws that the user made, of a model that they extended by hand."""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pytensor.graph.replace import graph_replace

from bayesprior.core.vectorised import over_draws
from bayesprior.errors import InputError
from bayesprior.fit.fitting import as_result, prepare
from bayesprior.fit.result import Result
from bayesprior.graphs import NUMPY_MODE, Array, in_double_precision
from bayesprior.inference.draws import as_groups, named_graphs
from bayesprior.inference.options import Options, Sampling
from bayesprior.inference.sampling.convergence import Convergence
from bayesprior.inference.sampling.nuts import statistics
from bayesprior.model.build import Built, build
from bayesprior.model.record import observations
from bayesprior.model.reported import Reported
from bayesprior.model.spec import ModelSpec


@in_double_precision
def from_trace(spec: ModelSpec, extended: pm.Model, trace: Any, trials: pd.DataFrame) -> Result:
    design, trials, response = prepare(spec, trials)
    built = build(spec, design, trials, observations(spec, design, trials, response))
    posterior = _posterior(trace, built)
    graphs = named_graphs(built)
    groups = as_groups(built, evaluated(built, graphs, posterior))
    added = [name for name in posterior.data_vars if name not in built.model.named_vars]
    groups["posterior"] = groups["posterior"].merge(posterior[added], join="override")
    if built.first_subject:
        groups["new_subject"] = evaluated(built, built.first_subject, _newcomers(built, posterior))
    groups["sample_stats"] = stats = statistics(trace).drop_attrs()
    options = Options(draws=posterior.sizes["draw"], chains=posterior.sizes["chain"], seed=0)
    found = Convergence.of_nuts(groups["posterior"], stats)
    sampling = Sampling(options, found, 1, None, 1, backend=None)
    result = as_result(spec, design, trials, response, groups, sampling)
    _check_same_likelihood(result, extended, posterior)
    return result


def _posterior(trace: Any, built: Built) -> xr.Dataset:
    if not isinstance(trace, xr.DataTree) or trace.get("sample_stats") is None:
        raise InputError("Give the trace that pymc.sample returned.")
    posterior = trace["posterior"].to_dataset().drop_attrs()
    for variable in built.model.free_RVs:
        dims = built.model.named_vars_to_dims.get(variable.name, ())
        shape = tuple(len(built.model.coords[dim]) for dim in dims)
        if variable.name not in posterior or posterior[variable.name].shape[2:] != shape:
            raise InputError(
                f"The trace has no {variable.name!r} of shape {shape}. Sample every variable of "
                "model.build(trials), and give the same model and trials here."
            )
    return posterior.assign_coords({dim: range(posterior.sizes[dim]) for dim in ("chain", "draw")})


def evaluated(built: Built, graphs: Reported, posterior: xr.Dataset) -> xr.Dataset:
    variables, lead = built.model.free_RVs, (posterior.sizes["chain"], posterior.sizes["draw"])
    inputs = [pt.tensor(shape=each.type.shape) for each in variables]
    given = dict(zip(variables, inputs, strict=True))
    outputs = graph_replace([graph for _, graph in graphs.values()], given, strict=False)
    draws = (posterior[each.name].to_numpy() for each in variables)
    arrays = over_draws(inputs, dict(zip(graphs, outputs, strict=True)))(
        *(each.reshape(-1, *each.shape[2:]) for each in draws)
    )
    return built.labelled(graphs, {k: v.reshape(*lead, *v.shape[1:]) for k, v in arrays.items()})


def _newcomers(built: Built, posterior: xr.Dataset) -> xr.Dataset:
    """A subject's variables are standard normal, so fresh ones make a new subject."""
    rng = np.random.default_rng(0)
    names = [each.variable.name for each in built.latents.coefficients if each.per_subject]
    return posterior.assign(
        {x: posterior[x].copy(data=rng.normal(size=posterior[x].shape)) for x in names}
    )


def _check_same_likelihood(result: Result, extended: pm.Model, posterior: xr.Dataset) -> None:
    """Scores, predictions and LOO come from the package's own likelihood, so it must still hold."""
    theirs: Array = np.full(1, np.nan)
    if "response" in extended.named_vars:
        first = xr.DataTree.from_dict({"posterior": posterior.isel(chain=[0], draw=[0])})
        settings = {"progressbar": False, "compile_kwargs": {"mode": NUMPY_MODE}}
        with np.errstate(all="ignore"):
            found = pm.compute_log_likelihood(
                first, var_names=["response"], model=extended, **settings
            )
        theirs = found["log_likelihood"]["response"].to_numpy().ravel()
    ours = result.draws_of("log_likelihood", slice(None), np.arange(1))[0]
    if theirs.shape != ours.shape or not np.allclose(theirs, ours, atol=1e-6):
        raise InputError(
            "The PyMC model gives these responses another likelihood than this model does, so a "
            "Fit would score and predict them wrongly. An extension may add variables, data and "
            "potentials. To change the responses themselves, write an observer or a nuisance term."
        )
