"""Summing out a measurement that the experimenter did not see.

The measurement is x = F(stimulus) + noise, where F runs from 0 to 1 over the window. The observer's
estimate is tabulated on a grid of x. The noise is then written as a mixture of narrow Gaussian
components, within each of which the estimate is close to a straight line. So each component gives
one member of the trial's set of estimates, with a variance of its own, and however small the motor
noise is, the members join up into a smooth density.
"""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayesprior.core.axis import Axis
from bayesprior.core.beliefs import DenseBeliefs, log_mass
from bayesprior.core.estimates import Estimates
from bayesprior.core.scope import Slot, distinct
from bayesprior.graphs import Array, Tensor, data, take_rows
from bayesprior.tasks.base import Evidence

TABLE_POINTS_PER_CELL = 0.625
TABLE_REACH = 3.5  # sensory SDs past the window; beyond that, estimates are extrapolated
COMPONENT_VARIANCE = (
    0.3  # in squared spacings, enough for neighbours to join with a ripple under 1%
)


@dataclass(frozen=True)
class Quadrature:
    """The components of that mixture."""

    count: int
    spacing: float  # in sensory SDs

    @property
    def steps(self) -> Array:
        """Each one's place, in spacings, with one more at each end."""
        return np.arange(self.count + 2) - (self.count + 1) / 2


@dataclass(frozen=True)
class Encoding:
    """F at the cells' lower edges, and its rise over each cell: one row, or one for each unit."""

    start: Tensor
    rise: Tensor

    @classmethod
    def of(cls, axis: Axis, precision: Tensor) -> "Encoding":
        """F rises over each cell in proportion to the precision spent there."""
        cell = np.arange(axis.cells)
        inside, below = (
            data(1.0 * np.isin(cell, cell[axis.window])),
            data(1.0 * (cell < axis.below)),
        )
        rise = precision / (precision @ inside)[..., None]
        return cls(pt.cumsum(rise, axis=-1) - rise - (rise @ below)[..., None], rise)

    def at(self, axis: Axis, unit: Array, stimulus: Array) -> Tensor:
        place = axis.position_of(stimulus) * axis.size + axis.below
        cell = np.clip(np.floor(place), 0, axis.cells - 1).astype(int)
        flat = data(cell + (self.rise.ndim - 1) * unit * axis.cells)
        return self.start.ravel()[flat] + self.rise.ravel()[flat] * data(place - cell)


