"""Losses: how a belief becomes an estimate. Each is smooth enough in the prior for NUTS."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayesprior.beliefs import Beliefs
from bayesprior.errors import InputError
from bayesprior.estimates import Estimates
from bayesprior.graphs import Array, Tensor, data
from bayesprior.grid import Axis
from bayesprior.parts import Choice, part

# Two minima share the response when they are within about this fraction of each other's depth.
TEMPERATURE = 0.05


class Loss(Choice, ABC):
    @abstractmethod
    def estimates(self, beliefs: Beliefs) -> Estimates:
        """The estimates that minimise this loss, for each belief."""

    @classmethod
    def wrap(cls, value: Any) -> "Loss":
        return Custom(value) if callable(value) else super().wrap(value)


@part
class Squared(Loss):
    kind = "squared"

    def describe(self) -> str:
        return "its mean (squared loss)"

    def estimates(self, beliefs: Beliefs) -> Estimates:
        theta = beliefs.axis.theta
        total, moment = beliefs.totals(np.stack([np.ones_like(theta), theta]))
        return Estimates.single(moment / total)


@part
class Absolute(Loss):
    """The median of the belief, drawn as straight lines between the cells' centres."""

    kind = "absolute"

    def describe(self) -> str:
        return "its median (absolute loss)"

    def estimates(self, beliefs: Beliefs) -> Estimates:
        axis, mass = beliefs.axis, beliefs.mass()
        fixed = disconnected_grad(mass)
        running = pt.cumsum(fixed, axis=1)
        passed = (2 * running - fixed < running[:, -1][:, None]).sum(axis=1)
        cell = pt.clip(passed - 1, 0, data(axis.cells - 2))  # the last centre below the median
        side = pt.sign(data(np.arange(axis.cells, dtype=float)) - cell[:, None].astype(float))
        short = (mass * side).sum(axis=1) / 2  # of half the mass, at that centre
        here, following = _pick(mass, cell), _pick(mass, cell + 1)
        scale = here + following
        short, here, slope = short / scale, here / scale, (following - here) / scale
        root = pt.sqrt(pt.maximum(here**2 + 2 * short * slope, 1e-12))
        return Estimates.single(_theta_at_cell(axis, cell + 2 * short / (here + root)))


@part
class ZeroOne(Loss):
    """The mode of the belief's density per unit of θ."""

    kind = "zero_one"

    def describe(self) -> str:
        return "its mode (zero-one loss)"

    def estimates(self, beliefs: Beliefs) -> Estimates:
        cost = data(np.log(beliefs.axis.widths)) - beliefs.log_mass()
        return _best_two_minima(beliefs.axis, cost / TEMPERATURE)


@part
class Custom(Loss):
    """The user's D(estimate, θ), called once with NumPy arrays that broadcast."""

    kind = "custom"
    loss: Callable[[Array, Array], Array]

    def describe(self) -> str:
        return f"whatever minimises the loss {getattr(self.loss, '__name__', 'given')}"

    def estimates(self, beliefs: Beliefs) -> Estimates:
        theta = beliefs.axis.theta
        try:
            table = np.asarray(self.loss(theta[None, :], theta[:, None]), dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The loss failed on NumPy arrays ({error}). Write D(estimate, theta) with "
                "NumPy functions, such as np.where in place of if."
            ) from error
        if table.shape != (len(theta),) * 2 or not np.isfinite(table).all():
            raise InputError("The loss must give a finite number for each estimate and each θ.")
        return _minimise(beliefs.axis, beliefs.mass() @ data(table))


def _minimise(axis: Axis, expected: Tensor) -> Estimates:
    """Minima of an expected loss, whose depth is measured from its average over the window."""
    in_window = np.zeros(axis.cells)
    in_window[axis.window] = 1 / axis.size
    lowest = _pick(expected, pt.argmin(disconnected_grad(expected), axis=1))
    depth = expected @ data(in_window) - lowest
    return _best_two_minima(axis, expected, TEMPERATURE * depth)


def _best_two_minima(axis: Axis, cost: Tensor, temperature: Tensor = 1.0) -> Estimates:
    """The two lowest local minima of each row, weighted by exp(-cost / temperature).

    The lowest alone would jump as two minima trade places, and NUTS cannot cross a jump.
    """
    fixed = disconnected_grad(cost)
    cells = np.arange(axis.cells)
    wall = pt.full_like(fixed[:, :1], np.inf)
    walled = pt.concatenate([wall, fixed, wall], axis=1)
    best = pt.argmin(fixed, axis=1)
    is_rival = (fixed < walled[:, :-2]) & (fixed <= walled[:, 2:])
    rivals = pt.switch(is_rival & pt.neq(data(cells), best[:, None]), fixed, np.inf)
    rival = pt.argmin(rivals, axis=1)
    places, depths = _refine(axis, cost, pt.stack([best, rival], axis=1))
    share = pt.sigmoid((depths[:, 0] - depths[:, 1]) / temperature)
    share = pt.switch(pt.isinf(_pick(rivals, rival)), 0.0, share)
    return Estimates(_theta_at_cell(axis, places), pt.stack([1 - share, share], axis=1))


def _refine(axis: Axis, cost: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The place and depth of the lowest point of a parabola through a cell and its neighbours."""
    centre = pt.clip(cell, 1, data(axis.cells - 2))
    near = _pick(cost, centre[..., None] + np.array([-1, 0, 1]))
    before, here, after = near[..., 0], near[..., 1], near[..., 2]
    slope, curve = (after - before) / 2, after + before - 2 * here
    # In an end cell the parabola may have no minimum, and then the axis's own end is the place.
    step = -slope / pt.maximum(curve, pt.abs(slope) / 1.5 + 1e-300)
    return centre + step, here + step * (slope + curve * step / 2)


def _pick(table: Tensor, cell: Tensor) -> Tensor:
    """table[row, cell[row, ...]] for every row."""
    start = pt.arange(table.shape[0]) * table.shape[1]
    flat = pt.shape_padright(start, cell.ndim - 1) + cell
    return table.ravel()[flat.ravel()].reshape(flat.shape, ndim=flat.ndim)


def _theta_at_cell(axis: Axis, cell: Tensor) -> Tensor:
    return axis.theta_at((cell + data(0.5 - axis.below)) / data(float(axis.size)), data)
