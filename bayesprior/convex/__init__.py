"""Paninski's convex estimators: quick, free of hyperpriors, and able to say that no prior will do.

Each takes a task whose evidence is recorded, and one subject's trials. By default each trial counts
in its own belief's units, so that no mass can hide where no trial looks. `literal=True` solves the
program as the paper prints it.
"""

from bayesprior.convex.decoding import decode
from bayesprior.convex.error_bars import error_bars
from bayesprior.convex.estimate import Estimate
from bayesprior.convex.feasibility import feasible, max_slack, ratios
from bayesprior.convex.least_squares import least_squares
from bayesprior.convex.soft import soft

__all__ = [
    "Estimate",
    "decode",
    "error_bars",
    "feasible",
    "least_squares",
    "max_slack",
    "ratios",
    "soft",
]
