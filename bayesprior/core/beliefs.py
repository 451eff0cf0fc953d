"""The subject's posterior over θ, for every distinct piece of evidence at once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt

from bayesprior.core.axis import Axis
from bayesprior.core.scope import Slot
from bayesprior.graphs import Array, Tensor, data

# A matrix product does about this many multiplications in the time that indexed ones do one.
MATMUL_ADVANTAGE = 4
LEAST_MASS = 1e-250  # gives an estimate even to a measurement that a fixed prior rules out


class Beliefs(ABC):
    """One belief for each row of the evidence, unnormalised.

    In tables those rows are the last axis, so that sums over cells use vector instructions.
    """

    axis: Axis
    trial: Any  # one trial of each row, for a loss or a question that differs between them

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
    log_prior: Tensor
    trial: Array | None = None

    def mass(self) -> Tensor:
        return pt.moveaxis(self._mass(), -1, 0).reshape((data(self.axis.cells), -1)) + LEAST_MASS

    def totals(self, functions: Array) -> list[Tensor]:
        sums = zip(self.sums(list(map(data, functions))), functions, strict=True)
        return [each.ravel() + data(LEAST_MASS * function.sum()) for each, function in sums]

    def sums(self, functions: list[Tensor]) -> list[Tensor]:
        """The same for functions that have parameters, and with the rows' own shape."""
        mass = self._mass()  # the sums fuse with it, so it is stored only once
        return [(mass * function).sum(axis=-1) for function in functions]

    def _mass(self) -> Tensor:
        return pt.exp(self.log_likelihood + self.log_prior)


class Mixture(NamedTuple):
    """Likelihoods as `weights @ components`, of which there are far fewer than cells.

    Neither has a negative entry. With any, rounding would swamp a belief in the prior's tail.
    """

    weights: Array  # distinct stimuli × components
    components: Array  # components × cells

    @classmethod
    def of(cls, weights: Array, components: Array) -> "Mixture":
        """With each likelihood's peak at 1, and enough components to fill vector registers."""
        extra, weights = -len(components) % 8, weights / (weights @ components).max(1)[:, None]
        return cls(np.pad(weights, [(0, 0), (0, extra)]), np.pad(components, [(0, extra), (0, 0)]))


class Truncation(NamedTuple):
    """Likelihoods that are all one function of θ, each cut off below a place of its own."""

    function: Array  # over the cells
    cuts: Array  # of each distinct stimulus, in cells past the first one's centre


type QuickForm = Mixture | Truncation | None


@dataclass(frozen=True)
class RecordedBeliefs(Beliefs):
    """Each row pairs a prior with one of the distinct, known likelihoods."""

    axis: Axis
    log_likelihood: Array  # distinct stimuli × cells
    form: QuickForm  # of the same likelihoods
    stimulus: Array  # of each row
    prior: Slot
    trial: Array  # one trial of each row

    def mass(self) -> Tensor:
        likelihood = data(np.exp(self.log_likelihood)[self.stimulus].T)
        return likelihood * pt.atleast_2d(self.prior.at(self.trial)).T

    def expected(self, table: Tensor) -> Tensor:
        if self.prior.factors or not isinstance(self.form, Mixture):
            return super().expected(table)
        weights, components = self.form
        by_component = table @ (data(components.T) * self.prior.values[:, None])
        return by_component @ data(weights[self.stimulus].T)

    def totals(self, functions: Array) -> list[Tensor]:
        likelihood, prior = np.exp(self.log_likelihood), self.prior.values
        if not self.prior.factors:
            return [data(likelihood[self.stimulus] * each) @ prior for each in functions]
        if isinstance(self.form, Mixture):
            likelihood, components = self.form
            terms = [prior @ data((components * each).T) for each in functions]
        else:
            terms = [prior * data(each) for each in functions]
        cell, stimuli = self.prior.index[self.trial], len(likelihood)
        if (cell.max() + 1) * stimuli > MATMUL_ADVANTAGE * len(cell):
            own, cell = data(likelihood)[data(self.stimulus)], data(cell)
            return [(own * each[cell]).sum(axis=1) for each in terms]
        pair = data(cell * stimuli + self.stimulus)
        return [(each @ data(likelihood.T)).ravel()[pair] for each in terms]


def log_mass(prior: Tensor) -> Tensor:
    return pt.log(prior + 1e-300)


def scale_rows(log_likelihood: Array) -> Array:
    """Log-likelihood rows with a peak of 0, and tails bent so that they never underflow.

    Below -300 only the order of the cells can matter, when the prior is zero everywhere else.
    """
    rows = log_likelihood - log_likelihood.max(axis=1, keepdims=True)
    excess = np.clip(-300 - rows, 0, 2e4)
    return np.maximum(rows, -300) - 50 * np.log1p(excess / 50)
