"""Responses heaped on round numbers."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Annotated

import pytensor.tensor as pt
from pydantic import Field, PositiveFloat

from bayesprior.core.design import Design
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.graphs import Tensor
from bayesprior.noise import Noise
from bayesprior.noise.answering import Answering
from bayesprior.noise.steps import MOST_STEPS
from bayesprior.nuisance.base import CHANCE_IN_WORDS, Term, chance_of, needs_a_value
from bayesprior.parts import part
from bayesprior.tasks import Task

PREFIX = "heaping_on_"


@part
class Heaping(Term):
    """Some responses are rounded to multiples of a round number.

    A response is rounded to the coarsest step with the chance `heaping_on_<step>`; failing that,
    to the next with that step's own chance; and so on.

    Parameters
    ----------
    steps : sequence of float, optional
        In θ's units. By default they are read from the responses, and there may be none.
    """

    kind = "heaping"
    stage = 80
    title = "heaping on round numbers"
    finding = "The chance of rounding to a multiple of {step} is {}."

    steps: Annotated[tuple[PositiveFloat, ...], Field(max_length=MOST_STEPS)] | None = None

    def describe(self) -> str:
        steps = "each round step that responses heap on"
        steps = f"each of {', '.join(f'{s:g}' for s in self.steps)}" if self.steps else steps
        return f"the chance of rounding to {steps} ~ {CHANCE_IN_WORDS}"

    def objection(self, task: Task, noise: Noise) -> str | None:
        return needs_a_value(task)

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        return [
            chance_of(f"{PREFIX}{step:g}") for step in (design.steps.heaps if design.steps else ())
        ]

    def apply(self, answering: Answering, values: list[Tensor], scope: Scope) -> Answering:
        shares, rest = list[Tensor](), 1
        for chance in values:
            shares, rest = [*shares, rest * chance], rest * (1 - chance)
        return (
            replace(answering, shares=pt.concatenate([*shares, rest], 1)) if values else answering
        )


def steps_named(parameters: Collection[str]) -> list[float]:
    """The steps that these names of parameters stand for."""
    found = (re.fullmatch(rf"{PREFIX}(\d*\.?\d+(e[-+]\d+)?)", each) for each in parameters)
    return [float(each[1]) for each in found if each]
