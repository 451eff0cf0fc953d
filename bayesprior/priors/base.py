"""What every family of priors provides."""

from abc import ABC, abstractmethod
from typing import Any

from bayesprior.core.axis import Axis
from bayesprior.core.design import CONDITION, SUBJECT, TIME
from bayesprior.core.parameters import Unknown
from bayesprior.parts import Registry


class GridPrior(Unknown):
    """The subject's prior as unnormalised mass in each cell of an axis."""

    name = "prior"
    varies_over: tuple[str, ...] = (SUBJECT, CONDITION, TIME)
    on_grid = True


class Prior(Registry, ABC):
    """A family of priors with its hyperprior. A subclass has to define `on`."""

    @abstractmethod
    def on(self, axis: Axis, usual_family: str) -> GridPrior:
        """The family on an axis. `usual_family` is the task's parametric one."""

    @classmethod
    def wrap(cls, value: Any) -> "Prior":
        from bayesprior.priors.fixed import as_fixed  # which is itself a Prior

        return as_fixed(value)
