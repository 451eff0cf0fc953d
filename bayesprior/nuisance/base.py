"""What every nuisance term provides."""

from abc import ABC
from dataclasses import replace
from typing import ClassVar

import numpy as np

from bayesprior.core.axis import Axis
from bayesprior.core.design import Design
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.graphs import Tensor
from bayesprior.noise import Noise
from bayesprior.noise.answering import Answering
from bayesprior.parts import Registry
from bayesprior.tasks import Task

CHANCE = (0.1, 1.5)  # the median, and the SD of the logit
CHANCE_IN_WORDS = "LogitNormal(logit {}, {})".format(*CHANCE)
MOST_BELOW_ZERO = 0.17  # of the window: as far as its margin reaches past a stimulus of 0


class Term(Registry, ABC):
    """One way in which people's responses depart from their estimates.

    Attributes
    ----------
    stage : int
        Terms act in this order, from perception to the keyboard. At stage 0 a term has no
        `apply`: a task takes up its parameter with `scope.nuisance`, if a belief is formed.
    uses_history : bool
        Whether it reads `scope.history`.
    title : str
        The term as a noun, such as "a shift".
    finding : str
        A sentence for one of its parameters, in which `{}` stands for the value.
    """

    stage: ClassVar[int] = 50
    uses_history: ClassVar[bool] = False
    title: ClassVar[str] = "a term of your own"
    finding: ClassVar[str] = "Your own term is {}."

    def objection(self, task: Task, noise: Noise) -> str | None:
        """Why the term has no meaning for this task and noise, if it has none."""
        return None

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        """Those that the design gives a meaning. Each has the `neutral` value that means none."""
        return []

    def apply(self, answering: Answering, values: list[Tensor], scope: Scope) -> Answering:
        """The term's effect, given a column of values for each of its parameters."""
        return answering


def chance_of(name: str) -> Parameter:
    """The share of responses that show a habit."""
    return replace(Parameter.fraction(name, *CHANCE), neutral=0.0)


def is_magnitude(task: Task, axis: Axis) -> bool:
    """Whether θ runs up from a true zero, as a duration does and a position does not."""
    is_unbounded = axis.has_ends and np.isinf(task.support[1])
    return is_unbounded and axis.low >= -MOST_BELOW_ZERO * axis.span


def needs_a_value(task: Task) -> str | None:
    if task.choices():
        return "a choice is not a value on a scale"
    return None if task.has_beliefs else "spikes are no one's answer"
