"""The losses. Each estimate is smooth enough in the prior for NUTS."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayesprior.core.axis import Axis
from bayesprior.core.beliefs import Beliefs, DenseBeliefs, log_mass
from bayesprior.core.estimates import Estimates
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.errors import InputError
from bayesprior.graphs import Array, data, in_double_precision, numpy_function
from bayesprior.losses.minima import TEMPERATURE, minimise, soft_minima
from bayesprior.losses.roots import has_one_minimum, level_point, quantile, slopes_of
from bayesprior.parts import Registry, part

EXPONENT = (1.3, 0.6, 0.5)  # of the power loss: the median, log SD and floor of its hyperprior


class Loss(Registry, ABC):
    """How a belief becomes an estimate. A subclass has to define `estimates`."""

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
    """The mean of the belief."""

    kind = "squared"
    prose = "the mean of the resulting belief"

    def describe(self) -> str:
        return "its mean (squared loss)"

    def table(self, estimates: Array, axis: Axis) -> Array:
        return _errors(estimates, axis) ** 2

    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        axis = beliefs.axis
        return Estimates.single(axis.mean_from(*beliefs.totals(axis.mean_terms)))


@part
class Absolute(Loss):
    """The median of the belief, drawn as straight lines between the cells' centres."""

    kind = "absolute"
    prose = "the median of the resulting belief"

    def describe(self) -> str:
        return "its median (absolute loss)"

    def table(self, estimates: Array, axis: Axis) -> Array:
        return np.abs(_errors(estimates, axis))

    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        axis = beliefs.axis
        if not axis.has_ends:  # to count the mass from
            return minimise(axis, beliefs.expected(data(self.table(axis.theta, axis))))
        return quantile(beliefs, 0.5)


@part
class ZeroOne(Loss):
    """The mode of the belief's density per unit of θ."""

    kind = "zero_one"
    prose = "the mode of the resulting belief"

    def describe(self) -> str:
        return "its mode (zero-one loss)"

    def table(self, estimates: Array, axis: Axis) -> Array:
        hit = axis.cell_of(estimates)[:, None] == np.arange(axis.cells)
        return 1 - hit * axis.widths.min() / axis.widths

    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        density = beliefs.mass() * data(1 / beliefs.axis.widths)[:, None]
        share = density * disconnected_grad(1 / density.sum(axis=0))
        return soft_minima(beliefs.axis, (share + 1e-8) ** round(1 / (2 * TEMPERATURE)))


@part
class Power(Loss):
    """The size of the error to an inferred power, which all subjects and conditions share."""

    kind = "power"
    prose = "the value that minimised a power of the error, with the exponent inferred"

    def describe(self) -> str:
        median, log_sd, floor = EXPONENT
        return (
            "whatever minimises the error to a power, with exponent ~ "
            f"{floor} + LogNormal(log {median}, {log_sd})"
        )

    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        axis = beliefs.axis
        exponent = scope.slot(replace(Parameter.positive("exponent", *EXPONENT), varies_over=()))
        error = np.abs(_errors(axis.theta, axis)) / axis.span
        log_error = np.log(np.where(error > 0, error, 1))
        table = pt.exp(exponent.values * data(log_error)) * data(1.0 * (error > 0))
        return minimise(axis, beliefs.expected(table))


@part
class Custom(Loss):
    """A loss of your own.

    Parameters
    ----------
    loss : callable
        D(estimate, θ), which is called once, with NumPy arrays that broadcast.
    """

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
        if not (axis.has_ends and has_one_minimum(table, axis)):
            return minimise(axis, beliefs.expected(data(table - table.min(axis=0))))
        return level_point(beliefs, slopes_of(table, axis))


@in_double_precision
def estimator(loss: Loss, axis: Axis, log_likelihood: Array) -> Callable[[Array], Array]:
    """A NumPy function from a prior's mass to the estimate for each of these likelihoods."""
    loss.table(axis.theta[:1], axis)  # which refuses a loss that has parameters
    prior, no_scope = pt.vector(), cast("Scope", None)
    estimates = loss.estimates(DenseBeliefs(axis, data(log_likelihood), log_mass(prior)), no_scope)
    function = numpy_function([prior], [estimates.mean(axis)])
    return lambda mass: function(mass)[0]


def _errors(estimates: Array, axis: Axis) -> Array:
    """Estimate − θ: estimates × cells."""
    return axis.wrap(estimates[:, None] - axis.theta)
