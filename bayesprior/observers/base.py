"""What every observer provides."""

from abc import ABC, abstractmethod

from bayesprior.estimates import Estimates
from bayesprior.parts import Choice
from bayesprior.scope import Scope
from bayesprior.tasks import Task


class Observer(Choice, ABC):
    @abstractmethod
    def estimates(self, task: Task, scope: Scope) -> Estimates:
        """The weighted set of estimates for each of the scope's trials."""
