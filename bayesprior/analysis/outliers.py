"""How surprising each response is."""

import numpy as np
import pandas as pd

from bayesprior.analysis.summary import LEVEL, tails
from bayesprior.core.vectorised import TRIALS_AT_ONCE, blocks
from bayesprior.fit.result import Result
from bayesprior.graphs import Array, Tensor, data
from bayesprior.noise.responses import Responses

FALSE_ALARMS = 0.05
MOST_DRAWS = 1000


def outliers(fit: Result, level: float = LEVEL, false_alarms: float = FALSE_ALARMS) -> pd.DataFrame:
    if ("outliers", level) not in fit.cache:
        chunks = blocks(len(fit.answered), 4 * TRIALS_AT_ONCE)
        fit.cache["outliers", level] = pd.concat(_score(fit, chunk, level) for chunk in chunks)
    table = fit.cache["outliers", level]
    flagged = fit.answered[holm(table["p_value"].to_numpy(), false_alarms)]
    table = table.reindex(range(len(fit.trials)))
    return table.assign(flagged=table.index.isin(flagged)).set_axis(fit.trials.index)


def holm(p_values: Array, false_alarms: float) -> Array:
    """Which tests to reject, so that the chance of any false alarm is at most `false_alarms`."""
    order = np.argsort(p_values)
    passes = p_values[order] * np.arange(len(order), 0, -1) <= false_alarms
    rejected = np.zeros(len(order), dtype=bool)
    rejected[order] = np.logical_and.accumulate(passes)
    return rejected


def _score(fit: Result, trials: slice, level: float) -> pd.DataFrame:
    response, rows = data(fit.responses[trials]), fit.answered[trials]

    def outputs(responses: Responses) -> dict[str, Tensor]:
        below, above = responses.tails(response)
        return {
            "estimate": responses.mean(),
            "eta": responses.eta(response),
            "below": below,
            "above": above,
            "lapse": responses.lapse_probability(response),
        }

    draws = fit.per_trial().compute(outputs, rows, fit.some_draws(MOST_DRAWS))
    draws["estimate"] = fit.design.axis.gathered(draws["estimate"])
    mean = {name: each.mean(axis=0) for name, each in draws.items()}
    lower, upper = np.quantile(draws["eta"], tails(level), axis=0)
    columns = {
        "estimate": fit.design.axis.onto(mean["estimate"]),
        "eta": mean["eta"],
        "eta_lower": lower,
        "eta_upper": upper,
        "p_value": np.minimum(2 * np.minimum(mean["below"], mean["above"]), 1),
        "lapse_probability": mean["lapse"].clip(0, 1),
    }
    return pd.DataFrame(columns, index=rows)
