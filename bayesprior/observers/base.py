"""What every observer provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from bayesprior.estimates import Estimates
from bayesprior.parts import Choice
from bayesprior.scope import Scope
from bayesprior.tasks import Task


class Observer(Choice, ABC):
    @classmethod
    def parse(cls, value: Any) -> Self:
        return super().parse({"kind": "bayesian", **value} if isinstance(value, Mapping) else value)

    @abstractmethod
    def estimates(self, task: Task, scope: Scope) -> Estimates:
        """The weighted set of estimates for each of the scope's trials."""
