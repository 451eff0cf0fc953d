"""Observers who predict a total with no prior, by a fixed rule on what has elapsed."""

from bayesprior.core.estimates import Estimates
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.observers.base import Observer
from bayesprior.observers.heuristics import maximum_likelihood
from bayesprior.parts import part
from bayesprior.tasks import Everyday, Task

AMOUNT, LOG_SD = 0.1, 1.2  # the first in windows


class _Extrapolating(Observer):
    def objection(self, task: Task) -> str | None:
        return None if isinstance(task, Everyday) else "nothing has elapsed"


@part
class FixedMultiple(_Extrapolating):
    """Predicts an inferred `multiple` of the elapsed amount, as a power-law prior would."""

    kind = "fixed_multiple"
    stands_for = ("gain",)

    def describe(self) -> str:
        return f"predicts the elapsed amount times 1 + LogNormal(log 0.5, {LOG_SD})"

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        multiple = scope.value(Parameter.positive("multiple", 0.5, LOG_SD, floor=1))[:, None]
        return maximum_likelihood(task, scope).mapped(lambda elapsed: multiple * elapsed)


@part
class FixedAmount(_Extrapolating):
    """Predicts an inferred `amount` more than has elapsed, as an Erlang prior would."""

    kind = "fixed_amount"
    stands_for = ("bias",)

    def describe(self) -> str:
        return f"predicts the elapsed amount plus LogNormal(log {AMOUNT}, {LOG_SD}) windows"

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        amount = scope.value(Parameter.positive("amount", AMOUNT * scope.axis.span, LOG_SD))
        return maximum_likelihood(task, scope).mapped(lambda elapsed: elapsed + amount[:, None])
