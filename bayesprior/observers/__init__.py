"""Observers: how what was shown becomes an estimate."""

from bayesprior.core.estimates import Estimates
from bayesprior.observers.base import Observer
from bayesprior.observers.bayesian import Bayesian
from bayesprior.observers.delta_rule import DeltaRule
from bayesprior.observers.extrapolating import FixedAmount, FixedMultiple
from bayesprior.observers.heuristics import Constant, LogOdds, MaximumLikelihood, Shrinkage
from bayesprior.observers.near_bayesian import Conservative, Sampling, Switching

__all__ = [
    "Bayesian",
    "Conservative",
    "Constant",
    "DeltaRule",
    "Estimates",
    "FixedAmount",
    "FixedMultiple",
    "LogOdds",
    "MaximumLikelihood",
    "Observer",
    "Sampling",
    "Shrinkage",
    "Switching",
]
