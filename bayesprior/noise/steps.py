"""Reading from the responses the steps in which they were given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from bayesprior.core.design import Steps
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
) -> Steps:
    """The scale's unit, and the steps of any heaps unless they are stated.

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
    return Steps(unit, tuple(sorted(heaps)[::-1]), is_coarse)


def has_repeats(response: Array, previous: Array, unit: float) -> bool:
    """Whether responses equal the one before more often than they do the one three before."""
    earlier = [previous]
    for _ in range(2):
        earlier.append(np.where(earlier[-1] < 0, -1, previous[earlier[-1]]))
    rows = earlier[-1] >= 0 if (earlier[-1] >= 0).any() else previous >= 0
    last, third = (
        (rows & (each >= 0) & (np.abs(response - response[each]) < unit / 2)).sum()
        for each in earlier[::2]
    )
    is_real = stats.binom.sf(last - 1, last + third, 0.5) < SIGNIFICANCE
    return bool(is_real and last - third > LEAST_EXCESS * rows.sum())


def is_on(values: Any, step: Any, unit: Any) -> Array:
    return np.abs(values - step * np.round(values / step)) < unit / 2 * (1 - 1e-6)


def _unit(values: Array, finest: float) -> float:
    """The step of which every value is a multiple, if there is one above the finest."""
    distinct = values[np.unique(np.round(values / finest, 6), return_index=True)[1]]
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
    if axis.period:
        steps = np.union1d(steps, ROUND_ANGLES)
        steps = steps[is_on(axis.period, steps, 1e-6 * steps)]
    least = max(2 * unit, 3 * FINEST_UNIT * axis.span)  # with room for a place between two heaps
    steps = steps[(least <= steps * (1 + 1e-9)) & (steps <= axis.span / 2)]

    def excess(among: Array, step: float, room: float = 1.0) -> float:
        """Over the commonest other place in a step, as a slider's pixels make heaps everywhere.

        Each place is as wide as the heap, so it can hold as many of a fine timer's ticks.
        `room` is the share of the multiples that `among` can hold.
        """
        is_heaped = is_on(among, step, unit)
        places = np.sort(among[~is_heaped] % step)
        start, end = (places.searchsorted(places + side * unit / 2) for side in (-1, 1))
        on, off = is_heaped.sum(), (end - start).max(initial=0)
        is_real = stats.binom.sf(on - 1, on + off, room / (1 + room)) < SIGNIFICANCE
        return is_real * (on - room * off) / max(total, 1)

    found: list[float] = []
    last, among = unit, values
    for step in (float(f"{each:g}") for each in steps):
        is_multiple = not found or is_on(step, last, 1e-6 * last)
        if is_multiple and excess(among, step) > LEAST_EXCESS:
            found, last, among = [*found, step], step, values[is_on(values, step, unit)]
    # Multiples of 10 are multiples of 5, which is a heap only if 5, 15 and 25 stand out too.
    kept: dict[float, float] = {}
    for step in reversed(found):
        coarser = min(kept, default=np.inf)
        others = values[~is_on(values, coarser, unit)] if kept else values
        if (share := excess(others, step, 1 - step / coarser)) > LEAST_EXCESS:
            kept[step] = share
    return sorted(kept, key=kept.__getitem__)[-MOST_STEPS:]
