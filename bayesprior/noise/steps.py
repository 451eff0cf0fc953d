"""Reading from the responses the steps in which they were given."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from bayesprior.design import Steps
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.noise.scale import ResponseScale

MOST_STEPS = 3
LEAST_RESPONSES = 15
FINEST_UNIT, COARSE_UNIT = 1e-3, 0.02  # in windows. Finer than the second, a density serves
SIGNIFICANCE, LEAST_EXCESS = 0.001, 0.03  # a heap is beyond chance, and holds this share of all
ROUND_NUMBERS = np.outer(10.0 ** np.arange(-9, 13), [1, 2.5, 5]).ravel()
ROUND_ANGLES = (15.0, 30.0, 45.0, 90.0)


def read_steps(
    response: Array, scale: ResponseScale, stated: Sequence[float] | None = None
) -> Steps | None:
    """The scale's unit and the steps of any heaps, or None if neither needs modelling.

    A heap that is found in error costs only time, as the share of responses on it is inferred.
    """
    axis = scale.axis
    is_plausible = np.abs(axis.wrap(response - axis.middle)) <= 2 * axis.span
    values = response[is_plausible & (scale.low < response) & (response < scale.high)]
    values = values if len(values) >= LEAST_RESPONSES else values[:0]
    unit = scale.resolution or _unit(values, FINEST_UNIT * axis.span)
    if stated and min(stated) <= unit:
        raise InputError(
            f"Responses come in steps of {unit:g}, so they cannot heap on multiples of "
            f"{min(stated):g}. Give Heaping larger steps, in θ's units."
        )
    heaps = _heaps(values, unit, scale) if stated is None else stated
    is_coarse = not scale.resolution and unit >= COARSE_UNIT * axis.span
    return Steps(unit, tuple(sorted(heaps)[::-1]), is_coarse) if heaps or is_coarse else None


def is_on(values: Array, step: float, unit: float) -> Array:
    return np.abs(values - step * np.round(values / step)) < unit / 2 * (1 - 1e-6)


def _unit(values: Array, finest: float) -> float:
    """The step of which every value is a multiple, if there is one above the finest."""
    distinct = np.unique(np.round(values / finest, 6)) * finest
    if len(distinct) < 3:
        return finest
    for unit in np.diff(distinct).min() / np.arange(1, 6):
        if unit > finest and is_on(distinct, unit, unit / 50).all():
            return float(f"{unit:.12g}")
    return finest


def _heaps(values: Array, unit: float, scale: ResponseScale) -> list[float]:
    """Steps, each a multiple of the last, that hold more responses than the last accounts for."""
    axis, total = scale.axis, len(values)
    steps = ROUND_NUMBERS
    if axis.is_circle:
        steps = np.union1d(steps, ROUND_ANGLES)
        steps = steps[is_on(axis.span, steps, 1e-6 * steps)]
    steps = steps[(2 * unit <= steps * (1 + 1e-9)) & (steps <= axis.span / 2)]

    def excess(among: Array, step: float, chance: float) -> float:
        count = is_on(among, step, unit).sum()
        is_real = stats.binom.sf(count - 1, len(among), chance) < SIGNIFICANCE
        return is_real * (count - chance * len(among)) / max(total, 1) / (1 - chance)

    found: list[float] = []
    last, among = unit, values
    for step in (float(f"{each:g}") for each in steps):
        is_multiple = not found or is_on(np.array(step), last, 1e-6 * last)
        if is_multiple and excess(among, step, last / step) > LEAST_EXCESS:
            found, last, among = [*found, step], step, values[is_on(values, step, unit)]
    # Multiples of 10 are multiples of 5, which is a heap only if 5, 15 and 25 stand out too.
    kept: dict[float, float] = {}
    for step in reversed(found):
        coarser = min(kept, default=np.inf)
        others = values[~is_on(values, coarser, unit)] if kept else values
        chance = (unit / step - unit / coarser) / (1 - unit / coarser)
        if (share := excess(others, step, chance)) > LEAST_EXCESS:
            kept[step] = share
    return sorted(kept, key=kept.__getitem__)[-MOST_STEPS:]
