"""Responses as the table has them, and as the model reads them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from bayesprior.core.axis import Axis
from bayesprior.core.design import Design
from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.model.asking import in_order, is_chance
from bayesprior.model.spec import ModelSpec


def rescaled(spec: ModelSpec, trials: pd.DataFrame) -> pd.DataFrame:
    """The table with its responses in θ's units."""
    if not spec.data.rescale:
        return trials
    values = spec.data.rescaled(table.numbers(trials, spec.response, missing_ok=True))
    return trials.assign(**{table.matching(trials, spec.response)[0]: values.round(12)})


def read_responses(spec: ModelSpec, trials: pd.DataFrame, design: Design) -> Array:
    """Each row's, checked, in θ's units or as the number of a category. NaN if it has none."""
    response = by_scale(spec, trials, spec.noise.scale(spec.task, design.axis).read)
    if np.isnan(response).all():
        raise InputError(f"Column {spec.response!r} is empty, so there are no responses to fit.")
    is_swapped = np.abs(in_order(spec, trials, response) - response) > 0
    problem = "is out of order with another quantile of its trial"
    remedy = "A higher level cannot have a lower quantile. Swap an interval's ends, or empty them."
    table.refuse(trials, spec.response, is_swapped, problem, remedy)
    return response


def by_scale(spec: ModelSpec, trials: pd.DataFrame, read: Callable[..., Array]) -> Array:
    """Values of θ by `read`, and any chances on their own scale."""
    trials, chances = rescaled(spec, trials), is_chance(spec, trials)
    values = table.only(trials, ~chances, lambda rows: read(rows, spec.response))
    stated = table.only(trials, chances, lambda x: table.numbers(x, spec.response, missing_ok=True))
    remedy = "Those rows ask for a chance. Give it as a fraction, not a percentage."
    table.refuse(trials, spec.response, abs(stated - 0.5) > 0.5, "is outside 0 to 1", remedy)
    return np.where(chances, stated, values)


def as_written(spec: ModelSpec, responses: Array, axis: Axis) -> Array:
    """The inverse of `read_responses`."""
    written = spec.noise.scale(spec.task, axis).as_written(responses)
    return spec.data.rescaled(written, back=True).round(10) if spec.data.rescale else written
