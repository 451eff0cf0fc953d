"""Responses as the table has them, and as the model reads them."""

import numpy as np
import pandas as pd

from bayesprior.core.axis import Axis
from bayesprior.core.design import Design
from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.model.spec import ModelSpec


def rescaled(spec: ModelSpec, trials: pd.DataFrame) -> pd.DataFrame:
    """The table with its responses in θ's units."""
    if not spec.data.rescale:
        return trials
    values = spec.data.rescaled(table.numbers(trials, spec.response, missing_ok=True))
    return trials.assign(**{table.matching(trials, spec.response)[0]: values.round(12)})


def read_responses(spec: ModelSpec, trials: pd.DataFrame, design: Design) -> Array:
    """Each row's, checked, in θ's units or as the number of a category. NaN if it has none."""
    response = spec.noise.scale(spec.task, design.axis).read(rescaled(spec, trials), spec.response)
    if np.isnan(response).all():
        raise InputError(f"Column {spec.response!r} is empty, so there are no responses to fit.")
    return response


def as_written(spec: ModelSpec, responses: Array, axis: Axis) -> Array:
    """The inverse of `read_responses`."""
    written = spec.noise.scale(spec.task, axis).as_written(responses)
    return spec.data.rescaled(written, back=True).round(10) if spec.data.rescale else written
