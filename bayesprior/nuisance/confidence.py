"""Over- and underconfidence, in reports of uncertainty."""

from dataclasses import replace

from bayesprior.core.design import Design
from bayesprior.core.parameters import Parameter
from bayesprior.core.questions import CONFIDENCE, ESTIMATE
from bayesprior.nuisance.base import Term
from bayesprior.parts import part
from bayesprior.tasks import Task

LOG_SD = 0.5


@part
class Confidence(Term):
    """Stated log-odds are the belief's times `confidence`. Over 1, intervals are too narrow.

    It has a parameter only where some rows ask for a quantile or a chance.
    """

    kind = "confidence"
    stage = 0
    title = "over- or underconfidence"
    finding = "Stated log-odds are {} times the belief's; over 1 is overconfidence."

    def describe(self) -> str:
        return f"confidence in any reports of uncertainty ~ LogNormal(0, {LOG_SD})"

    def parameters(self, task: Task, design: Design) -> list[Parameter]:
        confidence = replace(Parameter.positive(CONFIDENCE, 1, LOG_SD), neutral=1.0)
        return [confidence] if set(design.asks) - {ESTIMATE} else []
