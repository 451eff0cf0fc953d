"""Trade-offs between parameters that a part can declare, so that the sampler can follow them.

A declaration only chooses coordinates. A wrong one makes a fit slow, and never changes its answer.
"""

from dataclasses import dataclass

from bayesprior.core.parameters import Unknown
from bayesprior.graphs import Array


@dataclass(frozen=True)
class WeightRidge:
    """Estimates stay put if `weight` and the log of `prior` grow by the same factor."""

    weight: Unknown
    prior: Unknown


@dataclass(frozen=True)
class NoiseRidge:
    """Responses show little more of `sensory` noise than its sum with the response noise.

    They also show a bias, which is its variance times the slope of the log of any `prior`.
    """

    sensory: Unknown
    prior: Unknown | None
    window: float  # the length of the window, in the sensory noise's units
    # Each trial's stimulus, from 0 to 1 over the window. None if responses keep pace with stimuli.
    position: Array | None


type Ridge = WeightRidge | NoiseRidge
