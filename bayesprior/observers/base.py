"""What every observer provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from bayesprior.core.estimates import Estimates
from bayesprior.core.scope import Scope
from bayesprior.losses.asked import about
from bayesprior.parts import Registry
from bayesprior.tasks import Discrimination, Task
from bayesprior.tasks.hidden import HiddenTask


class Observer(Registry, ABC):
    """How what was shown becomes an estimate. A subclass has to define `estimates`."""

    # Nuisance terms that would do this observer's own work, and so turn its rivals into it.
    stands_for: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def parse(cls, value: Any) -> Self:
        return super().parse({"kind": "bayesian", **value} if isinstance(value, Mapping) else value)

    def unsuited(self, task: Task) -> str | None:
        """Its own `objection`, or the task's."""
        return self.objection(task) if task.has_beliefs else "no belief is formed, nor any estimate"

    def objection(self, task: Task) -> str | None:
        """Why this observer has no meaning for a task, if it has none."""
        return None

    @abstractmethod
    def estimates(self, task: Task, scope: Scope) -> Estimates:
        """The weighted set of estimates for each of the scope's trials."""

    def reports(self, task: Task, scope: Scope) -> Estimates:
        """The same where trials ask questions. By default it is as unsure as the evidence is."""
        estimates = self.estimates(task, scope)
        return about(estimates, task.evidence(scope, None).variance(), scope)

    def suited_to(self, task: Task) -> Self:
        """With any setting that was left to the task."""
        return self


def needs_a_value(task: Task) -> str | None:
    return (
        "it does not weigh one stimulus against another"
        if isinstance(task, Discrimination)
        else None
    )


def needs_even_precision(task: Task) -> str | None:
    uneven = isinstance(task, HiddenTask) and task.precision != "even"
    if isinstance(task, Discrimination) and task.precision == "free":
        return None  # the order of two measurements is the same on any scale
    return (
        "it takes the measurement for the stimulus, which needs even precision" if uneven else None
    )
