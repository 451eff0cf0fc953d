"""The subject's posterior over θ, for every distinct piece of evidence at once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
from scipy.linalg import orth

from bayesprior.graphs import Array, Tensor, data, one_thread
from bayesprior.grid import Axis
from bayesprior.scope import Slot

# A matrix product does about this many multiplications in the time that indexed ones do one.
MATMUL_ADVANTAGE = 8
LEAST_MASS = 1e-250  # gives an estimate even to a measurement that a fixed prior rules out


class Beliefs(ABC):
    """One belief for each row of the evidence, unnormalised.

    In tables those rows are the last axis, so that sums over cells use vector instructions.
    """

    axis: Axis

    @abstractmethod
    def mass(self) -> Tensor:
        """Prior mass times likelihood: cells × rows."""

    @abstractmethod
    def totals(self, functions: Array) -> list[Tensor]:
        """Σ mass · f over the cells, for each of a few `functions` f."""

    def expected(self, table: Tensor) -> Tensor:
        """The same for a whole table of them: functions × rows."""
        return table @ self.mass()


@dataclass(frozen=True)
class DenseBeliefs(Beliefs):
    """Likelihoods that have parameters. Both arrays broadcast to any rows × cells."""

    axis: Axis
    log_likelihood: Tensor
    prior: Tensor

    def mass(self) -> Tensor:
        return pt.moveaxis(self._mass(), -1, 0).reshape((data(self.axis.cells), -1)) + LEAST_MASS

    def totals(self, functions: Array) -> list[Tensor]:
        mass = self._mass()  # the sums fuse with it, so it is stored only once
        return [
            (mass * data(function)).sum(axis=-1).ravel() + data(LEAST_MASS * function.sum())
            for function in functions
        ]

    def _mass(self) -> Tensor:
        return pt.exp(self.log_likelihood + pt.log(self.prior + 1e-300))


@dataclass(frozen=True)
class RecordedBeliefs(Beliefs):
    """Each row pairs a prior with one of the distinct, known likelihoods."""

    axis: Axis
    log_likelihood: Array  # distinct stimuli × cells
    stimulus: Array  # of each row
    prior: Slot
    trial: Array  # one trial of each row

    def mass(self) -> Tensor:
        likelihood = data(np.exp(self.log_likelihood)[self.stimulus].T)
        return likelihood * pt.atleast_2d(self.prior.at(self.trial)).T

    def expected(self, table: Tensor) -> Tensor:
        if self.prior.factors or not self.prior.unknown.has_heavy_tails:
            return super().expected(table)
        likelihood = np.exp(self.log_likelihood)[self.stimulus]
        span = _span(likelihood)
        return table @ (data(span) * self.prior.values[:, None]) @ data((likelihood @ span).T)

    def totals(self, functions: Array) -> list[Tensor]:
        weighted = np.exp(self.log_likelihood) * functions[:, None, :]
        if not self.prior.factors:
            return [data(each[self.stimulus]) @ self.prior.values for each in weighted]
        cell, stimuli = self.prior.index[self.trial], len(self.log_likelihood)
        prior = self.prior.values
        if self.prior.unknown.has_heavy_tails:
            span = _span(weighted.reshape(-1, self.axis.cells))
            prior, weighted = prior @ data(span), weighted @ span
        if (cell.max() + 1) * stimuli > MATMUL_ADVANTAGE * len(cell):
            own, stimulus = prior[data(cell)], data(self.stimulus)
            return [(own * data(each)[stimulus]).sum(axis=1) for each in weighted]
        pair = data(cell * stimuli + self.stimulus)
        return [(prior @ data(each.T)).ravel()[pair] for each in weighted]


def _span(likelihoods: Array) -> Array:
    """Cells × the far fewer dimensions that smooth likelihoods fill.

    Working in these is exact to rounding, which only a prior with very thin tails would notice.
    """
    with one_thread():
        span = orth(likelihoods.T, rcond=1e-15)
    return np.pad(span, [(0, 0), (0, -span.shape[1] % 8)])  # to fill vector registers


def scale_rows(log_likelihood: Array) -> Array:
    """Log-likelihood rows with a peak of 0, and tails bent so that they never underflow.

    Below -300 only the order of the cells can matter, when the prior is zero everywhere else.
    """
    rows = log_likelihood - log_likelihood.max(axis=1, keepdims=True)
    excess = np.clip(-300 - rows, 0, 2e4)
    return np.maximum(rows, -300) - 50 * np.log1p(excess / 50)
