"""Signs that angles do not have the period that the task states."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from bayesprior.analysis.residuals import LEAST_TRIALS, SIGNIFICANCE
from bayesprior.fit.result import Result
from bayesprior.model.responses import read_responses
from bayesprior.tasks import Circular

LEAST_REVERSED = 0.15  # of responses. People reverse a few faint directions of motion
SAME_TURN = 0.8  # of responses, where chance would give two thirds at most


def period_problems(fit: Result) -> Iterator[str]:
    task, axis = fit.model.task, fit.axis
    if not isinstance(task, Circular) or len(fit.answered) < LEAST_TRIALS:
        return
    stimulus, period = task.stimuli(fit.trials)[fit.answered], task.period
    halves = (np.round((stimulus / period - start) % 1, 9) % 1 for start in np.arange(4) / 4)
    if any(each.max() <= 0.5 and np.ptp(each) >= 0.37 for each in halves):
        yield (
            f"The stimuli fill half of the stated period, {period:g}. If they are orientations, "
            f"give the task period={period / 2:g}. If not, half the prior is only the hyperprior."
        )
    error = np.abs(axis.wrap(fit.responses - stimulus)) / period
    opposite, across = (error > 3 / 8).sum(), ((error > 3 / 16) & (error <= 5 / 16)).sum()
    is_beyond_chance = stats.binom.sf(opposite - 1, opposite + across, 0.5) < SIGNIFICANCE
    if is_beyond_chance and opposite - across > LEAST_REVERSED * len(error):
        yield (
            f"{opposite / len(error):.0%} of the responses lie opposite their stimulus, so they "
            f"seem to repeat every {period / 2:g}. If so, give the task period={period / 2:g}."
        )
    recorded = read_responses(fit.model, fit.trials, fit.design)[fit.answered]
    same_turn = np.mean(np.abs(recorded - stimulus) < period / 2)
    if np.ptp(stimulus) >= 1.5 * period and same_turn > SAME_TURN:
        yield (
            f"The responses tell apart stimuli that are {period:g} apart, so they do not repeat at "
            f"the stated period. The stimuli run from {stimulus.min():.4g} to {stimulus.max():.4g}."
        )
