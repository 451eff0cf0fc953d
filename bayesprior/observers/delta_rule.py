"""The observer who keeps a running, leaky average."""

import numpy as np
import pytensor.tensor as pt

from bayesprior.core.estimates import Estimates
from bayesprior.core.history import rows_before
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.graphs import Array, data
from bayesprior.observers.base import Observer, needs_a_value, needs_even_precision
from bayesprior.observers.heuristics import anchor, maximum_likelihood
from bayesprior.parts import part
from bayesprior.tasks import Binomial, Task

# Trials further back than this leave their weight to the anchor.
MEMORY_FOR_OUTCOMES, MEMORY_FOR_STIMULI = 200, 30


@part
class DeltaRule(Observer):
    """Each trial moves the estimate a fixed fraction of the way to what is new in it.

    Where k of n mostly runs on from row to row, that is the latest outcome. Otherwise it is the
    trial's ML estimate, which makes this an attraction to the previous stimuli.
    """

    kind = "delta_rule"
    stands_for = ("previous_response", "previous_stimulus")

    def describe(self) -> str:
        return (
            "starts each sequence at an anchor, and moves toward each new observation by a "
            "learning rate ~ LogitNormal(0, 1.5)"
        )

    def objection(self, task: Task) -> str | None:
        return needs_a_value(task) or needs_even_precision(task)

    def estimates(self, task: Task, scope: Scope) -> Estimates:
        axis, previous, rows = scope.axis, scope.previous(), scope.rows
        if running := scope.design.accumulates and isinstance(task, Binomial):
            news, previous, last = _outcomes(task.stimuli(scope.trials), previous)
            rows = last[rows]
        else:
            news = task.ml_estimate(scope.trials, axis)
        past = rows_before(previous, rows, MEMORY_FOR_OUTCOMES if running else MEMORY_FOR_STIMULI)
        depth = (past >= 0).sum(axis=1)
        latest = data(news[rows])[:, None]
        offsets = np.where(past < 0, 0, axis.wrap(news[past] - news[rows, None]))

        slot = scope.slot(Parameter.fraction("learning_rate", 0.5, 1.5))
        rate, log_kept = pt.atleast_1d(slot.at())[:, None], pt.log1p(-slot.values)
        kept = pt.exp(log_kept[..., None] * data(np.arange(1.0, past.shape[1] + 1)))
        kept = kept[data(slot.index)] if slot.factors else kept
        remembered = latest + rate * (kept * data(offsets)).sum(axis=1, keepdims=True)
        if axis.has_ends:  # a circle has no straight line to an anchor
            left = pt.exp(pt.log1p(-rate) * data(depth + 1.0)[:, None])
            remembered = remembered + left * (anchor(scope) - latest)
        if running:
            return Estimates.single(remembered[:, 0])
        seen = maximum_likelihood(task, scope)
        return seen.mapped(lambda x: remembered + rate * axis.wrap(x - latest, data))


def _outcomes(stimuli: Array, previous: Array) -> tuple[Array, Array, Array]:
    """Each outcome, the outcome before it or -1, and each row's last outcome.

    Where rows are missing, the outcomes in the gap each count as their mean. A row that cannot
    follow the one before starts afresh.
    """
    more_n, more_k = (stimuli - stimuli[previous]).T
    follows = (previous >= 0) & (more_n > 0) & (more_k >= 0) & (more_k <= more_n)
    n, k = np.where(follows, [more_n, more_k], stimuli.T)
    count = n.clip(1, MEMORY_FOR_OUTCOMES).astype(int)
    last = count.cumsum() - 1
    before = np.arange(count.sum()) - 1
    before[last - count + 1] = np.where(follows, last[previous], -1)
    return np.repeat(np.where(n > 0, k / np.maximum(n, 1), 0.5), count), before, last
