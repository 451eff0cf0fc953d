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


class Beliefs(ABC):
    """One belief a row, unnormalised."""

    axis: Axis

    @abstractmethod
    def mass(self) -> Tensor:
        """Prior mass times likelihood: rows × cells."""

    def totals(self, functions: Array) -> list[Tensor]:
        """Σ mass · f over the cells, for each row f of `functions`."""
        mass = self.mass()
        return [mass @ data(function) for function in functions]


@dataclass(frozen=True)
class DenseBeliefs(Beliefs):
    """Likelihoods that have parameters. Both arrays broadcast to any rows × cells."""

    axis: Axis
    log_likelihood: Tensor
    prior: Tensor

    def mass(self) -> Tensor:
        return self._mass().reshape((-1, data(self.axis.cells)))

    def totals(self, functions: Array) -> list[Tensor]:
        mass = self._mass()  # the sums fuse with it, so it is never stored
        return [(mass * data(function)).sum(axis=-1).ravel() for function in functions]

    def _mass(self) -> Tensor:
        # The floor gives an estimate even to a measurement that a fixed prior rules out.
        return pt.exp(self.log_likelihood + pt.log(self.prior + 1e-300)) + 1e-250


@dataclass(frozen=True)
class RecordedBeliefs(Beliefs):
    """Each row pairs a prior with one of the distinct, known likelihoods."""

    axis: Axis
    log_likelihood: Array  # distinct stimuli × cells
    stimulus: Array  # of each row
    prior: Slot
    trial: Array  # one trial of each row

    def mass(self) -> Tensor:
        return data(np.exp(self.log_likelihood)[self.stimulus]) * self.prior.at(self.trial)

    def totals(self, functions: Array) -> list[Tensor]:
        weighted = np.exp(self.log_likelihood) * functions[:, None, :]
        if not self.prior.factors:
            return [data(each[self.stimulus]) @ self.prior.values for each in weighted]
        cell, stimuli = self.prior.index[self.trial], len(self.log_likelihood)
        prior = self.prior.values
        if self.prior.unknown.has_heavy_tails:
            # Likelihoods are smooth, so they span far fewer dimensions than there are cells. The
            # shortcut is exact to rounding, which only a prior with very thin tails would notice.
            with one_thread():
                span = orth(weighted.reshape(-1, self.axis.cells).T, rcond=1e-15)
            span = np.pad(span, [(0, 0), (0, -span.shape[1] % 8)])  # to fill vector registers
            prior, weighted = prior @ data(span), weighted @ span
        if (cell.max() + 1) * stimuli > MATMUL_ADVANTAGE * len(cell):
            own, stimulus = prior[data(cell)], data(self.stimulus)
            return [(own * data(each)[stimulus]).sum(axis=1) for each in weighted]
        pair = data(cell * stimuli + self.stimulus)
        return [(prior @ data(each.T)).ravel()[pair] for each in weighted]


def scale_rows(log_likelihood: Array) -> Array:
    """Log-likelihood rows with a peak of 0, and tails bent so that they never underflow.

    Below -300 only the order of the cells can matter, when the prior is zero everywhere else.
    """
    rows = log_likelihood - log_likelihood.max(axis=1, keepdims=True)
    excess = np.clip(-300 - rows, 0, 2e4)
    return np.maximum(rows, -300) - 50 * np.log1p(excess / 50)
