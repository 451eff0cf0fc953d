"""Plots of a fit. Each takes `ax=` and returns its Axes."""

from bayesprior.plots.comparisons import change, contrast, distance, drift, effect
from bayesprior.plots.curves import attraction, bias, variability
from bayesprior.plots.estimates import beliefs
from bayesprior.plots.planning import calibration, recovery
from bayesprior.plots.priors import precision, prior, subjects
from bayesprior.plots.strategies import disagreement, ranking
from bayesprior.plots.trials import outliers, responses

__all__ = [
    "attraction",
    "beliefs",
    "bias",
    "calibration",
    "change",
    "contrast",
    "disagreement",
    "distance",
    "drift",
    "effect",
    "outliers",
    "precision",
    "prior",
    "ranking",
    "recovery",
    "responses",
    "subjects",
    "variability",
]
