"""Responses heaped on round numbers, which a free-form prior can mistake for humps of belief."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from bayesprior.analysis.residuals import SIGNIFICANCE
from bayesprior.fit.result import Result
from bayesprior.graphs import Array

LEAST_EXCESS = 0.1  # of all responses
LEAST_STEP = 2.0  # in σ: noise hides finer rounding
PLACES = 1000  # within a step


def rounding_problems(fit: Result) -> Iterator[str]:
    task, response = fit.model.task, fit.responses
    scale = fit.model.noise.scale(task, fit.axis)
    if not (scale.has_units and "sigma" in fit.posterior):
        return
    least = max(LEAST_STEP * float(fit.posterior["sigma"].median()), 1.5 * (scale.resolution or 0))
    steps = np.outer(10.0 ** np.arange(-6, 9), [1, 5]).ravel()
    shown = task.face_value(fit.trials, fit.axis)[fit.answered]
    is_inside = (response.min() < response) & (response < response.max())  # ends heap anyway
    found = [
        (_excess(response[is_inside & (_place(shown, step) > 0)], step), step)
        for step in steps[(least <= steps) & (steps <= fit.axis.span / 4)]
    ]
    excess, step = max(found, default=(0.0, 0.0))
    if excess > LEAST_EXCESS:
        yield (
            f"{(_place(response, step) == 0).mean():.0%} of the responses are multiples of "
            f"{step:g}. A free-form prior can grow humps to fit such rounding, so do not read its "
            f"fine shape. If the scale has these steps, fit with Noise(resolution={step:g}); if "
            'not, compare prior="parametric".'
        )


def _place(values: Array, step: float) -> Array:
    return np.round(values / step * PLACES).astype(int) % PLACES


def _excess(response: Array, step: float) -> float:
    """The share on multiples of a step, less that at the next most common place between them."""
    counts = np.bincount(_place(response, step), minlength=PLACES)
    on, off = counts[0], counts[1:].max()
    return (on - off) / len(response) if stats.binom.sf(on - 1, on + off, 0.5) < SIGNIFICANCE else 0
