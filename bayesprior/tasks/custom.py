"""The user's own likelihood."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from bayesprior.core.grid import Span
from bayesprior.core.scope import distinct
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.parts import part
from bayesprior.tasks.recorded import RecordedTask


@part
class Custom(RecordedTask):
    """A task with a likelihood of your own.

    Parameters
    ----------
    log_likelihood : callable
        Takes the whole table, unanswered trials included, and a NumPy array of θ. Returns log
        p(what was shown | θ), as trials × θ.
    name : str
        What to call θ on a plot.
    grid : Grid or (float, float)
        Its window is taken as the whole range of θ.
    """

    kind = "custom"
    usual_family = ""  # none is known to suit a likelihood of the user's own
    may_read_history = True
    log_likelihood: Callable[[pd.DataFrame, Array], Array]
    name: str = "θ"

    @property
    def quantity(self) -> str:
        return self.name

    def columns(self) -> list[str]:
        return []

    def __post_init__(self) -> None:
        if self.grid.window is None:
            raise InputError("A Custom task needs the range of θ. Give it grid=(low, high).")

    def describe(self) -> str:
        return f"evidence with log-likelihood {getattr(self.log_likelihood, '__name__', 'given')}"

    def window_and_reach(self, trials: pd.DataFrame) -> tuple[Span, Span]:
        assert self.grid.window is not None
        return self.grid.window, self.grid.window

    def rows(self, trials: pd.DataFrame, theta: Array) -> tuple[Array, Array]:
        try:
            with np.errstate(divide="ignore"):
                rows = np.asarray(self.log_likelihood(trials.copy(), theta.copy()), dtype=float)
        except KeyError as error:
            raise InputError(f"The log-likelihood reads a missing column, {error}.") from error
        if rows.shape != (len(trials), len(theta)):
            raise InputError(
                f"The log-likelihood must return one row for each trial and one column for each θ, "
                f"{(len(trials), len(theta))}, but it returned {rows.shape}."
            )
        first, which = distinct(rows)
        return rows[first], which
