"""Reports that rest on one hidden measurement.

The likelihood of a trial's reports is the product of each one's, given those before it. Each member
of a report's set is a narrow Gaussian of measurements, over which all the reports are straight
lines. So an earlier report reweights the members, and within each makes a Kalman update. Where it
was censored, or may have been a lapse, that update has the right mean and variance.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pytensor.tensor as pt

from bayesprior.graphs import Array, Tensor, data
from bayesprior.noise.families import Gaussian
from bayesprior.noise.responses import Responses

LEAST = 1e-30  # of a likelihood, where there are no lapses to keep it from underflowing


class Earlier(NamedTuple):
    """For each row, one report that came before it."""

    responses: Responses
    variance: Tensor  # of each member: the part that is the measurement's
    rounding: Tensor  # the variance that rounding adds
    given: Array  # the response
    is_there: Array
    side: Array  # -1 or 1 if it was censored at the low end or the high one, and otherwise 0
    stray: Array  # the likelihood of it as a lapse


def given_earlier(responses: Responses, variance: Tensor, reports: Sequence[Earlier]) -> Responses:
    """`variance` is the measurement's part of each member's."""
    weight, mean, unknown = responses.weight, 0.0, 1.0  # the place within a member, in its SDs
    for each in reports:
        slope, lapse, is_there = _slope(each.variance), each.responses.lapse, _column(each.is_there)
        sd = pt.sqrt(each.responses.sd**2 + each.rounding - each.variance * (1 - unknown))
        z = ((_column(each.given) - each.responses.centre - slope * mean) / sd).clip(-30, 30)
        likelihood, score, information = _observed(z, sd, each.side)
        on_task = (1 - lapse) * likelihood
        total = on_task + lapse * _column(each.stray) + LEAST
        trust, gain = is_there * on_task / total, slope * unknown / sd
        mean += gain * trust * score
        unknown += gain**2 * trust * ((1 - trust) * score**2 - information)
        weight = weight * (is_there * total + 1 - is_there)
        weight = weight / weight.sum(axis=1, keepdims=True)
    centre, sd = responses.centre + _slope(variance) * mean, responses.sd
    return replace(
        responses, centre=centre, weight=weight, sd=pt.sqrt(sd**2 - variance * (1 - unknown))
    )


def _observed(z: Tensor, sd: Tensor, side: Array) -> tuple[Tensor, Tensor, Tensor]:
    """The likelihood, and minus its log's slope and curvature in z."""
    density = pt.exp(Gaussian().log_density(z))
    if not side.any():
        return density / sd, z, 1.0
    sign = _column(side)
    beyond = Gaussian().cdf(-sign * z) + 1e-100
    hazard = sign * density / beyond
    pairs = (beyond, density / sd), (hazard, z), (hazard * (hazard - z), 1.0)
    likelihood, score, information = (pt.switch(sign, *pair) for pair in pairs)
    return likelihood, score, information


def _slope(variance: Tensor) -> Tensor:
    """Every report rises with the measurement."""
    return pt.sqrt(variance + 1e-24)


def _column(values: Array) -> Tensor:
    return data(1.0 * values)[:, None]
