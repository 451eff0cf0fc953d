"""A loss under which overshooting and undershooting cost different amounts."""

from dataclasses import replace
from typing import Literal

from bayesprior.core.beliefs import Beliefs
from bayesprior.core.estimates import Estimates
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.errors import InputError
from bayesprior.losses.base import Loss
from bayesprior.losses.roots import expectile, quantile
from bayesprior.parts import part

OVERSHOOT_COST, COST_LOG_SD = "overshoot_cost", 1.0


@part
class Lopsided(Loss):
    """Overshooting costs an inferred `overshoot_cost` times as much as undershooting.

    Parameters
    ----------
    error : {"squared", "absolute"}
        What that factor multiplies. With equal costs the estimate is the mean, or the median.
    """

    kind = "lopsided"
    prose = "the value that minimised a loss with an inferred extra cost of overshooting"
    error: Literal["squared", "absolute"] = "squared"

    def describe(self) -> str:
        return (
            f"whatever minimises the {self.error} error, weighted where it overshoots by a cost ~ "
            f"LogNormal(0, {COST_LOG_SD:g})"
        )

    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        if not beliefs.axis.has_ends:
            raise InputError("An angle cannot be overshot, so a lopsided loss has no meaning.")
        cost = Parameter.positive(OVERSHOOT_COST, 1, COST_LOG_SD)
        cost = replace(cost, role="mimics_prior").mimicking(1.0)
        ratio = scope.slot(cost).at(beliefs.trial)
        if self.error == "squared":
            return expectile(beliefs, ratio)
        return quantile(beliefs, 1 / (1 + ratio))
