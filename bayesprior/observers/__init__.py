"""Observers: how what was shown becomes an estimate."""

from bayesprior.estimates import Estimates
from bayesprior.observers.base import Observer
from bayesprior.observers.bayesian import Bayesian

__all__ = ["Bayesian", "Estimates", "Observer"]
