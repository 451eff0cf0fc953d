"""A fit as ArviZ takes it."""

import numpy as np
import xarray as xr

from bayesprior.analysis.shape import with_shapes
from bayesprior.core.design import SUBJECT
from bayesprior.fit.result import Result
from bayesprior.graphs import in_double_precision
from bayesprior.model.build import Observations, build
from bayesprior.model.simulate import draw_many

HYPERPRIOR_DRAWS = 500


def trace(fit: Result) -> xr.DataTree:
    """With the measures of the prior's shape, and the hyperprior's draws as the group `prior`."""
    groups = {name: node.to_dataset() for name, node in fit.tree.children.items()}
    groups["posterior"] = with_shapes(fit.posterior, fit.axis)
    if fit.spec is not None:
        groups["prior"] = with_shapes(_from_the_hyperprior(fit), fit.axis)
    return xr.DataTree.from_dict(groups)


@in_double_precision
def _from_the_hyperprior(fit: Result) -> xr.Dataset:
    """In a group, of the population alone."""
    one_trial = np.where(np.arange(len(fit.trials)) == fit.answered[0], fit.response_column, np.nan)
    built = build(fit.model, fit.design, fit.trials, Observations.of(one_trial))
    wanted = {
        name: (dims, graph)
        for name, (dims, graph) in built.reported.items()
        if name in fit.posterior and not (SUBJECT in dims and fit.design.has_population)
    }
    drawn = draw_many(built.model, [graph for _, graph in wanted.values()], HYPERPRIOR_DRAWS)
    return built.labelled(wanted, {k: x[None] for k, x in zip(wanted, drawn, strict=True)})
