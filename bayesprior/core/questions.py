"""What each row asked for: an estimate, a quantile of the belief, or a chance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.parts import Settings, part

ESTIMATE, QUANTILE, ABOVE = KINDS = ("estimate", "quantile", "above")
CONFIDENCE = "confidence"


@dataclass(frozen=True)
class Asked:
    """By row. `detail` is a quantile's level or a probe, and 0 for an estimate."""

    kind: Array
    detail: Array

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(each for each in KINDS if each in self.kind)

    @property
    def keys(self) -> tuple[Array, ...]:
        """Numbers that two rows share just if they asked the same."""
        return self.kind == QUANTILE, self.kind == ABOVE, self.detail

    @property
    def is_chance(self) -> Array:
        return self.kind == ABOVE

    @property
    def log_odds(self) -> Array:
        """Of each quantile's level, and 0 in other rows."""
        level = np.where(self.kind == QUANTILE, self.detail, 0.5)
        return np.log(level / (1 - level))

    def take(self, rows: Array) -> "Asked":
        return Asked(self.kind[rows], self.detail[rows])


@part
class Questions(Settings):
    """The columns of a table in which some rows report uncertainty. Each response has a row.

    Parameters
    ----------
    asked : str
        The column of what each row asked for: "estimate" (or nothing), "quantile", or "above" for
        the chance that θ is above a probe.
    level : str
        The column of each quantile's level. The ends of a 90% interval are 0.05 and 0.95.
    probe : str or float
        The column of each probe, in θ's units, or one number.
    trial : str or None
        The column that one subject's reports about the same presentation have in common. None says
        that every row had a presentation of its own.

    Examples
    --------
    >>> bp.Model("magnitude", questions="asked").questions.level
    'level'
    """

    asked: str = "asked"
    level: str = "level"
    probe: str | float = "probe"
    trial: str | None = "trial"

    def describe(self) -> str:
        shared = f"; rows with the same {self.trial!r} are about one presentation"
        return (
            f"{self.asked!r} says whether a row is an estimate, the quantile at {self.level!r}, "
            f"or the chance that θ is above {self.probe!r}{shared * bool(self.trial)}"
        )

    def columns(self) -> list[str]:
        """Those that every row needs."""
        return [self.asked, *filter(None, [self.trial])]

    def read(self, trials: pd.DataFrame) -> Asked:
        found = table.places_among(table.column(trials, self.asked), (*KINDS, ""))
        remedy = 'For an interval, give two rows of "quantile", each with its level.'
        table.refuse(trials, self.asked, found < 0, f"is not one of {list(KINDS)}", remedy)
        if table.matching(trials, self.level):  # a spreadsheet's merged cells leave such gaps
            levels = table.column(trials, self.level)  # one value throughout marks no row
            has_level = (table.places_among(levels, [""]) < 0) & (levels.nunique(dropna=False) > 1)
            is_unclear, problem = has_level & (found == len(KINDS)), "is empty beside a level"
            table.refuse(trials, self.asked, is_unclear, problem, "Write what each row asked for.")
        kind = np.array([*KINDS, ESTIMATE])[found]
        level = table.only(trials, kind == QUANTILE, lambda rows: table.numbers(rows, self.level))
        remedy = "A level is a fraction, such as 0.05 or 0.95."
        table.refuse(trials, self.level, abs(level - 0.5) >= 0.5, "is not between 0 and 1", remedy)
        probe = table.only(trials, kind == ABOVE, lambda rows: table.numbers(rows, self.probe))
        return Asked(kind, np.nan_to_num(level) + np.nan_to_num(probe))

    def presentations(self, trials: pd.DataFrame, within: tuple[str, ...]) -> Array:
        """A number that rows share if they are about one presentation."""
        if not self.trial:
            return np.arange(len(trials))
        if not table.matching(trials, self.trial):
            raise InputError(
                f"The trials have no column {self.trial!r}, to say which rows are about the same "
                "presentation. Name it in Questions(trial=), or set that to None (in a model "
                'file, to "") if every row had its own.'
            )
        keys = [table.labels(trials, name).to_numpy() for name in (*within, self.trial)]
        return pd.Series(keys[0]).groupby(keys).ngroup().to_numpy()
