"""The minima of an expected loss that may have several, softened so that none jumps."""

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayesprior.core.axis import Axis
from bayesprior.core.estimates import Estimates
from bayesprior.graphs import (
    Tensor,
    data,
)

# A minimum is softened to a weight of exp(-cost / TEMPERATURE); for the mode, cost is in nats.
TEMPERATURE = 1 / 16
REGIONS = 4
MERGE_DISTANCE = 0.2  # in windows: minima nearer than this count as one


def minimise(axis: Axis, expected: Tensor) -> Estimates:
    """Minima of an expected loss that would be 0 if θ were known."""
    in_window = np.zeros(axis.cells)
    in_window[axis.window] = 1 / axis.size
    risk = expected.min(axis=0)
    depth = (expected * data(in_window)[:, None]).sum(axis=0) - risk
    # The smaller of the two softens any loss by a similar fraction of the belief's own width.
    unit = 2 * risk * depth / (risk + depth) + 1e-9 * depth
    cost = (expected - disconnected_grad(risk)) * (1 / unit)
    return soft_minima(axis, pt.exp(pt.maximum(-cost / (2 * TEMPERATURE), -150)))


def soft_minima(axis: Axis, warm: Tensor) -> Estimates:
    """The minimum of each row's cost in each of a few overlapping regions, with its weight.

    The lowest point alone would jump as two minima trade places, and NUTS cannot cross a jump.
    Regions that hold parts of one basin pool what they hold. A softened minimum is off by an amount
    proportional to the temperature, so it is extrapolated from two temperatures to zero.

    `warm` is cells × rows, and in proportion to exp(-cost / (2 · TEMPERATURE)).
    """
    centres, region = axis.regions(REGIONS)
    offset = axis.position[:, None] - centres
    offset = offset - axis.turns(offset)
    sums, centres = data(np.hstack([region, region * offset]).T), centres[:, None]
    cold, warm = sums @ warm**2, sums @ warm
    weight = cold[:REGIONS]
    place = centres + cold[REGIONS:] / weight
    apart = place[:, None] - place
    turns = axis.turns(disconnected_grad(apart))
    near = pt.exp(-(((apart - turns) / MERGE_DISTANCE) ** 4))

    def pooled(sums: Tensor) -> Tensor:
        total = sums[:REGIONS]
        moment = sums[REGIONS:] + total * (centres + turns)
        return (near * moment).sum(axis=1) / (near * total).sum(axis=1)

    position = 2 * pooled(cold) - pooled(warm)
    values, weights = axis.theta_at(position, data), weight / weight.sum(axis=0)
    return Estimates(*(pt.specify_shape(each.T, (None, REGIONS)) for each in (values, weights)))
