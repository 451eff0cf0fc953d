"""Observers who use no prior: they follow the evidence alone, ignore it, or distort it."""

import numpy as np
import pytensor.tensor as pt

from bayesprior.core.estimates import Estimates
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.graphs import Tensor, data
from bayesprior.observers.base import Observer, needs_a_value, needs_even_precision
from bayesprior.parts import part
from bayesprior.tasks import Binomial, Task

ANCHOR_SD = 0.3  # in windows, about the middle


def anchor(scope: Scope, name: str = "anchor") -> Tensor:
    """A value of θ, as a column."""
    axis = scope.axis
    # On a circle this is wide enough to favour no direction.
    sd = axis.span * (ANCHOR_SD if axis.has_ends else 0.5)
    return scope.value(Parameter.real(name, axis.middle, sd))[:, None]


def maximum_likelihood(task: Task, scope: Scope) -> Estimates:
    evidence = task.evidence(scope, None)
    seen = evidence.on_trials(evidence.ml_estimates())
    if not task.blank:
        return seen
    is_blank = data(1.0 * task.is_blank(scope.current))[:, None]
    guess = anchor(scope, "guess")
    return seen.mapped(lambda values: values + is_blank * (guess - values))


@part
class MaximumLikelihood(Observer):
    """Ignores any prior, and reports the θ that makes the evidence likeliest."""

    kind = "maximum_likelihood"

    def describe(self) -> str:
        return "ignores any prior, and reports the θ that makes the evidence likeliest"

    def objection(self, task: Task) -> str | None:
        return needs_even_precision(task)

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        return maximum_likelihood(task, scope)


@part
class Constant(Observer):
    """Ignores the evidence, and reports an inferred `anchor`."""

    kind = "constant"
    stands_for = ("gain",)

    def describe(self) -> str:
        return f"ignores the evidence, and reports an anchor ~ Normal(middle, {ANCHOR_SD} windows)"

    def objection(self, task: Task) -> str | None:
        return needs_a_value(task) or (
            "it has no noise to vary a choice" if task.choices() else None
        )

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        return Estimates(anchor(scope) + data(np.zeros(len(scope.rows)))[:, None])


@part
class Shrinkage(Observer):
    """Moves the maximum-likelihood estimate toward an `anchor`, by a fixed share, `pull`."""

    kind = "shrinkage"
    stands_for = ("gain",)

    def describe(self) -> str:
        return (
            "moves the ML estimate toward an anchor by a pull ~ LogitNormal(logit 0.25, 1.5), "
            f"with anchor ~ Normal(middle, {ANCHOR_SD} windows)"
        )

    def objection(self, task: Task) -> str | None:
        return needs_a_value(task) or needs_even_precision(task)

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        axis, toward = scope.axis, anchor(scope)
        pull = scope.value(Parameter.fraction("pull", 0.25, 1.5))[:, None]

        def shrink(seen: Tensor) -> Tensor:
            pairs = zip(axis.embedded(seen, data), axis.embedded(toward, data), strict=True)
            return axis.projected(*(a + pull * (b - a) for a, b in pairs), number=data)

        return maximum_likelihood(task, scope).mapped(shrink)


@part
class LogOdds(Observer):
    """Reports a linear function of the evidence's log-odds, with a `slope` and an `intercept`."""

    kind = "log_odds"
    stands_for = ("gain",)

    def describe(self) -> str:
        return (
            "reports a linear function of the log-odds of (k + ½) / (n + 1), with slope ~ "
            "LogNormal(log 0.8, 0.7) and intercept ~ Normal(0, 1)"
        )

    def objection(self, task: Task) -> str | None:
        return None if isinstance(task, Binomial) else "only a probability has log-odds"

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        assert isinstance(task, Binomial)
        n, k = task.stimuli(scope.current).T
        slope = scope.value(Parameter.positive("slope", 0.8, 0.7))
        intercept = scope.value(Parameter.real("intercept", 0, 1))
        return Estimates.single(
            pt.sigmoid(intercept + slope * data(np.log((k + 0.5) / (n - k + 0.5))))
        )
