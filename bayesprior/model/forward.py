"""From a model's named parameters to the distribution of each response, as a graph."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesprior.core.design import Design
from bayesprior.core.estimates import Estimates
from bayesprior.core.history import History
from bayesprior.core.questions import ABOVE
from bayesprior.core.scope import Scope
from bayesprior.graphs import Array, in_double_precision
from bayesprior.model.asking import asked_in
from bayesprior.model.spec import ModelSpec, run_columns, terms_of
from bayesprior.noise.answering import Answering
from bayesprior.noise.responses import Responses


def estimates_of(
    spec: ModelSpec, design: Design, trials: pd.DataFrame, rows: Array, history: History | None
) -> tuple[Estimates, Scope]:
    """The graph from the parameters, which the scope holds, to the observer's estimates."""
    on_offer: Any = {x.name: x for t in terms_of(spec) for x in t.parameters(spec.task, design)}
    scope = Scope(design, trials, rows, run_columns(spec), history, on_offer)
    scope.asked = asked_in(spec, design, scope.current)
    answer = spec.observer.reports if scope.asked else spec.observer.estimates
    return answer(spec.task, scope), scope


def answering_of(
    spec: ModelSpec, design: Design, trials: pd.DataFrame, rows: Array, history: History | None
) -> tuple[Answering, Scope]:
    """The same, on through every nuisance term."""
    estimates, scope = estimates_of(spec, design, trials, rows, history)
    answering = spec.noise.answering(estimates, spec.task, design.axis)
    if ABOVE in design.asks:
        sigma = 1.0 if design.has_only_chances else answering.sigma
        answering = replace(answering, chances=estimates, sigma=sigma)
    for term in (each for each in terms_of(spec) if each.stage):
        parameters = term.parameters(spec.task, design)
        if parameters and design.has_only_chances:
            continue
        if all(slots := [scope.nuisance(each.name) for each in parameters]):
            answering = term.apply(answering, [slot.column() for slot in slots if slot], scope)
    return answering, scope


@in_double_precision
def responses_of(
    spec: ModelSpec,
    design: Design,
    trials: pd.DataFrame,
    rows: Array | None = None,
    history: History | None = None,
) -> tuple[Responses, Scope]:
    """The same, on to the responses in `rows`. With no history, no trial leans on another."""
    rows = covered = np.arange(len(trials)) if rows is None else rows
    if history and history.earlier is not None:
        covered = _with(covered, history.earlier[rows])
    if history and design.accumulates:  # where an error lingers from the row before
        covered = _with(covered, history.previous[covered])
    answering, scope = answering_of(spec, design, trials, covered, history)
    return answering.responses(scope, rows, covered, np.arange(len(covered))), scope


def _with(rows: Array, more: Array) -> Array:
    return np.r_[rows, np.setdiff1d(more, np.r_[rows, -1])]
