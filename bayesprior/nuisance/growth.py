"""Noise that grows with the estimate."""

from dataclasses import replace

import numpy as np

from bayesprior.core.design import Design
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.graphs import Tensor
from bayesprior.noise import Noise
from bayesprior.noise.answering import Answering
from bayesprior.nuisance.base import Term, is_magnitude, needs_a_value
from bayesprior.parts import part
from bayesprior.tasks import Circular, Task

EXPONENT_SD = 0.6


@part
class NoiseGrowth(Term):
    """The noise's SD goes as the estimate to a power: 0 is constant, and 1 is Weber's law."""

    kind = "noise_growth"
    stage = 60
    title = "noise that grows with the estimate"
    finding = "Response noise grows as the estimate to the power {}."

    def describe(self) -> str:
        return f"noise grows as the estimate to a power ~ Normal(0, {EXPONENT_SD})"

    def objection(self, task: Task, noise: Noise) -> str | None:
        if noise.scaling == "weber":
            return "the noise is in proportion to the estimate already"
        if isinstance(task, Circular) or np.isfinite(task.support[1]):
            return "its responses are not magnitudes"
        return needs_a_value(task)

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        if not is_magnitude(task, design.axis):
            return []
        return [Parameter.real("noise_growth", 0, EXPONENT_SD).mimicking(0.0)]

    def apply(self, answering: Answering, values: list[Tensor], scope: Scope) -> Answering:
        return replace(answering, growth=values[0]) if values else answering
