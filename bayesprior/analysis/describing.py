"""A prior in the words that suit its shape."""

import numpy as np
import xarray as xr

from bayesprior.analysis.shape import Humps, log_log_slope, moments_suit, open_ends
from bayesprior.analysis.summary import LEVEL, SAMPLE_DIMS, figure, listed
from bayesprior.core.axis import Axis
from bayesprior.graphs import Array

SLOPING = 0.3  # in windows: with its peak so far from the middle, a prior mostly rises or falls
_NUMBERS = {2: "two", 3: "three", 4: "four"}


def describe_prior(curves: Array, axis: Axis) -> str:
    """What follows "The prior", from draws × θ."""
    humps, clauses = Humps.of(curves, axis), []
    if suited := moments_suit(curves, axis):
        found = axis.inside.moments(curves[None])
        mean, sd = _figure(found["mean"][0], axis), _figure(found["sd"][0])
        clauses.append(f"has a mean of {mean} and an SD of {sd}")
    if (several := humps.chances[2:].sum()) >= LEVEL:
        count = 2 + int(humps.chances[2:].argmax())
        places = listed([_figure(each) for each in humps.in_order(count, curves, axis).T])
        clauses.append(
            f"has more than one hump ({_percent(several)} sure), most probably "
            f"{_NUMBERS.get(count, count)}, at {places}"
        )
    elif not suited:
        clauses.append(f"is highest at {_figure(humps.places[:, 0], axis)}")
    if (
        axis.is_log
        and not suited
        and abs(np.median(axis.position_of(humps.places[:, 0])) - 0.5) > SLOPING
    ):
        clauses.append(f"has a log-log slope of {_figure(log_log_slope(curves, axis))}")
    return ", and ".join(clauses)


def why_no_moments(curves: Array, axis: Axis) -> str:
    """A further sentence, if the window is the reason."""
    ends = open_ends(curves, axis) if axis.has_ends else []
    where = "both ends" if len(ends) == 2 else f"the {''.join(ends)} end"
    return f" It is still high at {where} of the window, which would set any mean or SD." * bool(
        ends
    )


def _figure(draws: Array, axis: Axis | None = None) -> str:
    return figure(xr.DataArray(draws[None], dims=SAMPLE_DIMS), axis)


def _percent(chance: float) -> str:
    return "over 99%" if chance > 0.99 else f"{chance:.0%}"
