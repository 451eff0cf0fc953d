"""Refusing the one cell, a slip or a code for "missing", that would set the whole axis."""

import numpy as np
import pandas as pd

from bayesprior.data import trials as table
from bayesprior.graphs import Array

LEAST_VALUES = 15  # fewer have wide gaps by chance
MOST_STRAYS = 0.02  # a larger share is part of the design, unless it looks like a code
LEAST_GAP = 0.5  # of the range of the rest
TAIL, TAIL_WIDTHS = 6, 3  # a heavy tail's last gap is seldom so many times that of the next few
_CODES = [sign * (10**digits - 1) for sign in (1, -1) for digits in range(3, 10)] + [-99]
_REMEDY = (
    "Correct those cells. If the value is a code, declare it: --missing={0!r}, or "
    "Selection(missing=[{0!r}])."
)


def refuse_strays(trials: pd.DataFrame, names: tuple[str, ...], places: Array) -> None:
    """`places` are the columns' values end to end, on the scale along which the grid is even."""
    values = np.concatenate([table.numbers(trials, name) for name in names])
    is_code = _is_code(values)
    stray = _far_above(places, is_code) | _far_above(-places, is_code)
    if stray.any():
        rest = f"{values[~stray].min():.4g} to {values[~stray].max():.4g}"
        real = " If it is real, state the window: grid=(low, high)."
        _refuse(trials, names, values, stray, f"is far from the other values, {rest},", real)


def refuse_codes(trials: pd.DataFrame, name: str) -> None:
    """For a covariate, which may be skewed, so that only a far value like -999 is refused."""
    values = table.numbers(trials, name)
    is_code = _is_code(values)
    if is_code.any() and not is_code.all():
        rest = values[~is_code]
        stray = is_code & (np.abs(values - values.clip(rest.min(), rest.max())) > np.ptp(rest) / 2)
        if stray.any():
            _refuse(trials, (name,), values, stray, "looks like a code for a missing value")


def _is_code(values: Array) -> Array:
    return np.isin(values, _CODES) | (np.abs(values) > 1e30)


def refuse_stray_angles(trials: pd.DataFrame, name: str, angles: Array, period: float) -> None:
    """Any number wraps onto the circle, so those over a turn away from the rest are refused."""
    ordered = np.sort(angles[~np.isnan(angles)])
    turn = max(period, 360 if period >= 45 else 2 * np.pi)
    starts = ordered[1:][np.diff(ordered) > turn * (1 + 1e-9)]
    if starts.size:
        cluster = np.searchsorted(starts, angles, side="right")
        stray = (cluster != cluster[np.nanargmin(np.abs(angles))]) & ~np.isnan(angles)
        _refuse(trials, (name,), angles, stray, "is more than a turn from the other angles")


def _refuse(
    trials: pd.DataFrame,
    names: tuple[str, ...],
    values: Array,
    stray: Array,
    problem: str,
    more: str = "",
) -> None:
    first = float(values[stray][0])
    remedy = _REMEDY.format(int(first) if first.is_integer() and abs(first) < 1e15 else first)
    for name, own in zip(names, stray.reshape(len(names), -1), strict=True):
        table.refuse(trials, name, own, problem, remedy + more)


def _far_above(places: Array, is_code: Array) -> Array:
    """Which values lie above a gap that nothing below it would lead one to expect."""
    order = np.argsort(places)
    ordered, count = places[order], len(places)
    most = max(int(MOST_STRAYS * count), 1) * (count >= LEAST_VALUES)
    codes = int(np.cumprod(is_code[order][::-1]).sum())
    # The other end may have strays of its own.
    low = ordered[min(max(most, int(np.cumprod(is_code[order]).sum())), count - 1)]
    for above in sorted({*range(1, most + 1), codes} - {0, count}, reverse=True):
        top = ordered[-above - 1]
        gap, tail = ordered[-above] - top, top - ordered[max(count - above - TAIL, 0)]
        is_lone = above == codes or gap > TAIL_WIDTHS * tail
        if top > low and gap > LEAST_GAP * (top - low) and is_lone:
            return places > top
    return np.zeros(count, dtype=bool)
