"""Giving the last answer again."""

from dataclasses import replace

from bayesprior.core.design import Design
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.graphs import Tensor
from bayesprior.noise import Noise
from bayesprior.noise.answering import Answering
from bayesprior.nuisance.base import CHANCE_IN_WORDS, Term, chance_of, needs_a_value
from bayesprior.parts import part
from bayesprior.tasks import Task

REPEAT_RATE = "repeat_rate"


@part
class Repeats(Term):
    """Some responses are exactly the one before, as when a slider is left where it stood.

    It has a parameter only where the responses show more repeats than chance would give.
    """

    kind = "repeats"
    stage = 90
    uses_history = True
    title = "repeated responses"
    finding = "The chance of giving the previous response again is {}."

    def describe(self) -> str:
        return f"the chance of any repeats ~ {CHANCE_IN_WORDS}"

    def objection(self, task: Task, noise: Noise) -> str | None:
        return needs_a_value(task)

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        return [chance_of(REPEAT_RATE)] if design.steps and design.steps.repeats else []

    def apply(self, answering: Answering, values: list[Tensor], scope: Scope) -> Answering:
        return replace(answering, repeat=values[0]) if values and scope.history else answering
