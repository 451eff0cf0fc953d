"""Paying for each distinct stimulus, not for each trial.

Trials whose responses share one distribution are replaced by fewer, weighted ones. Equal responses
merge exactly. A narrow bin that holds many becomes two points with the same mean and variance,
which is exact wherever the log-likelihood is quadratic across the bin.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesprior.core.design import Design
from bayesprior.core.scope import distinct
from bayesprior.graphs import Array, data, evaluate, numpy_function
from bayesprior.model.build import Observations
from bayesprior.model.forward import answering_of
from bayesprior.model.spec import ModelSpec

FROM_TRIALS = 300
BINS_PER_IQR = 4
PROBE_SDS = (0.3, 1.0)  # two, as trials may agree by chance where a formula levels off


def compress(
    spec: ModelSpec, design: Design, trials: pd.DataFrame, whole: Observations
) -> Observations:
    if len(whole.rows) < FROM_TRIALS:
        return whole
    (first, group), values = _sharing_a_distribution(spec, design, trials, whole), whole.values
    if whole.history:  # which moves each response's distribution by an amount of its own
        return replace(whole, rows=whole.rows[first], which=group)
    scale = spec.noise.scale(spec.task, design.axis)
    scale = scale.within(scale.ends_in(trials)[whole.rows])
    by_group = pd.Series(values).groupby(group)
    width = (by_group.quantile(0.75) - by_group.quantile(0.25)).to_numpy()[group] / BINS_PER_IQR
    # Where responses wrap or split into clusters, their quartiles overstate the noise.
    width = np.minimum(width, scale.axis.span / 50)
    margin = 1e-6 * scale.axis.span + 2 * width
    exact = (
        (scale.is_discrete or design.steps is not None)
        | (width == 0)
        | (values < scale.low + margin)
        | (values > scale.high - margin)
    )
    _, cell = distinct(
        group, exact, np.where(exact, values, np.floor(values / np.where(exact, 1, width)))
    )

    cells = pd.DataFrame({"group": group, "value": values}).groupby(cell)
    which, count = cells["group"].first().to_numpy(), cells.size().to_numpy()
    low, high = cells["value"].min().to_numpy(), cells["value"].max().to_numpy()
    split = low < high
    mean, sd = (
        np.where(split, cells["value"].mean(), low),
        cells["value"].std(ddof=0).to_numpy() * split,
    )
    weights = np.where(split, count / 2, count)
    rows, which = whole.rows[first], np.r_[which, which[split]]
    return Observations(
        rows,
        which,
        np.r_[mean - sd, (mean + sd)[split]],
        np.r_[weights, weights[split]],
        rows[which],
    )


def _sharing_a_distribution(
    spec: ModelSpec, design: Design, trials: pd.DataFrame, whole: Observations
) -> tuple[Array, Array]:
    """The `distinct` distributions of the trials' responses, under arbitrary parameters.

    Asking the graph itself keeps this right for any observer, including one that uses history.
    """
    answering, scope = answering_of(spec, design, trials, whole.rows, whole.history)
    shared = [*answering.before_history(scope)[0].parameters.values()]
    shared += [data(np.column_stack(scope.asked.keys))] if scope.asked else []
    shared += [each.weight for each in answering.carried]
    slots, rng = list(scope.slots.values()), np.random.default_rng(0)
    stacked = []
    for slot in slots:
        shape = (
            len(PROBE_SDS),
            *(slot.index.max() + 1,) * bool(slot.factors),
            slot.unknown.size or 1,
        )
        coefficients = (rng.normal(size=shape).T * PROBE_SDS).T * (slot.unknown.size != 0)
        stacked.append(slot.unknown.value(slot.unknown.typical() + coefficients))
    function = numpy_function([slot.values for slot in slots], shared)
    tables = [
        each for values in zip(*evaluate(*stacked), strict=True) for each in function(*values)
    ]
    return distinct(*(np.broadcast_to(each, (len(whole.rows), each.shape[1])) for each in tables))