@dataclass(frozen=True)
class Measurements(Evidence):
    """A unit is a set of presentations that share a prior and a level of sensory noise."""

    axis: Axis
    prior: Slot | None
    encoding: Encoding
    sd: Tensor  # of each unit, on the scale of F
    scale: Axis  # on which F is the position, if precision is even
    quadrature: Quadrature
    unit_trial: Array  # one presentation of each unit
    unit: Array  # of each presentation
    stimulus: Array  # of each presentation
    weight: Tensor = None  # of each unit: the precision that the subject assumes, over the true one
    is_blank: Array | None = None  # of each unit

    @property
    def points(self) -> int:
        return max(round(TABLE_POINTS_PER_CELL * self.axis.size), 24)

    def ml_estimates(self) -> Estimates:
        return Estimates.single(self.scale.theta_at(self._tabulated().ravel(), data))

    def variance(self) -> Tensor:
        position = self.scale.position_of(self.stimulus)
        slope = (self.scale.theta_at(position + 1e-6) - self.scale.theta_at(position)) / 1e-6
        variance = self.sd**2 if self.weight is None else self.sd**2 / self.weight
        variance = variance if self.is_blank is None else variance + data(self.is_blank / 12)
        return variance[data(self.unit)] * data(slope) ** 2

    def beliefs(self, power: Slot | None = None) -> DenseBeliefs:
        assert self.prior is not None
        x = self._tabulated()[..., None]
        centre = (self.encoding.start + self.encoding.rise / 2)[..., None, :]
        precision = 1 / self.sd[:, None, None] ** 2
        if power is not None:
            precision = precision * power.at(self.unit_trial)[..., None, None]
        if self.weight is not None:
            precision = precision * self.weight[:, None, None]
        log_prior = self.prior.mapped(log_mass).at(self.unit_trial)[..., None, :]
        if self.is_blank is not None:
            precision = precision * data(1.0 - self.is_blank)[:, None, None]
            log_prior += data(np.outer(self.is_blank, self.axis.nearness))[:, None, :]
        log_likelihood, trial = self._log_likelihood(x, centre, precision), self.unit_trial
        return DenseBeliefs(self.axis, log_likelihood, log_prior, np.repeat(trial, self.points))

    def on_trials(self, estimates: Estimates) -> Estimates:
        shown, which = distinct(self.unit, self.stimulus)
        unit, (first, step), (offset, weights) = self.unit[shown], self._table(), self._components()
        centre = self.encoding.at(self.axis, unit, self.stimulus[shown]) - first[data(unit)]
        place = (centre[:, None] + offset[data(unit)]) / step[data(unit)][:, None]
        embedded = self.axis.embedded(estimates.values, data)
        coordinates = (self._interpolate(each, unit, place) for each in embedded)
        values = self.axis.projected(*coordinates, number=data)

        # The outermost two components are there only to give the others a slope and a curvature.
        # Products with a matrix leave each row contiguous, as vector instructions need it.
        pick = np.eye(len(self.quadrature.steps))
        below, inner, above = pick[:, :-2], pick[:, 1:-1], pick[:, 2:]
        before, after = (
            self.axis.wrap(_times(values, each), data) for each in (inner - below, above - inner)
        )
        variance = COMPONENT_VARIANCE / 2 * (before**2 + after**2)
        bend = self._directed(after) - self._directed(before)
        values = _times(values, inner) + COMPONENT_VARIANCE / 2 * bend
        if estimates.variance is not None:
            variance += pt.maximum(self._interpolate(estimates.variance, unit, place[:, 1:-1]), 0)
        weights = (weights if weights.type.shape[0] == 1 else weights[data(unit)])[:, None]
        if estimates.weights is not None:
            shares = pt.maximum(self._interpolate(estimates.weights, unit, place[:, 1:-1]), 1e-100)
            weights = weights * shares / shares.sum(axis=1, keepdims=True)
        return Estimates(*map(Estimates.as_members, (values, weights, variance))).take(data(which))

    def _tabulated(self) -> Tensor:
        first, step = self._table()
        return first[:, None] + step[:, None] * data(np.arange(self.points, dtype=float))

    def _table(self) -> tuple[Tensor, Tensor]:
        """Each unit's first tabulated measurement, and the step to the next."""
        return -TABLE_REACH * self.sd, (1 + 2 * TABLE_REACH * self.sd) / data(self.points - 1.0)

    def _components(self) -> tuple[Tensor, Tensor]:
        """Each unit's offsets from F(stimulus), and the weights of all but the outermost two."""
        spacing, steps = self.quadrature.spacing, self.quadrature.steps
        weights = np.exp(-0.5 * steps[1:-1] ** 2 / (spacing**-2 - COMPONENT_VARIANCE))
        return self.sd[:, None] * (spacing * steps), pt.as_tensor(weights[None] / weights.sum())

    def _log_likelihood(self, x: Tensor, centre: Tensor, precision: Tensor) -> Tensor:
        """Multiplied out, so that the gradient needs no table but the belief itself."""
        pull = precision * x
        return pull * centre - pull * x / 2 - precision * centre**2 / 2

    def _directed(self, rise: Tensor) -> Tensor:
        """A rise in the estimate from one component to the next, as far as it has a direction."""
        return rise

    def _within_table(self, index: Tensor) -> Tensor:
        return pt.clip(index, 0, data(self.points - 2.0))

    def _interpolate(self, table: Tensor, unit: Array, place: Tensor) -> Tensor:
        """Rows of the table at fractional places: presentations × its columns × places."""
        points, row = self.points, np.arange(len(self.unit_trial) * self.points)
        rise = table[data(row - row % points + (row + 1) % points)] - table
        below = self._within_table(pt.floor(disconnected_grad(place)))
        turns = pt.floor((below + 0.5) * data(1 / points))
        # A rejected proposal can make `place` NaN, and no index may ever leave the table.
        index = (below - turns * data(1.0 * points)).astype("int32").clip(0, data(points - 1))
        flat = index + data(unit * points)[:, None]

        def gather(rows: Tensor) -> Tensor:
            shape = -1, place.type.shape[1], rows.type.shape[1]
            return take_rows(rows, flat.ravel()).reshape(shape).swapaxes(1, 2)

        return gather(table) + (place - below)[:, None] * gather(rise)


def _times(stack: Tensor, matrix: Array) -> Tensor:
    """As one product, not one for each layer of the stack."""
    product = stack.reshape((-1, len(matrix))) @ matrix
    return product.reshape((-1, stack.type.shape[1], matrix.shape[1]))
