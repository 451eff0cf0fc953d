"""What nuisance terms need to know of the record: the order of its rows, and its steps."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesprior.core.axis import Axis
from bayesprior.core.design import Design, Steps
from bayesprior.core.history import RUNNING_SHARE, History, is_sorted
from bayesprior.data import trials as table
from bayesprior.graphs import Array
from bayesprior.model.asking import earlier_reports, is_chance, previous_trials
from bayesprior.model.build import Observations
from bayesprior.model.designing import design_of
from bayesprior.model.responses import by_scale
from bayesprior.model.spec import ModelSpec, terms_of
from bayesprior.noise.steps import has_repeats, read_steps
from bayesprior.nuisance import Heaping, Repeats
from bayesprior.nuisance.heaping import steps_named
from bayesprior.nuisance.repeats import REPEAT_RATE


def as_recorded(spec: ModelSpec, design: Design, trials: pd.DataFrame, response: Array) -> Design:
    """The design with what a table of real responses adds to it."""
    if leans(spec):
        previous = _trusted_previous(spec, design, trials, response)
        design = replace(design, has_history=bool((previous >= 0).any()))
    if not any(isinstance(each, Heaping | Repeats) for each in terms_of(spec)):
        return design
    steps = _steps(spec, design, trials, np.where(is_chance(spec, trials), np.nan, response))
    if design.has_history and Repeats() in terms_of(spec):
        steps = replace(steps, repeats=has_repeats(response, previous, steps.unit))
    return _with_steps(design, steps)


def to_simulate(spec: ModelSpec, trials: pd.DataFrame, asked: Collection[str] = ()) -> Design:
    """The design of trials that are yet to be shown, with heaps for any parameters `asked` for."""
    has_history = leans(spec) and bool((previous_trials(spec, trials) >= 0).any())
    design = replace(design_of(spec, trials), has_history=has_history)
    steps = _steps(spec, design, trials, np.full(len(trials), np.nan), steps_named(asked))
    return _with_steps(design, replace(steps, repeats=design.has_history and REPEAT_RATE in asked))


def observations(
    spec: ModelSpec, design: Design, trials: pd.DataFrame, response: Array
) -> Observations:
    return Observations.of(response, history_of(spec, design, trials))


def history_of(spec: ModelSpec, design: Design, trials: pd.DataFrame) -> History | None:
    """None unless the model has a use for it, and the table has responses."""
    if not (needs_history(spec, design) and table.matching(trials, spec.response)):
        return None
    response = by_scale(spec, trials, spec.noise.scale(spec.task, design.axis).read_cells)
    previous = _trusted_previous(spec, design, trials, response)
    return history_given(spec, design.axis, trials, previous)(response)


def history_given(
    spec: ModelSpec, axis: Axis, trials: pd.DataFrame, previous: Array
) -> Callable[[Array], History]:
    """A function of the responses."""
    stimulus = np.where(spec.task.is_blank(trials), np.nan, spec.task.ml_estimate(trials, axis))
    earlier = earlier_reports(spec, trials, axis)
    return lambda response: History.of(axis, stimulus, response, previous, earlier)


def needs_history(spec: ModelSpec, design: Design) -> bool:
    return (design.has_history and leans(spec)) or bool(spec.questions)


def leans(spec: ModelSpec) -> bool:
    return any(each.uses_history for each in terms_of(spec))


def in_sorted_order(
    spec: ModelSpec, design: Design, trials: pd.DataFrame, response: Array
) -> Array:
    """Which rows are of a subject whose trials have been sorted by stimulus, response or error."""
    axis, previous = design.axis, previous_trials(spec, trials)
    subject = np.zeros(len(trials), dtype=int)
    if spec.subject:
        subject = pd.factorize(table.labels(trials, spec.subject))[0]
    stimulus = spec.task.ml_estimate(trials, axis)
    keys = [stimulus, response, axis.onto(response), axis.wrap(response - stimulus)]
    found = np.any([is_sorted(each, previous, subject) for each in keys], axis=0)
    # Evidence that builds up from row to row is in order, however steadily it leads one way.
    continues, pairs = spec.task.continues(trials, previous), np.bincount(subject, previous >= 0)
    return (found & (np.bincount(subject, continues) <= RUNNING_SHARE * pairs))[subject]


def _trusted_previous(
    spec: ModelSpec, design: Design, trials: pd.DataFrame, response: Array
) -> Array:
    is_out = in_sorted_order(spec, design, trials, response)
    return np.where(is_out, -1, previous_trials(spec, trials))


def _steps(
    spec: ModelSpec,
    design: Design,
    trials: pd.DataFrame,
    response: Array,
    asked: Sequence[float] = (),
) -> Steps:
    scale = spec.noise.scale(spec.task, design.axis)
    scale = scale.within(scale.ends_in(trials))
    for term in terms_of(spec):
        if isinstance(term, Heaping):
            return read_steps(response, scale, term.steps or asked or None)
    return replace(read_steps(response, scale, ()), is_coarse=False)


def _with_steps(design: Design, steps: Steps) -> Design:
    return (
        replace(design, steps=steps) if steps.heaps or steps.is_coarse or steps.repeats else design
    )
