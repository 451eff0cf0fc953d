"""Too little or too much weight on the evidence."""

from dataclasses import replace

import numpy as np
import pytensor.tensor as pt

from bayesprior.core.design import Design
from bayesprior.core.parameters import Parameter
from bayesprior.graphs import Tensor
from bayesprior.noise import Noise
from bayesprior.nuisance.base import Term
from bayesprior.parts import part
from bayesprior.tasks import Task
from bayesprior.tasks.recorded import LIKELIHOOD_POWER, RecordedTask

LOG_SD = 0.4
CEILING = 3.0  # a sharper likelihood would be narrower than the grid was laid out for


@part
class EvidenceWeight(Term):
    """The power to which the subject raises a recorded likelihood. Under 1 is conservatism."""

    kind = "evidence_weight"
    stage = 0
    title = "a weight on the evidence"
    finding = "The evidence gets {} times the weight that Bayes' rule gives it."

    def describe(self) -> str:
        return f"likelihood power ~ LogNormal(0, {LOG_SD}), levelling off at {CEILING:g}"

    def objection(self, task: Task, noise: Noise) -> str | None:
        return None if isinstance(task, RecordedTask) else "its evidence was not recorded"

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        power = Parameter(LIKELIHOOD_POWER, 0.0, LOG_SD, _capped, role="mimics_prior")
        return [replace(power, effect_unit=0.7).mimicking(1.0)]


def _capped(x: Tensor) -> Tensor:
    """exp(x), levelling off at the ceiling."""
    return pt.exp(x - pt.softplus(3 * x - np.log(CEILING**3 - 1)) / 3) / (1 - CEILING**-3) ** (
        1 / 3
    )
