"""Noise: how an estimate is reported."""

from bayesprior.noise.families import Family
from bayesprior.noise.settings import Noise

__all__ = ["Family", "Noise"]
