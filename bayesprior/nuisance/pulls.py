"""Leaning on the trial before."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from bayesprior.core.design import Design
from bayesprior.core.history import History
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.graphs import Array, Tensor
from bayesprior.noise import Noise
from bayesprior.noise.answering import Answering
from bayesprior.nuisance.base import Term, needs_a_value
from bayesprior.parts import part
from bayesprior.tasks import Binomial, Task

PULL_SD, CARRY_SD = 0.2, 0.4


class Pull(Term):
    """Moves the estimate a share of the way to something in the trial before; if negative, away.

    Where evidence builds up, the trial before is part of this one, and `PreviousError` serves.
    """

    name: ClassVar[str]
    uses_history = True

    @abstractmethod
    def target(self, history: History) -> Array: ...

    def describe(self) -> str:
        return f"{self.title} ~ Normal(0, {PULL_SD})"

    def objection(self, task: Task, noise: Noise) -> str | None:
        return needs_a_value(task)

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        pull = replace(Parameter.real(self.name, 0, PULL_SD), neutral=0.0)
        return [pull] if design.has_history and not design.accumulates else []

    def apply(self, answering: Answering, values: list[Tensor], scope: Scope) -> Answering:
        if not values:
            return answering
        (share,), axis, history = values, scope.axis, scope.history
        if axis.has_ends:  # with no trial before, the middle of the window stands in
            answering = answering.stretched(1 - share)
        if history is None:
            return answering
        if axis.has_ends:
            return answering.carrying(share, self.target(history) - axis.middle)
        # The pull fades to nothing for a target straight opposite.
        sine = axis.embedded(self.target(history) - history.stimulus)[1]
        return answering.carrying(share, sine * axis.span / (2 * np.pi))


@part
class PreviousStimulus(Pull):
    """A pull toward the stimulus of the row before, within a subject's sequence."""

    kind = "previous_stimulus"
    name = "stimulus_pull"
    stage = 10
    title = "a pull toward the previous stimulus"
    finding = "Responses move {} of the way to the previous stimulus."

    def target(self, history: History) -> Array:
        return history.previous_stimulus


@part
class PreviousResponse(Pull):
    """A pull toward the response of the row before, within a subject's sequence."""

    kind = "previous_response"
    name = "response_pull"
    stage = 40
    title = "a pull toward the previous response"
    finding = "Responses move {} of the way to the previous response."

    def target(self, history: History) -> Array:
        return history.previous_response


@part
class PreviousError(Term):
    """Where evidence builds up from row to row, part of each error stays in the next response.

    That is what becomes of a slider that is moved on from where it stood.
    """

    kind = "previous_error"
    stage = 35
    uses_history = True
    title = "errors that linger"
    finding = "A share of {} of each error stays in the next response."

    def describe(self) -> str:
        return f"the share of an error that lingers ~ Normal(0, {CARRY_SD})"

    def objection(self, task: Task, noise: Noise) -> str | None:
        return None if isinstance(task, Binomial) else "its evidence does not build up over rows"

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        share = replace(Parameter.real("error_carry", 0, CARRY_SD), neutral=0.0)
        return [share] if design.has_history and design.accumulates else []

    def apply(self, answering: Answering, values: list[Tensor], scope: Scope) -> Answering:
        if not (values and scope.history):
            return answering
        expected = answering.estimates.mean(scope.axis)
        return answering.carrying(values[0], scope.history.previous_response, expected)
