"""The constraints that optimality puts on a prior: one for each trial and each other answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesprior.convex.problem import Problem
from bayesprior.core.scope import distinct
from bayesprior.graphs import Array

NEW_A_ROUND = 150


@dataclass(frozen=True)
class Regrets:
    """c(z) = Σ mass · likelihood · (loss of the response − loss of z), in units of `unit`.

    A row stands for all the trials with one stimulus and one response. A pair is a row and a z,
    as one index into rows × cells.
    """

    likelihood: Array  # rows × cells
    own: Array  # the response's loss at each θ: rows × cells
    other: Array  # each alternative's: cells × cells
    allowed: Array  # whether z is an alternative to the response: rows × cells
    row_of_trial: Array
    unit: float

    @classmethod
    def of(cls, problem: Problem) -> "Regrets":
        axis, scale, (log_likelihood, which) = problem.axis, problem.scale, problem.distinct
        first, row_of_trial = distinct(which, problem.response)
        response, other = problem.response[first], problem.loss.table(axis.theta, axis)
        # The response's own cell, or its step on the scale, is the same answer by another name.
        apart = np.abs(axis.theta - response[:, None]) > (scale.resolution or 0) * (1 - 1e-9)
        apart &= np.arange(axis.cells) != axis.cell_of(response)[:, None]
        allowed = apart & (axis.theta >= scale.low) & (axis.theta <= scale.high)
        unit = float(np.abs(np.diff(other, axis=0)).mean()) or 1.0
        own = problem.loss.table(response, axis)
        return cls(
            np.exp(log_likelihood)[which[first]],
            own / unit,
            other / unit,
            allowed,
            row_of_trial,
            unit,
        )

    def evidence(self, mass: Array) -> Array:
        return self.likelihood @ mass + 1e-300

    def at(self, mass: Array) -> Array:
        """Rows × cells, with -inf where z is no alternative."""
        return np.where(self.allowed, self.of_every_answer(mass), -np.inf)

    def of_every_answer(self, mass: Any, number: Any = np.asarray) -> Any:
        """Pass `number=data` when the mass is a graph."""
        belief = number(self.likelihood) * mass
        own = (belief * number(self.own)).sum(axis=1, keepdims=True)
        return own - belief @ number(self.other.T)

    def matrix(self, pairs: Array, margin: float, scale: Array) -> Array:
        """For these pairs, the coefficients of (c + margin · evidence) / scale."""
        row, z = np.divmod(pairs, len(self.other))
        return self.likelihood[row] * (self.own[row] - self.other[z] + margin) / scale[row, None]


def most_violated(excess: Array, known: Array, tolerance: float) -> Array:
    """The worst pair that is not yet known in each of the worst rows.

    Few of the trials × cells constraints ever bind, so solvers are handed them as they are broken.
    """
    excess = excess.copy()
    excess.ravel()[known] = -np.inf
    z, worst = excess.argmax(axis=1), excess.max(axis=1)
    rows = np.argsort(-worst)[:NEW_A_ROUND]
    rows = rows[worst[rows] > tolerance]
    return rows * excess.shape[1] + z[rows]
