"""Too little or too much weight on the evidence."""

from bayesprior.design import Design
from bayesprior.noise import Noise
from bayesprior.nuisance.base import Term, nuisance_parameter
from bayesprior.parameters import Parameter
from bayesprior.parts import part
from bayesprior.tasks import Task
from bayesprior.tasks.recorded import LIKELIHOOD_POWER, RecordedTask

LOG_SD = 0.4


@part
class EvidenceWeight(Term):
    """The power to which the subject raises a recorded likelihood. Under 1 is conservatism."""

    kind = "evidence_weight"
    stage = 0
    title = "a weight on the evidence"
    finding = "The evidence gets {} times the weight that Bayes' rule gives it."

    def describe(self) -> str:
        return f"likelihood power ~ LogNormal(0, {LOG_SD})"

    def objection(self, task: Task, noise: Noise) -> str | None:
        return None if isinstance(task, RecordedTask) else "its evidence was not recorded"

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        return [nuisance_parameter(Parameter.positive(LIKELIHOOD_POWER, 1, LOG_SD), 1.0)]
