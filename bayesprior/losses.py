"""Losses: how a belief becomes an estimate. Each is smooth enough in the prior for NUTS."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayesprior.beliefs import Beliefs, DenseBeliefs, log_mass
from bayesprior.errors import InputError
from bayesprior.estimates import Estimates
from bayesprior.graphs import (
    Array,
    Tensor,
    data,
    in_double_precision,
    numpy_function,
    with_gradient_of,
)
from bayesprior.grid import Axis
from bayesprior.parameters import Parameter
from bayesprior.parts import Choice, part
from bayesprior.scope import Scope

# A minimum is softened to a weight of exp(-cost / TEMPERATURE); for the mode, cost is in nats.
TEMPERATURE = 1 / 16
EXPONENT = (1.3, 0.6, 0.5)  # of the power loss: the median, log SD and floor of its hyperprior
REGIONS = 4
MERGE_DISTANCE = 0.2  # in windows: minima nearer than this count as one


class Loss(Choice, ABC):
    @abstractmethod
    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        """The estimates that minimise this loss, for each belief."""

    def table(self, estimates: Array, axis: Axis) -> Array:
        """The loss of each of these estimates at each θ: estimates × cells."""
        raise InputError("This loss has a parameter to infer. Give a function D(estimate, theta).")

    @classmethod
    def wrap(cls, value: Any) -> "Loss":
        return Custom(value) if callable(value) else super().wrap(value)


@part
class Squared(Loss):
    kind = "squared"

    def describe(self) -> str:
        return "its mean (squared loss)"

    def table(self, estimates: Array, axis: Axis) -> Array:
        return _errors(estimates, axis) ** 2

    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        axis, theta = beliefs.axis, beliefs.axis.theta
        if axis.is_circle:
            cosine, sine = beliefs.totals(np.stack(axis.unit_vectors(theta)))
            return Estimates.single(axis.angle_of(cosine, sine, data))
        total, moment = beliefs.totals(np.stack([np.ones_like(theta), theta]))
        return Estimates.single(moment / total)


@part
class Absolute(Loss):
    """The median of the belief, drawn as straight lines between the cells' centres."""

    kind = "absolute"

    def describe(self) -> str:
        return "its median (absolute loss)"

    def table(self, estimates: Array, axis: Axis) -> Array:
        return np.abs(_errors(estimates, axis))

    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        axis = beliefs.axis
        if axis.is_circle:  # which has no end to count the mass from
            return _minimise(axis, beliefs.expected(data(self.table(axis.theta, axis))))
        mass = beliefs.mass()
        fixed, half = disconnected_grad(mass), mass.sum(axis=0) / 2
        excess = pt.cumsum(fixed, axis=0) - fixed / 2 - disconnected_grad(half)
        found, slope = _root(excess, lambda cell: _pick(fixed, cell))
        past = pt.clip(found - data(np.arange(axis.cells, dtype=float))[:, None], -1, 1)
        below = (mass * (0.5 + past * (1 - abs(past) / 2))).sum(axis=0)
        return _at_cell(axis, with_gradient_of((half - below) / slope, found))


@part
class ZeroOne(Loss):
    """The mode of the belief's density per unit of θ."""

    kind = "zero_one"

    def describe(self) -> str:
        return "its mode (zero-one loss)"

    def table(self, estimates: Array, axis: Axis) -> Array:
        hit = axis.cell_of(estimates)[:, None] == np.arange(axis.cells)
        return 1 - hit * axis.widths.min() / axis.widths

    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        density = beliefs.mass() * data(1 / beliefs.axis.widths)[:, None]
        share = density * disconnected_grad(1 / density.sum(axis=0))
        return _soft_minima(beliefs.axis, (share + 1e-8) ** round(1 / (2 * TEMPERATURE)))


@part
class Power(Loss):
    """|estimate − θ| to an inferred power, which all subjects and conditions share."""

    kind = "power"

    def describe(self) -> str:
        median, spread, floor = EXPONENT
        return (
            "whatever minimises the error to a power, with exponent ~ "
            f"{floor} + LogNormal(log {median}, {spread})"
        )

    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        axis = beliefs.axis
        exponent = scope.slot(replace(Parameter.positive("exponent", *EXPONENT), varies_over=()))
        error = np.abs(_errors(axis.theta, axis)) / axis.span
        log_error = np.log(np.where(error > 0, error, 1))
        table = pt.exp(exponent.values * data(log_error)) * data(1.0 * (error > 0))
        return _minimise(axis, beliefs.expected(table))


@part
class Custom(Loss):
    """The user's D(estimate, θ), called once with NumPy arrays that broadcast."""

    kind = "custom"
    loss: Callable[[Array, Array], Array]

    def describe(self) -> str:
        return f"whatever minimises the loss {getattr(self.loss, '__name__', 'given')}"

    def table(self, estimates: Array, axis: Axis) -> Array:
        column = estimates[:, None]
        try:
            table = np.asarray(self.loss(column, column - _errors(estimates, axis)), dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The loss failed on NumPy arrays ({error}). Write D(estimate, theta) with "
                "NumPy functions, such as np.where in place of if."
            ) from error
        if table.shape != (len(estimates), axis.cells) or not np.isfinite(table).all():
            raise InputError("The loss must give a finite number for each estimate and each θ.")
        return table

    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        axis = beliefs.axis
        table = self.table(axis.theta, axis)
        if axis.is_circle or not _has_one_minimum(table, axis):
            return _minimise(axis, beliefs.expected(data(table - table.min(axis=0))))
        return _level_point(beliefs, _slopes(table, axis))


