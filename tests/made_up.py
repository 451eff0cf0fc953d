"""Fits whose draws are made by hand, for tests of what is done with draws. Nothing compiles."""

import numpy as np
import xarray as xr

from bayesprior.api.fit import with_methods
from bayesprior.fit.extended import evaluated
from bayesprior.fit.fitting import as_result, prepare
from bayesprior.inference.draws import as_groups, named_graphs
from bayesprior.inference.options import Options, Sampling
from bayesprior.inference.sampling.convergence import Convergence
from bayesprior.model.build import build
from bayesprior.model.record import observations


def made_up_fit(model, trials, blur=0.02, draws=60, **centres):
    """Each standard normal variable of the model lies within `blur` of its centre, or of 0."""
    design, trials, response = prepare(model, trials)
    built = build(model, design, trials, observations(model, design, trials, response))
    rng, variables = np.random.default_rng(0), xr.Dataset()
    for name in (each.name for each in built.model.free_RVs):
        dims = built.model.named_vars_to_dims.get(name, ())
        shape = 2, draws, *(len(built.model.coords[dim]) for dim in dims)
        centre = centres.pop(name.removesuffix("_z"), 0)
        variables[name] = ("chain", "draw", *dims), centre + blur * rng.normal(size=shape)
    assert not centres
    groups = as_groups(built, evaluated(built, named_graphs(built), variables))
    if built.first_subject:
        fresh = variables.map(
            lambda x: x.copy(data=rng.normal(size=x.shape)) if "subject" in x.dims else x
        )
        groups["new_subject"] = evaluated(built, built.first_subject, fresh)
    groups["sample_stats"] = xr.Dataset({"divergences": (("chain", "draw"), np.zeros((2, draws)))})
    sampling = Sampling(Options(seed=0), Convergence(0, 1.0, 1000.0), 1, 0.9, 1)
    return with_methods(as_result(model, design, trials, response, groups, sampling))


def with_prior(fit, curves):
    """The fit of one subject, with these draws × θ as its prior."""
    prior = fit.posterior["prior"]
    curves = np.resize(curves, prior.shape)
    density = curves / (curves * fit.axis.inside.widths).sum(axis=-1, keepdims=True)
    posterior = fit.posterior.assign(prior=prior.copy(data=density))
    return type(fit)(
        fit.spec,
        fit.record,
        fit.design,
        fit.trials,
        {**fit.groups, "posterior": posterior},
        fit.sampling,
        fit.versions,
    )
