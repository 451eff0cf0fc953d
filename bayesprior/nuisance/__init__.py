"""Nuisance terms: what people do to an estimate that a free-form prior would otherwise absorb."""

from bayesprior.nuisance.base import Term
from bayesprior.nuisance.confidence import Confidence
from bayesprior.nuisance.distortion import Bias, Gain
from bayesprior.nuisance.evidence import EvidenceWeight
from bayesprior.nuisance.growth import NoiseGrowth
from bayesprior.nuisance.heaping import Heaping
from bayesprior.nuisance.lapses import FrequentLapses
from bayesprior.nuisance.pulls import PreviousError, PreviousResponse, PreviousStimulus
from bayesprior.nuisance.repeats import Repeats

__all__ = [
    "Bias",
    "Confidence",
    "EvidenceWeight",
    "FrequentLapses",
    "Gain",
    "Heaping",
    "NoiseGrowth",
    "PreviousError",
    "PreviousResponse",
    "PreviousStimulus",
    "Repeats",
    "Term",
]
