"""Predicting a total from the part so far (Griffiths and Tenenbaum 2006)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesprior.core.axis import Axis
from bayesprior.core.beliefs import Truncation
from bayesprior.core.grid import Span
from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.parts import part
from bayesprior.priors.parametric import LONG_TAILED
from bayesprior.tasks.recorded import ColumnTask

# Times the most that has elapsed, which is what a prior of 1/θ predicts. A wider window would have
# room for a hump past every response, to which medians would jump.
WINDOW = 2.0
PADDING_UNIT = 0.5  # in log θ, as this likelihood has no SD


@part
class Everyday(ColumnTask):
    """The subject meets something at a random point in its course, and predicts its total θ.

    The likelihood is 1/θ above the `elapsed` amount, below which no response lies. The grid is
    even in log θ, and the usual estimate is the median.

    Parameters
    ----------
    elapsed : str
        The column of how much there has been so far.
    grid : Grid, int or (float, float), optional
        The cells of θ: a `Grid`, their number or the window. By default the window runs from the
        least that has elapsed to twice the most.
    """

    kind = "everyday"
    prose = "the part of a total that had elapsed (Griffiths & Tenenbaum, 2006)"
    support = (0.0, np.inf)
    usual_family, usual_loss = LONG_TAILED, "absolute"
    absorbs = ("bias", "gain", "evidence_weight")
    quantity = "total θ"

    elapsed: str = "elapsed"

    def __post_init__(self) -> None:
        if self.grid.log is False:
            raise InputError("A total needs a grid that is even in log θ, to hold its long tail.")
        object.__setattr__(self, "grid", replace(self.grid, log=True))

    def describe(self) -> str:
        return f"{self.elapsed!r} is a point taken evenly from within the total θ"

    def response_bounds(self) -> tuple[str, float]:
        return self.elapsed, np.inf

    def stimuli(self, trials: pd.DataFrame) -> Array:
        return table.positive(trials, self.elapsed)[:, None]

    def log_likelihood_of(self, stimuli: Array, theta: Array) -> Array:
        """The cell that holds the elapsed amount counts by its share above that."""
        above = np.clip(0.5 + (theta - stimuli) / np.gradient(theta), 0, 1)
        with np.errstate(divide="ignore"):
            return np.log(above / theta)

    def quick_form(self, trials: pd.DataFrame, axis: Axis) -> Truncation:
        cuts = axis.position_of(self.stimuli(trials)[:, 0]) * axis.size + axis.below - 0.5
        return Truncation(axis.middle / axis.theta, cuts.clip(-0.5, axis.cells - 1))

    def ml_estimate(self, trials: pd.DataFrame, axis: Axis) -> Array:
        return self.stimuli(trials)[:, 0]

    def beyond(self, trials: pd.DataFrame, axis: Axis) -> Array:
        return ~axis.holds(self.ml_estimate(trials, axis))

    def abscissa(self, trials: pd.DataFrame, axis: Axis) -> tuple[str, Array]:
        return self.elapsed, self.ml_estimate(trials, axis)

    def noise_levels(self, trials: pd.DataFrame) -> int:
        return 1

    def placing(self, stimuli: Array) -> list[tuple[str | float, Array]]:
        return [(self.elapsed, np.log(stimuli[:, 0]))]

    def extent(self, stimuli: Array, sds: float) -> Span:
        high = max(WINDOW * stimuli.max(), self.grid.window[1] if self.grid.window else 0)
        return stimuli.min(), high * np.exp(PADDING_UNIT * (sds - 1))

    def example_design(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        return pd.DataFrame({self.elapsed: rng.choice(np.geomspace(10, 100, 16).round(), size)})

    def caveats(self, trials: pd.DataFrame) -> list[str]:
        return [
            "Any rising curve of predictions is the median under some prior, so a subject who adds "
            "a margin to every answer cannot be told from one who expects larger totals. Nothing "
            "shows the prior below the least amount elapsed."
        ]
