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
    """Forms a belief by Bayes' rule, and reports whatever minimises a loss.

    Parameters
    ----------
    prior : Prior, str, distribution or callable
        "gp", "dirichlet" or "parametric" to infer it, or a distribution, table or density to hold
        it fixed.
    loss : Loss, str or callable
        "squared" (the mean), "absolute" (the median), "zero_one" (the mode), "power" (with the
        exponent inferred) or a function D(estimate, θ).

    Examples
    --------
    >>> bp.observers.Bayesian(prior="dirichlet", loss="absolute").loss
    Absolute()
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
