"""A shift and a stretch of every response."""

from dataclasses import replace

from bayesprior.design import Design
from bayesprior.graphs import Tensor
from bayesprior.noise import Noise
from bayesprior.noise.answering import Answering
from bayesprior.nuisance.base import Term, is_magnitude, needs_a_value, nuisance_parameter
from bayesprior.parameters import SPIKE_AND_SLAB, Parameter
from bayesprior.parts import part
from bayesprior.scope import Scope
from bayesprior.tasks import Circular, Task

# One spike serves both, as people who scale their responses about zero have both or neither.
DISTORTION = "distortion"
BIAS_SD, EXPECTED_BIAS_SD = 0.12, 0.1  # in windows
LOG_GAIN_SD, EXPECTED_LOG_GAIN_SD = 0.15, 0.3
EFFECT_UNIT = 0.4  # of the SD of a bias: people differ in theirs by about a fiftieth of the window


@part
class Bias(Term):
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

    expected: bool = False

    @property
    def _sd(self) -> float:
        return EXPECTED_BIAS_SD if self.expected else BIAS_SD

    def describe(self) -> str:
        return f"bias ~ Normal(0, {self._sd}) windows" + SPIKE_AND_SLAB * (not self.expected)

    def objection(self, task: Task, noise: Noise) -> str | None:
        return None if task.choices() or self.expected else needs_a_value(task)

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        axis = task.response_axis(design.axis)
        shift = Parameter.real("bias", 0, self._sd * axis.span)
        shift = replace(nuisance_parameter(shift, 0.0), effect_unit=EFFECT_UNIT)
        if self.expected:
            return [shift]
        # People tend to scale a magnitude about zero, which shifts the middle of the window too.
        reach = min(axis.middle / axis.span, 1) * is_magnitude(task, axis)
        return [replace(shift, spike=DISTORTION, follows=("gain", reach / BIAS_SD))]

    def apply(self, answering: Answering, values: list[Tensor], scope: Scope) -> Answering:
        return answering.shifted(*values)


@part
class Gain(Term):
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

    expected: bool = False

    @property
    def _log_sd(self) -> float:
        return EXPECTED_LOG_GAIN_SD if self.expected else LOG_GAIN_SD

    def describe(self) -> str:
        return f"gain ~ LogNormal(0, {self._log_sd})" + SPIKE_AND_SLAB * (not self.expected)

    def objection(self, task: Task, noise: Noise) -> str | None:
        if isinstance(task, Circular):
            return "a circle cannot be stretched"
        return None if self.expected else needs_a_value(task)

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        gain = nuisance_parameter(Parameter.positive("gain", 1, self._log_sd), 1.0)
        return [replace(gain, spike=None if self.expected else DISTORTION)]

    def apply(self, answering: Answering, values: list[Tensor], scope: Scope) -> Answering:
        return answering.stretched(*values)
