"""Whether a grid is fine enough for the posterior that was found on it.

Beliefs are summed at the cells' centres. That fails where one cell spans several sensory SDs, as
it does at a peak of the prior under efficient coding, and a fit will then seek out such cells if
their error happens to suit the responses.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesprior.core.design import Design
from bayesprior.core.scope import Slot
from bayesprior.graphs import Array, evaluate, in_double_precision
from bayesprior.model.per_trial import ParameterDraws, PerTrial, Values
from bayesprior.priors import Dirichlet
from bayesprior.tasks.hidden import HiddenTask

MOST_CHANGE = 0.05  # in nats a trial: what moving each estimate by a twentieth of σ would do
DRAWS, TRIALS = 8, 600
NEAR_THE_FLOOR = 1.3
SHARPEST_BEND = 0.25  # of the log prior from cell to cell: that of an SD of two cells


@in_double_precision
def coarseness(forward: PerTrial, rows: Array, response: Array) -> str | None:
    """What shows the grid to be too coarse, if anything does."""
    task, axis, fitted = forward.spec.task, forward.design.axis, forward.parameters.fitted
    prior = getattr(forward.spec.observer, "prior", None)
    if isinstance(prior, Dirichlet) and prior.size == "cells":  # where the grid is the model
        return None
    if isinstance(task, HiddenTask):
        least = fitted["sensory_sigma"].mean(["chain", "draw"]).min()
        if least < NEAR_THE_FLOOR * task.sensory_floor(axis):
            return "sensory noise is near the least that it resolves"
    elif "prior" not in fitted or not _is_sharp(fitted["prior"].to_numpy()[:, -DRAWS:]):
        return None  # a recorded likelihood chose a grid that resolves it
    some = np.unique(np.linspace(0, len(rows) - 1, TRIALS).astype(int))
    draws = np.linspace(0, forward.parameters.count - 1, DRAWS).astype(int)
    finer = replace(
        forward,
        design=replace(forward.design, axis=axis.halved),
        parameters=_Interpolated(fitted, {}, forward.design),
    )
    before, after = (
        each.score("log_likelihood", rows[some], response[some], draws) for each in (forward, finer)
    )
    change = np.median(np.sqrt(np.mean((after - before) ** 2, axis=1)))
    found = f"halving its cells moves a trial's log-likelihood by {change:.2g}"
    return found if change > MOST_CHANGE else None


def _is_sharp(density: Array) -> bool:
    bend = np.abs(np.diff(np.log(density + 1e-30), 2))
    return bool(np.average(bend, weights=density[..., 1:-1] + 1e-30) > SHARPEST_BEND)


@dataclass(frozen=True)
class _Interpolated(ParameterDraws):
    """Draws that were made on the grid of `coarse`, for any other."""

    coarse: Design

    def of_slot(self, slot: Slot, design: Design) -> Values:
        values, axis = super().of_slot(slot, self.coarse), self.coarse.axis
        if not slot.unknown.on_grid or slot.unknown.terms(design):  # whose weights suit any grid
            return values
        if slot.unknown.size == 0:
            known = evaluate(slot.unknown.value(slot.unknown.typical()))[0]
            return lambda draws: np.broadcast_to(known, (*values(draws).shape[:-1], len(known)))
        return lambda draws: np.exp(
            axis.interpolated(np.log(values(draws).clip(1e-300, 1e300)), design.axis.position)
        )
