"""The observer who combines a prior with the evidence and minimises a loss."""

from dataclasses import replace
from typing import Annotated, Self

from bayesprior.core.estimates import Estimates
from bayesprior.core.scope import Scope
from bayesprior.losses import Loss, Squared
from bayesprior.losses.asked import AsAsked
from bayesprior.observers.base import Observer
from bayesprior.parts import Parsed, part
from bayesprior.priors import GP, Prior
from bayesprior.tasks import Task

_USUAL_LOSS = Squared()  # this very object stands for the task's usual one


@part
class Bayesian(Observer):
    """Forms a belief by Bayes' rule, and reports whatever minimises a loss.

    Parameters
    ----------
    prior : Prior, str, distribution or callable
        "gp", "dirichlet" or "parametric" to infer it, or a distribution, table or density to hold
        it fixed.
    loss : Loss, str or callable
        "squared" (the mean), "absolute" (the median), "zero_one" (the mode), "power" (with the
        exponent inferred), "lopsided" or a function D(estimate, θ). By default the mean or, for
        everyday predictions, the median.

    Examples
    --------
    >>> bp.observers.Bayesian(prior="dirichlet", loss="absolute").loss
    Absolute()
    """

    kind = "bayesian"
    prose = "combine the evidence with a prior by Bayes' rule"
    prior: Annotated[Prior, Parsed()] = GP()
    loss: Annotated[Loss, Parsed()] = _USUAL_LOSS

    def describe(self) -> str:
        return (
            f"forms a belief by Bayes' rule and reports {self.loss.describe()}. "
            f"The prior is {self.prior.describe()}"
        )

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        prior = scope.slot(self.prior.on(scope.axis, task.usual_family))
        return task.read_out(scope, prior, self.loss)

    def reports(self, task: Task, scope: Scope) -> Estimates:
        return replace(self, loss=AsAsked(self.loss)).estimates(task, scope)

    def suited_to(self, task: Task) -> Self:
        return replace(self, loss=Loss.parse(task.usual_loss)) if self.loss is _USUAL_LOSS else self

    def unsuited(self, task: Task) -> str | None:
        if self == Bayesian(self.prior):
            return None
        return super().unsuited(task)