@in_double_precision
def estimator(loss: Loss, axis: Axis, log_likelihood: Array) -> Callable[[Array], Array]:
    """A NumPy function from a prior's mass to the estimate for each of these likelihoods."""
    loss.table(axis.theta[:1], axis)  # which refuses a loss that has parameters
    prior, no_scope = pt.vector(), cast("Scope", None)
    estimates = loss.estimates(DenseBeliefs(axis, data(log_likelihood), log_mass(prior)), no_scope)
    function = numpy_function([prior], [estimates.mean(axis)])
    return lambda mass: function(mass)[0]


def _errors(estimates: Array, axis: Axis) -> Array:
    """estimate − θ: estimates × cells."""
    return axis.wrap(estimates[:, None] - axis.theta)


def _slopes(table: Array, axis: Axis) -> Array:
    """Of a loss in its estimate, at the edges between cells."""
    return np.diff(table, axis=0) / np.diff(axis.theta)[:, None]


def _has_one_minimum(table: Array, axis: Axis) -> bool:
    """Whether a loss is convex in the estimate, with no flat floor."""
    slopes = _slopes(table, axis)
    rounding = 1e-9 * (np.abs(table[1:]) + np.abs(table[:-1])) / np.diff(axis.theta)[:, None]
    is_convex = (np.diff(slopes, axis=0) >= -(rounding[1:] + rounding[:-1])).all()
    return bool(is_convex and (np.abs(slopes) <= rounding).sum(axis=0).max() <= 1)


def _level_point(beliefs: Beliefs, slopes: Array) -> Estimates:
    """Where the expected slope, as a quadratic spline, rises through zero. It does so just once."""
    first = np.minimum(2 * slopes[0] - slopes[1], -np.abs(slopes[0]))  # which keeps it on the grid
    last = np.maximum(2 * slopes[-1] - slopes[-2], np.abs(slopes[-1]))
    table = np.vstack([2 * first - slopes[0], first, slopes, last, 2 * last - slopes[-1]])
    at_edges = beliefs.expected(data(table))
    fixed = disconnected_grad(at_edges)
    found, rise = _root(
        (fixed[:-1] + fixed[1:]) / 2, lambda cell: _pick(fixed, cell + 1) - _pick(fixed, cell)
    )
    away = abs(found - data(np.arange(len(table)) - 0.5)[:, None])
    spline = pt.maximum(1.5 - away, 0) ** 2 / 2 - 1.5 * pt.maximum(0.5 - away, 0) ** 2
    found = with_gradient_of(-(at_edges * spline).sum(axis=0) / rise, found)
    return _at_cell(beliefs.axis, found - 1)


def _root(curve: Tensor, slope_at: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
    """Where each rising column crosses zero, if its slope is straight between entries; that slope.

    Callers take the gradient from a step of Newton's there, which is far cheaper than this one's.
    """
    cell = pt.clip((curve < 0).sum(axis=0) - 1, 0, curve.shape[0] - 2)
    here, following = slope_at(cell), slope_at(cell + 1)
    scale = here + following
    short, here, bend = -_pick(curve, cell) / scale, here / scale, (following - here) / scale
    slope = pt.sqrt(pt.maximum(here**2 + 2 * short * bend, 1e-12))
    return cell + 2 * short / (here + slope), slope * scale


def _at_cell(axis: Axis, cell: Tensor) -> Estimates:
    position = (cell + data(0.5 - axis.below)) / data(float(axis.size))
    return Estimates.single(axis.theta_at(position, data))


def _pick(table: Tensor, cell: Tensor) -> Tensor:
    """table[cell[row], row] for every row."""
    return table.ravel()[cell * table.shape[1] + pt.arange(table.shape[1])]


def _minimise(axis: Axis, expected: Tensor) -> Estimates:
    """Minima of an expected loss that would be 0 if θ were known."""
    in_window = np.zeros(axis.cells)
    in_window[axis.window] = 1 / axis.size
    risk = expected.min(axis=0)
    depth = (expected * data(in_window)[:, None]).sum(axis=0) - risk
    # The smaller of the two softens any loss by a similar fraction of the belief's own width.
    unit = 2 * risk * depth / (risk + depth) + 1e-9 * depth
    cost = (expected - disconnected_grad(risk)) * (1 / unit)
    return _soft_minima(axis, pt.exp(pt.maximum(-cost / (2 * TEMPERATURE), -150)))


def _soft_minima(axis: Axis, warm: Tensor) -> Estimates:
    """The minimum of each row's cost in each of a few overlapping regions, with its weight.

    The lowest point alone would jump as two minima trade places, and NUTS cannot cross a jump.
    Regions that hold parts of one basin pool what they hold. A softened minimum is off by an amount
    proportional to the temperature, so it is extrapolated from two temperatures to zero.

    `warm` is cells × rows, and in proportion to exp(-cost / (2 · TEMPERATURE)).
    """
    centres, region = axis.regions(REGIONS)
    offset = axis.position[:, None] - centres
    offset -= np.round(offset) * axis.is_circle
    sums, centres = data(np.hstack([region, region * offset]).T), centres[:, None]
    cold, warm = sums @ warm**2, sums @ warm
    weight = cold[:REGIONS]
    place = centres + cold[REGIONS:] / weight
    apart = place[:, None] - place
    turns = pt.floor(disconnected_grad(apart) + 0.5) if axis.is_circle else 0
    near = pt.exp(-(((apart - turns) / MERGE_DISTANCE) ** 4))

    def pooled(sums: Tensor) -> Tensor:
        total = sums[:REGIONS]
        moment = sums[REGIONS:] + total * (centres + turns)
        return (near * moment).sum(axis=1) / (near * total).sum(axis=1)

    position = 2 * pooled(cold) - pooled(warm)
    values, weights = axis.theta_at(position, data), weight / weight.sum(axis=0)
    return Estimates(*(pt.specify_shape(each.T, (None, REGIONS)) for each in (values, weights)))
