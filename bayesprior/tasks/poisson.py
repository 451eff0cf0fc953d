"""A count of events."""

import numpy as np
import pandas as pd
from pydantic import PositiveFloat
from scipy.special import gammaln

from bayesprior.core.grid import Span
from bayesprior.data import trials as table
from bayesprior.graphs import Array
from bayesprior.parts import part
from bayesprior.tasks.recorded import ColumnTask


@part
class Poisson(ColumnTask):
    """The subject saw `count` events in a time `exposure`, and judges their rate θ.

    Parameters
    ----------
    count : str
        The column of events.
    exposure : str or float, optional
        A column, or one number. By default the column "exposure", or 1 if there is none.
    grid : Grid, int or (float, float), optional
        The cells of θ: a `Grid`, their number or the window. By default, chosen from the stimuli.
    """

    kind = "poisson"
    prose = "a count of events"
    support = (0.0, np.inf)
    usual_family = "gamma"
    quantity = "rate θ"

    count: str = "count"
    exposure: str | PositiveFloat | None = None

    def describe(self) -> str:
        return f"{self.count!r} events at rate θ, in an exposure of {self.exposure or 'exposure'!r}"

    def stimuli(self, trials: pd.DataFrame) -> Array:
        exposure = self.exposure or ("exposure" if table.matching(trials, "exposure") else 1.0)
        return np.column_stack([table.counts(trials, self.count), table.positive(trials, exposure)])

    def log_likelihood_of(self, stimuli: Array, theta: Array) -> Array:
        count, exposure = stimuli.T[:, :, None]
        return count * np.log(exposure * theta) - exposure * theta - gammaln(count + 1)

    def placing(self, stimuli: Array) -> list[tuple[str | float, Array]]:
        count, exposure = stimuli.T
        rate = np.sqrt((count + 1) / exposure)
        return [(self.count, np.maximum(rate, np.quantile(rate, 0.05)))]  # the window starts at 0

    def extent(self, stimuli: Array, sds: float) -> Span:
        count, exposure = stimuli.T
        high = ((np.sqrt(count + 1) + sds / 2) ** 2 / exposure).max()  # √count has an SD of ½
        return (high * 1e-6 if self.grid.log and sds > 1 else 0.0), high

    def example_design(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        rate = rng.uniform(1, 15, size)
        if not isinstance(self.exposure, str):
            return pd.DataFrame({self.count: rng.poisson(rate * (self.exposure or 1))})
        exposure = rng.choice([0.5, 1.0, 2.0], size)
        return pd.DataFrame({self.count: rng.poisson(rate * exposure), self.exposure: exposure})
