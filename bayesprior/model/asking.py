"""What a table's questions mean for its rows: which are checked together, and which go together."""

import numpy as np
import pandas as pd

from bayesprior.core.axis import Axis
from bayesprior.core.design import Design
from bayesprior.core.history import previous_rows, rows_before
from bayesprior.core.questions import ABOVE, ESTIMATE, QUANTILE, Asked
from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.model.spec import ModelSpec, run_columns
from bayesprior.tasks.hidden import HiddenTask

MOST_REPORTS = 8  # about one presentation
MOST_QUESTIONS = 60  # where the measurement is hidden, as each has a table of beliefs


def asked_in(spec: ModelSpec, design: Design, trials: pd.DataFrame) -> Asked | None:
    if not spec.questions:
        return None
    asked = spec.questions.read(trials)
    problem, remedy = "asks what the fitted trials did not", f"They had only {list(design.asks)}."
    table.refuse(trials, spec.questions.asked, ~np.isin(asked.kind, design.asks), problem, remedy)
    return asked


def kinds_asked(spec: ModelSpec, trials: pd.DataFrame, axis: Axis) -> tuple[str, ...]:
    """Once the questions are checked against the stimuli."""
    if not (questions := spec.questions):
        return ()
    asked = questions.read(trials)
    is_off = asked.is_chance & ((asked.detail <= axis.edges[0]) | (asked.detail >= axis.edges[-1]))
    if is_off.any():
        raise InputError(
            f"The probe in {table.name_rows(trials, np.flatnonzero(is_off))} is outside the range "
            f"of θ, {axis.edges[0]:.4g} to {axis.edges[-1]:.4g}. Give it in the stimuli's units."
        )
    count = len(set(zip(asked.kind, asked.detail, strict=True)))
    if isinstance(spec.task, HiddenTask) and count > MOST_QUESTIONS:
        raise InputError(
            f"There are {count:,} different levels and probes, and the limit for this task is "
            f"{MOST_QUESTIONS}. Round them."
        )
    earlier_reports(spec, trials, axis)
    return asked.kinds


def is_chance(spec: ModelSpec, trials: pd.DataFrame) -> Array:
    if not spec.questions:
        return np.zeros(len(trials), dtype=bool)
    return spec.questions.read(trials).is_chance


def previous_trials(spec: ModelSpec, trials: pd.DataFrame) -> Array:
    """For each row, the last that asked the like of it in its subject's sequence, or -1."""
    if not spec.questions:
        return previous_rows(trials, run_columns(spec))
    asked = spec.questions.read(trials)
    rank = pd.Series(asked.detail).groupby([_presentations(spec, trials), asked.kind]).rank("first")
    side = np.sign(asked.log_odds)
    previous = previous_rows(trials, run_columns(spec), asked.kind, side, rank.to_numpy())
    return np.where(asked.kind == ABOVE, -1, previous)


def earlier_reports(spec: ModelSpec, trials: pd.DataFrame, axis: Axis) -> Array | None:
    """For each row, those before it about the same presentation, padded with -1."""
    if not (spec.questions and spec.questions.trial):
        return None
    last, name = previous_rows(trials, (), _presentations(spec, trials)), spec.questions.trial
    remedy = "If trials are numbered afresh in each block, name the block's column as the sequence."
    stimulus = spec.task.ml_estimate(trials, axis)
    differs = (last >= 0) & (stimulus != stimulus[last])
    table.refuse(trials, name, differs, "is that of an earlier row with another stimulus", remedy)
    earlier = rows_before(last, np.arange(len(trials)), MOST_REPORTS)
    is_past = (earlier >= 0).sum(axis=1) == MOST_REPORTS
    table.refuse(trials, name, is_past, f"is shared by over {MOST_REPORTS} rows", remedy)
    return earlier if (last >= 0).any() else None


def in_order(spec: ModelSpec, trials: pd.DataFrame, response: Array) -> Array:
    """With each presentation's quantiles rising with their levels."""
    if not spec.questions:
        return response
    asked, ordered = spec.questions.read(trials), response.copy()
    rows = np.flatnonzero((asked.kind == QUANTILE) & ~np.isnan(response))
    shown, values = _presentations(spec, trials)[rows], response[rows]
    by_level = np.lexsort([values, asked.detail[rows], shown])
    ordered[rows[by_level]] = values[np.lexsort([values, shown])]
    return ordered


def with_example_questions(spec: ModelSpec, design: pd.DataFrame) -> pd.DataFrame:
    """Each trial as three rows, unless it has questions: an estimate, and an 80% interval."""
    if not spec.questions or table.matching(design, spec.questions.asked):
        return design
    names, count = spec.questions, len(design)
    if names.trial and not table.matching(design, names.trial):
        design = design.assign(**{names.trial: np.arange(count) + 1})
    asked = {
        names.asked: [ESTIMATE, QUANTILE, QUANTILE] * count,
        names.level: [np.nan, 0.1, 0.9] * count,
    }
    return design.iloc[np.arange(count).repeat(3)].reset_index(drop=True).assign(**asked)


def _presentations(spec: ModelSpec, trials: pd.DataFrame) -> Array:
    assert spec.questions
    within = (*run_columns(spec), *filter(None, [spec.condition]))
    return spec.questions.presentations(trials, within)
