"""A shift and a stretch of every response."""

from dataclasses import replace
from typing import ClassVar

from bayesprior.core.design import Design
from bayesprior.core.parameters import SPIKE_AND_SLAB, Parameter
from bayesprior.core.scope import Scope
from bayesprior.graphs import Tensor
from bayesprior.noise import Noise
from bayesprior.noise.answering import Answering
from bayesprior.nuisance.base import Term, is_magnitude, needs_a_value
from bayesprior.parts import part
from bayesprior.tasks import Circular, Task

# One spike serves both, as people who scale their responses about zero have both or neither.
DISTORTION = "distortion"
POPULATION_SHARE = 0.5  # of one person's SD. An average has no spike at none, and is less extreme


@part
class _Distortion(Term):
    expected: bool = False

    sds: ClassVar[tuple[float, float]]  # of the hyperprior: by default, and when it is expected
    effect_unit: ClassVar[float]  # of differences between subjects or conditions

    def _hyperprior(self, design: Design) -> tuple[float, str | None]:
        """Its SD, and the name of any spike."""
        if self.expected:
            return self.sds[1], None
        return (
            (POPULATION_SHARE * self.sds[0], None)
            if design.has_population
            else (self.sds[0], DISTORTION)
        )

    def _describe(self, template: str) -> str:
        if self.expected:
            return template.format(self.sds[1])
        group = f" (for a population, {POPULATION_SHARE} times as wide throughout)"
        return template.format(self.sds[0]) + SPIKE_AND_SLAB + group


@part
class Bias(_Distortion):
    """A shift of every response, in θ's units.

    Parameters
    ----------
    expected : bool
        Whether to leave out the hyperprior's spike at no shift, as `Noise(bias=True)` does.
    """

    kind = "bias"
    stage = 30
    title = "a shift"
    finding = "Responses are shifted by {}."
    sds, effect_unit = (0.07, 0.1), 0.05  # in windows

    def describe(self) -> str:
        return self._describe("bias ~ Normal(0, {}) windows")

    def objection(self, task: Task, noise: Noise) -> str | None:
        return None if task.choices() or self.expected else needs_a_value(task)

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        axis, (sd, spike) = task.response_axis(design.axis), self._hyperprior(design)
        shift = Parameter.real("bias", 0, sd * axis.span).mimicking(0.0)
        # People tend to scale a magnitude about zero, which shifts the middle of the window too.
        reach = min(axis.middle / axis.span, 1) * (is_magnitude(task, axis) and not self.expected)
        follows = "gain", reach / sd
        return [
            replace(
                shift,
                role="mimics_prior",
                spike=spike,
                follows=follows,
                effect_unit=self.effect_unit / sd,
            )
        ]

    def apply(self, answering: Answering, values: list[Tensor], scope: Scope) -> Answering:
        return answering.shifted(*values)


@part
class Gain(_Distortion):
    """A stretch of the responses about the middle of the window. Under 1, they are compressed.

    Parameters
    ----------
    expected : bool
        Whether to leave out the hyperprior's spike at a gain of 1, as `Noise(gain=True)` does.
    """

    kind = "gain"
    stage = 20
    title = "a gain"
    finding = "Responses have a gain of {} about the middle of the window."
    sds, effect_unit = (0.15, 0.3), 0.25  # of its log

    def describe(self) -> str:
        return self._describe("gain ~ LogNormal(0, {})")

    def objection(self, task: Task, noise: Noise) -> str | None:
        if isinstance(task, Circular):
            return "a circle cannot be stretched"
        return None if self.expected else needs_a_value(task)

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        sd, spike = self._hyperprior(design)
        gain = Parameter.positive("gain", 1, sd).mimicking(1.0)
        return [replace(gain, role="mimics_prior", spike=spike, effect_unit=self.effect_unit)]

    def apply(self, answering: Answering, values: list[Tensor], scope: Scope) -> Answering:
        return answering.stretched(*values)
