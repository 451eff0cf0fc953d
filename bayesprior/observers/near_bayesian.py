"""Observers who hold a prior, but do not use it as Bayes' rule and a loss would have them."""

from dataclasses import replace
from typing import Annotated

import pytensor.tensor as pt

from bayesprior.core.beliefs import Beliefs, DenseBeliefs, log_mass
from bayesprior.core.estimates import Estimates
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.graphs import data
from bayesprior.losses import ZeroOne
from bayesprior.observers.base import Observer, needs_a_value, needs_even_precision
from bayesprior.observers.bayesian import Bayesian
from bayesprior.parts import Parsed, part
from bayesprior.priors import GP, Parametric, Prior
from bayesprior.tasks import Task
from bayesprior.tasks.recorded import LIKELIHOOD_POWER

SAMPLING_REGIONS = 6


@part
class Conservative(Bayesian):
    """A Bayesian who raises the likelihood to an inferred `likelihood_power`.

    Below 1 the evidence gets too little weight, and above 1 too much.

    Parameters
    ----------
    prior : Prior, str, distribution or callable
        "gp", "dirichlet" or "parametric" to infer it, or a distribution, table or density to hold
        it fixed.
    loss : Loss, str or callable
        "squared" (the mean), "absolute" (the median), "zero_one" (the mode), "power" (with the
        exponent inferred), "lopsided" or a function D(estimate, θ). By default the mean or, for
        everyday predictions, the median.
    """

    kind = "conservative"
    prose = "combine the evidence, given an inferred weight, with a prior by Bayes' rule"
    stands_for = ("evidence_weight",)

    def describe(self) -> str:
        return f"raises the likelihood to a power ~ LogNormal(0, 0.7), then {super().describe()}"

    def objection(self, task: Task) -> str | None:
        is_absorbed = self.stands_for[0] in task.absorbs
        return "a power of its likelihood is just another prior" if is_absorbed else None

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        evidence = task.evidence(scope, scope.slot(self.prior.on(scope.axis, task.usual_family)))
        power = scope.slot(
            replace(Parameter.positive(LIKELIHOOD_POWER, 1, 0.7), role="mimics_prior")
        )
        return evidence.on_trials(self.loss.estimates(evidence.beliefs(power), scope))


@part
class Sampling(Observer):
    """Forms a belief by Bayes' rule, and reports one draw from it.

    Parameters
    ----------
    prior : Prior, str, distribution or callable
        "gp", "dirichlet" or "parametric" to infer it, or a distribution, table or density to hold
        it fixed.
    """

    kind = "sampling"
    prior: Annotated[Prior, Parsed()] = GP()

    def describe(self) -> str:
        return f"reports one draw from the belief. The prior is {self.prior.describe()}"

    def objection(self, task: Task) -> str | None:
        return needs_a_value(task)

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        evidence = task.evidence(scope, scope.slot(self.prior.on(scope.axis, task.usual_family)))
        return evidence.on_trials(_as_mixture(evidence.beliefs(), SAMPLING_REGIONS))


def _as_mixture(beliefs: Beliefs, count: int) -> Estimates:
    """The mass, mean and variance of each belief within each of some overlapping regions."""
    axis, mass = beliefs.axis, beliefs.mass().T
    centres, share = axis.regions(count)
    centres = axis.theta_at(centres)
    offset = axis.wrap(axis.theta[:, None] - centres)
    weight, first, second = (mass @ data(share * offset**power) for power in range(3))
    weight = weight + 1e-12 * weight.sum(axis=1, keepdims=True)
    variance = pt.maximum(second / weight - (first / weight) ** 2, 0)
    arrays = data(centres) + first / weight, weight / weight.sum(axis=1, keepdims=True), variance
    return Estimates(*(pt.specify_shape(each, (None, count)) for each in arrays))


@part
class Switching(Observer):
    """Reports either the prior's mode or the maximum-likelihood estimate.

    The odds are in proportion to their precisions (Laquitaine and Gardner 2018).

    Parameters
    ----------
    prior : Prior, str, distribution or callable
        "gp", "dirichlet" or "parametric" to infer it, or a distribution, table or density to hold
        it fixed.
    """

    kind = "switching"
    prior: Annotated[Prior, Parsed()] = Parametric()

    def describe(self) -> str:
        return (
            "reports either the prior's mode or the ML estimate, with odds in proportion to their "
            f"precisions. The prior is {self.prior.describe()}"
        )

    def objection(self, task: Task) -> str | None:
        return needs_a_value(task) or needs_even_precision(task)

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        axis, slot = scope.axis, scope.slot(self.prior.on(scope.axis, task.usual_family))
        mass = pt.atleast_2d(slot.values)
        no_evidence = DenseBeliefs(axis, pt.zeros((1, 1)), log_mass(mass))
        mode = ZeroOne().estimates(no_evidence, scope).mean(axis)
        mode, variance_of_prior = (
            (each[data(slot.index)] if slot.factors else each[0][None])[:, None]
            for each in (mode, axis.variance(mass / mass.sum(axis=1, keepdims=True)))
        )
        evidence = task.evidence(scope, None)
        seen, uncertainty = (
            evidence.on_trials(evidence.ml_estimates()),
            evidence.variance()[:, None],
        )
        to_prior, none = (
            uncertainty / (uncertainty + variance_of_prior),
            pt.zeros_like(seen.values[:, :1]),
        )
        weights = 1 if seen.weights is None else seen.weights
        pairs = [(mode + none, seen.values), (to_prior, (1 - to_prior) * weights)]
        pairs += [] if seen.variance is None else [(none, seen.variance)]
        return Estimates(*(pt.concatenate(pair, axis=1) for pair in pairs))
