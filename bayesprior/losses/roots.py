"""The one minimum of a convex expected loss, found where its slope crosses zero."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayesprior.core.axis import Axis
from bayesprior.core.beliefs import LEAST_MASS, Beliefs, RecordedBeliefs, Truncation
from bayesprior.core.estimates import Estimates
from bayesprior.graphs import (
    Array,
    Tensor,
    data,
    with_gradient_of,
)


def quantile(beliefs: Beliefs, level: Tensor) -> Estimates:
    """Of each belief, drawn as straight lines between the cells' centres."""
    if isinstance(beliefs, RecordedBeliefs) and isinstance(beliefs.form, Truncation):
        return _truncated_quantile(beliefs, beliefs.form, level)
    axis, mass = beliefs.axis, beliefs.mass()
    fixed, share = disconnected_grad(mass), mass.sum(axis=0) * level
    excess = pt.cumsum(fixed, axis=0) - fixed / 2 - disconnected_grad(share)
    found, slope = rising_root(excess, lambda cell: pick(fixed, cell))
    below = (mass * share_below(found - data(np.arange(axis.cells, dtype=float))[:, None])).sum(0)
    return at_cell(axis, with_gradient_of((share - below) / slope, found))


def _truncated_quantile(beliefs: RecordedBeliefs, form: Truncation, level: Tensor) -> Estimates:
    """Beliefs that share a prior share their upper tails too, so each prior is summed just once."""
    axis, prior = beliefs.axis, beliefs.prior
    mass = pt.atleast_2d(prior.values) * data(form.function) + LEAST_MASS
    tails = pt.cumsum(mass[:, ::-1], axis=1)[:, ::-1] - mass / 2  # past each centre
    own, cells = data(prior.index[beliefs.trial]), data(axis.cells)

    def at(table: Tensor, cell: Tensor) -> Tensor:
        return table.ravel()[own * cells + cell]

    def tail_past(place: Tensor, cell: Tensor) -> Tensor:
        """Counted back from the next centre, so that a steep fall loses no precision."""
        back, here, following = cell + 1 - place, at(mass, cell), at(mass, cell + 1)
        return at(tails, cell + 1) + back * (following + back * (here - following) / 2)

    cuts = form.cuts[beliefs.stimulus]
    share = (1 - level) * tail_past(data(cuts), data(cuts.astype(int).clip(0, axis.cells - 2)))
    cell = pt.clip((tails[own] > share[:, None]).sum(axis=1) - 1, 0, cells - 2)
    rise = _rise_to_zero(share - at(tails, cell), at(mass, cell), at(mass, cell + 1))
    step, slope = map(disconnected_grad, rise)
    found = cell + step
    return at_cell(axis, with_gradient_of((tail_past(found, cell) - share) / slope, found))


def share_below(past: Any) -> Any:
    """Of a cell's mass in that drawing, below a place so many cells past its centre."""
    past = past.clip(-1, 1)
    return 0.5 + past * (1 - abs(past) / 2)


def expectile(beliefs: Beliefs, ratio: Tensor) -> Estimates:
    """The z at which `ratio` times the expected overshoot equals the expected undershoot."""
    axis, mass = beliefs.axis, beliefs.mass()
    theta, half = (data(each / axis.span)[:, None] for each in (axis.theta, axis.widths / 2))
    # With each cell's mass at its centre, the root is a weighted mean.
    fixed, extra = disconnected_grad(mass), disconnected_grad(ratio - 1)
    first, second = (pt.cumsum(each, axis=0) for each in (fixed, fixed * theta))
    first, second = first[-1] + extra * first, second[-1] + extra * second
    cell = pt.maximum((theta * first < second).sum(axis=0) - 1, 0)
    root = pick(second, cell) / pick(first, cell)
    # That has a kink at every centre, so one step of Newton's spreads the masses over the cells.
    share = pt.clip((root - theta) / (2 * half) + 0.5, 0, 1)
    over = share**2 * half + pt.maximum(root - theta - half, 0)
    balance = (mass * (root - theta + (ratio - 1) * over)).sum(axis=0)
    step = balance / (mass * (1 + (ratio - 1) * share)).sum(axis=0)
    return Estimates.single((root - step) * data(axis.span))


def slopes_of(table: Array, axis: Axis) -> Array:
    """Of a loss in its estimate, at the edges between cells."""
    return np.diff(table, axis=0) / np.diff(axis.theta)[:, None]


def has_one_minimum(table: Array, axis: Axis) -> bool:
    """Whether a loss is convex in the estimate, with no flat floor."""
    slopes = slopes_of(table, axis)
    rounding = 1e-9 * (np.abs(table[1:]) + np.abs(table[:-1])) / np.diff(axis.theta)[:, None]
    is_convex = (np.diff(slopes, axis=0) >= -(rounding[1:] + rounding[:-1])).all()
    return bool(is_convex and (np.abs(slopes) <= rounding).sum(axis=0).max() <= 1)


def level_point(beliefs: Beliefs, slopes: Array) -> Estimates:
    """Where the expected slope, as a quadratic spline, rises through zero. It does so just once."""
    first = np.minimum(2 * slopes[0] - slopes[1], -np.abs(slopes[0]))  # which keeps it on the grid
    last = np.maximum(2 * slopes[-1] - slopes[-2], np.abs(slopes[-1]))
    table = np.vstack([2 * first - slopes[0], first, slopes, last, 2 * last - slopes[-1]])
    at_edges = beliefs.expected(data(table))
    fixed = disconnected_grad(at_edges)
    found, rise = rising_root(
        (fixed[:-1] + fixed[1:]) / 2, lambda cell: pick(fixed, cell + 1) - pick(fixed, cell)
    )
    away = abs(found - data(np.arange(len(table)) - 0.5)[:, None])
    spline = pt.maximum(1.5 - away, 0) ** 2 / 2 - 1.5 * pt.maximum(0.5 - away, 0) ** 2
    found = with_gradient_of(-(at_edges * spline).sum(axis=0) / rise, found)
    return at_cell(beliefs.axis, found - 1)


def rising_root(curve: Tensor, slope_at: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
    """Where each rising column crosses zero, if its slope is straight between entries; that slope.

    Callers take the gradient from a step of Newton's there, which is far cheaper than this one's.
    """
    cell = pt.clip((curve < 0).sum(axis=0) - 1, 0, curve.shape[0] - 2)
    step, slope = _rise_to_zero(pick(curve, cell), slope_at(cell), slope_at(cell + 1))
    return cell + step, slope


def _rise_to_zero(value: Tensor, here: Tensor, following: Tensor) -> tuple[Tensor, Tensor]:
    """The same from an entry, given its value, its slope and the next entry's slope."""
    scale = here + following
    short, here, bend = -value / scale, here / scale, (following - here) / scale
    slope = pt.sqrt(pt.maximum(here**2 + 2 * short * bend, 1e-12))
    return 2 * short / (here + slope), slope * scale


def at_cell(axis: Axis, cell: Tensor) -> Estimates:
    position = (cell + data(0.5 - axis.below)) / data(float(axis.size))
    return Estimates.single(axis.theta_at(position, data))


def pick(table: Tensor, cell: Tensor) -> Tensor:
    """table[cell[row], row] for every row."""
    return table.ravel()[cell * table.shape[1] + pt.arange(table.shape[1])]
