"""What came before each trial, where the table's order can be trusted to say."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesprior.core.axis import Axis
from bayesprior.data import trials as table
from bayesprior.graphs import Array

# Rows are sorted if they step one way under this share as often as shuffled ones would...
SORTED_SHARE = 1 / 3
LEAST_SHORTFALL = 4.5  # ...and by this many SDs, which chance gives once in 300,000 subjects
# Evidence builds up if over this share of rows add to the last: half do in sequences of two, and
# up to a fifth do by chance among independent trials.
RUNNING_SHARE = 0.4


def previous_rows(trials: pd.DataFrame, runs: tuple[str, ...], *more: Array) -> Array:
    """For each row, the one before it with the same values in `runs` and in `more`, or -1."""
    row = pd.Series(np.arange(len(trials)))
    keys = [*(table.labels(trials, name).to_numpy() for name in runs), *more]
    return (row.groupby(keys) if keys else row).shift(fill_value=-1).to_numpy()


def rows_before(previous: Array, rows: Array, most: int) -> Array:
    """For each of these rows, up to `most` before it from the latest back, padded with -1."""
    past = [previous[rows]]
    while len(past) < most and (previous[past[-1]][past[-1] >= 0] >= 0).any():
        past.append(np.where(past[-1] < 0, -1, previous[past[-1]]))
    return np.column_stack(past)


@dataclass(frozen=True)
class History:
    """Each row's own stimulus and response; and the row, stimulus and response before, or -1, NaN.

    `earlier` lists each row's forerunners among the reports about its own presentation, if any.
    """

    stimulus: Array
    response: Array
    previous: Array
    previous_stimulus: Array
    previous_response: Array
    earlier: Array | None = None

    @classmethod
    def of(
        cls, axis: Axis, stimulus: Array, response: Array, previous: Array, earlier: Array | None
    ) -> "History":
        """A missing or wild response leaves nothing to lean on."""
        is_sane = np.abs(axis.wrap(response - axis.middle)) <= axis.span
        previous = np.where(is_sane[previous], previous, -1)
        last = [np.where(previous < 0, np.nan, each[previous]) for each in (stimulus, response)]
        if earlier is not None:
            earlier = np.where(np.isnan(response[earlier]), -1, earlier)
        return cls(stimulus, response, previous, last[0], last[1], earlier)


def is_sorted(values: Array, previous: Array, subject: Array) -> Array:
    """For each subject, whether their rows are in order of these values, or in blocks of them.

    A subject whose values are all equal counts as not sorted.
    """
    step = np.where(previous < 0, np.nan, values - values[previous])
    pairs, rises, falls = (np.bincount(subject, x) for x in (~np.isnan(step), step > 0, step < 0))
    shares = pd.Series(values).groupby(subject).value_counts(normalize=True)
    ties = (shares**2).groupby(level=0).sum().reindex(range(len(pairs)), fill_value=1).to_numpy()
    counts = np.array([pairs * (1 - ties) / 2, rises, falls])
    found = _steps_one_way(*counts)
    # Subjects with a few trials each can show it only together.
    return found | _steps_one_way(*counts[:, ~found].sum(axis=1))


def _steps_one_way(expected: Array, rises: Array, falls: Array) -> Array:
    """In a shuffled order the count of rises has a variance of about a sixth of its mean."""
    fewer = np.minimum(rises, falls)
    return (fewer < SORTED_SHARE * expected) & (
        expected - fewer > LEAST_SHORTFALL * np.sqrt((expected + 1) / 6)
    )
