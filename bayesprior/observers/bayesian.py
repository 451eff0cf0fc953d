"""The observer who combines a prior with the evidence and minimises a loss."""

from typing import Annotated

from bayesprior.core.estimates import Estimates
from bayesprior.core.scope import Scope
from bayesprior.losses import Loss, Squared
from bayesprior.observers.base import Observer
from bayesprior.parts import Parsed, part
from bayesprior.priors import GP, Prior
from bayesprior.tasks import Task


@part
class Bayesian(Observer):
    """prior: "gp", "dirichlet", "parametric", or a distribution or density to hold fixed.

    loss: "squared" (mean), "absolute" (median), "zero_one" (mode), "power" (with the exponent
        inferred) or a function D(estimate, θ).
    """

    kind = "bayesian"
    prior: Annotated[Prior, Parsed()] = GP()
    loss: Annotated[Loss, Parsed()] = Squared()

    def describe(self) -> str:
        return (
            f"forms a belief by Bayes' rule and reports {self.loss.describe()}. "
            f"The prior is {self.prior.describe()}"
        )

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        prior = scope.slot(self.prior.on(scope.axis, task.usual_family))
        return task.read_out(scope, prior, self.loss)

    def unsuited(self, task: Task) -> str | None:
        if self == Bayesian(self.prior):
            return None
        return super().unsuited(task)
