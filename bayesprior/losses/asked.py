"""Answering each row's own question: with an estimate, a quantile or a chance."""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from bayesprior.core.beliefs import Beliefs
from bayesprior.core.estimates import Estimates
from bayesprior.core.questions import ABOVE, CONFIDENCE, ESTIMATE, QUANTILE, Asked
from bayesprior.core.scope import Scope
from bayesprior.graphs import Array, Tensor, data
from bayesprior.losses.base import Loss
from bayesprior.losses.roots import quantile, share_below

LEAST_CHANCE = 1e-9  # which keeps log-odds finite


@dataclass(frozen=True)
class AsAsked(Loss):
    """`loss` for an estimate. Stated log-odds are the subject's `confidence` times the belief's."""

    loss: Loss

    def estimates(self, beliefs: Beliefs, scope: Scope) -> Estimates:
        assert scope.asked
        asked, confidence = scope.asked.take(beliefs.trial), _confidence(scope, beliefs.trial)
        answers = {
            ESTIMATE: lambda: self.loss.estimates(beliefs, scope),
            QUANTILE: lambda: quantile(beliefs, pt.sigmoid(data(asked.log_odds) / confidence)),
            ABOVE: lambda: _chance_above(beliefs, asked.detail * asked.is_chance, confidence),
        }
        found = {kind: answers[kind]() for kind in scope.design.asks}
        values = _by_kind(asked, {kind: each.values for kind, each in found.items()})
        return Estimates(values, next(iter(found.values())).weights)


def about(estimates: Estimates, variance: Tensor, scope: Scope) -> Estimates:
    """For an observer who has only estimates, and takes a logistic belief of this variance."""
    assert scope.asked
    asked, trials = scope.asked, np.arange(len(scope.rows))
    scale = (pt.sqrt(3 * variance) / np.pi / _confidence(scope, trials))[:, None]

    def answers(estimate: Tensor) -> Tensor:
        end = estimate + scale * data(asked.log_odds)[:, None]
        chance = pt.sigmoid((estimate - data(asked.detail)[:, None]) / scale)
        return _by_kind(asked, {QUANTILE: end, ABOVE: chance})

    return estimates.mapped(answers)


def _confidence(scope: Scope, trials: Array) -> Tensor:
    slot = scope.nuisance(CONFIDENCE)
    return slot.at(trials) if slot else 1.0


def _chance_above(beliefs: Beliefs, probe: Array, confidence: Tensor) -> Estimates:
    axis, mass = beliefs.axis, beliefs.mass()
    cell = np.interp(probe, axis.edges, np.arange(axis.cells + 1) - 0.5)
    below = share_below(cell - np.arange(axis.cells)[:, None]).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    over, under = (pt.log((mass * data(each)).sum(axis=0)) for each in (1 - below, below))
    return Estimates.single(pt.sigmoid(confidence * (over - under)))


def _by_kind(asked: Asked, values: dict[str, Tensor]) -> Tensor:
    """The first serves for any kind that is not there."""
    (_, chosen), *others = values.items()
    for kind, each in others:
        chosen = pt.switch(data(1.0 * (asked.kind == kind))[:, None], each, chosen)
    return chosen
