"""Subjects who ignore many of the trials."""

from dataclasses import replace

from bayesprior.core.scope import Scope
from bayesprior.graphs import Tensor
from bayesprior.noise import Noise
from bayesprior.noise.answering import Answering
from bayesprior.noise.settings import describe_lapses, lapse_rate
from bayesprior.nuisance.base import Term
from bayesprior.parts import part
from bayesprior.tasks import Task

MOST_LAPSES = 0.5  # beyond it, the lapses would be the behaviour and the rest the exception
LOGIT_SD = 1.5
GUESSES = 0.75  # rare lapses can have any broad shape, but someone who often guesses keeps in range
# Given more room, a subject with heavy tails has two modes: a large σ, or a small one and lapses.
SPREAD_LOG_SD = 0.05


@part
class FrequentLapses(Term):
    """Lifts the ceiling on an inferred lapse rate to one half."""

    kind = "frequent_lapses"
    stage = 70
    title = "frequent lapses"

    def describe(self) -> str:
        return describe_lapses(MOST_LAPSES, LOGIT_SD)

    def objection(self, task: Task, noise: Noise) -> str | None:
        if not task.has_beliefs:
            return "spikes are no one's answer"
        return None if noise.lapse == "infer" else "the lapse rate is fixed"

    def apply(self, answering: Answering, values: list[Tensor], scope: Scope) -> Answering:
        rate = replace(lapse_rate(MOST_LAPSES, LOGIT_SD), spread_log_sd=SPREAD_LOG_SD)
        return replace(answering, lapse=rate, scale=replace(answering.scale, guesses=GUESSES))
