"""Plots of a fit. Each takes `ax=` and returns its Axes."""

from bayesprior.plots.comparisons import change, contrast, distance, drift
from bayesprior.plots.priors import precision, prior, subjects
from bayesprior.plots.trials import outliers, responses

__all__ = [
    "change",
    "contrast",
    "distance",
    "drift",
    "outliers",
    "precision",
    "prior",
    "responses",
    "subjects",
]
