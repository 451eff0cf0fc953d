"""What nuisance terms need to know of the record: the order of its rows, and its steps."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesprior import trials as table
from bayesprior.design import Design
from bayesprior.graphs import Array
from bayesprior.history import History, is_sorted, previous_rows
from bayesprior.model.build import Observations
from bayesprior.model.spec import ModelSpec
from bayesprior.noise.steps import read_steps
from bayesprior.nuisance import Heaping
from bayesprior.nuisance.pulls import Pull


def as_recorded(spec: ModelSpec, design: Design, trials: pd.DataFrame, response: Array) -> Design:
    """The design with what a table of real responses adds to it."""
    history = _history(spec, design, trials, response) if leans(spec) else None
    return _with_steps(spec, replace(design, has_history=history is not None), response)


def to_simulate(spec: ModelSpec, trials: pd.DataFrame) -> Design:
    """The design of trials that are yet to be shown, in the table's order."""
    has_history = leans(spec) and bool((previous_rows(trials, spec.runs) >= 0).any())
    return _with_steps(spec, replace(spec.design(trials), has_history=has_history), np.zeros(0))


def observations(
    spec: ModelSpec, design: Design, trials: pd.DataFrame, response: Array
) -> Observations:
    return Observations.of(response, history_of(spec, design, trials))


def history_of(spec: ModelSpec, design: Design, trials: pd.DataFrame) -> History | None:
    """None unless the model has a use for it, and the table has responses in a telling order."""
    if not (design.has_history and leans(spec) and table.matching(trials, spec.response)):
        return None
    scale = spec.noise.scale(spec.task, design.axis)
    return _history(spec, design, trials, scale.read_cells(spec.rescaled(trials), spec.response))


def leans(spec: ModelSpec) -> bool:
    return any(isinstance(each, Pull) for each in spec.terms())


def in_sorted_order(
    spec: ModelSpec, design: Design, trials: pd.DataFrame, response: Array
) -> Array:
    """Which rows are of a subject whose trials have been sorted by stimulus, response or error."""
    axis, previous = design.axis, previous_rows(trials, spec.runs)
    subject = np.zeros(len(trials), dtype=int)
    if spec.subject:
        subject = pd.factorize(table.labels(trials, spec.subject))[0]
    stimulus = spec.task.face_value(trials, axis)
    keys = [stimulus, response, axis.wrap(response - stimulus)]
    keys += [axis.onto(response)] * axis.is_circle
    found = np.any([is_sorted(each, previous, subject) for each in keys], axis=0)
    # Evidence that builds up from row to row is in order, however steadily it leads one way.
    continues, pairs = spec.task.continues(trials, previous), previous >= 0
    return (found & (np.bincount(subject, continues) <= np.bincount(subject, pairs) / 2))[subject]


def _history(
    spec: ModelSpec, design: Design, trials: pd.DataFrame, response: Array
) -> History | None:
    previous = previous_rows(trials, spec.runs)
    previous = np.where(in_sorted_order(spec, design, trials, response), -1, previous)
    history = History.of(design.axis, spec.task.face_value(trials, design.axis), response, previous)
    return None if history.is_empty else history


def _with_steps(spec: ModelSpec, design: Design, response: Array) -> Design:
    for term in spec.terms():
        if isinstance(term, Heaping):
            scale = spec.noise.scale(spec.task, design.axis)
            return replace(design, steps=read_steps(response, scale, term.steps))
    return design
