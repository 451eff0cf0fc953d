"""An observation with Gaussian error of known size."""

from dataclasses import field

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from bayesprior.core.grid import Span
from bayesprior.data import trials as table
from bayesprior.graphs import Array
from bayesprior.parts import part
from bayesprior.tasks.recorded import ColumnTask


@part
class Gaussian(ColumnTask):
    """The subject saw θ plus a Gaussian error whose size they know, and judges θ.

    Parameters
    ----------
    observation : str
        The column of what was seen.
    sd : str or float
        The SD of the error: a column, or one number.
    blank : str or (str, label), optional
        Which trials showed nothing: a column of true and false, or a column and one of its labels.
    grid : Grid, int or (float, float), optional
        The cells of θ: a `Grid`, their number or the window. By default, chosen from the stimuli.
    """

    kind = "gaussian"
    prose = "a cue with Gaussian error of known size"

    observation: str = "observation"
    sd: str | PositiveFloat = "sd"
    blank: table.Mark | None = field(default=None, kw_only=True)

    def describe(self) -> str:
        error = f"Gaussian error with an SD of {self.sd!r}"
        return f"{self.observation!r} is θ plus {error}{self._describe_blanks()}"

    def stimuli(self, trials: pd.DataFrame) -> Array:
        """A blank trial has an infinite SD."""
        is_shown = ~self.is_blank(trials)
        observation = table.only(trials, is_shown, lambda x: table.numbers(x, self.observation))
        sd = table.only(trials, is_shown, lambda x: table.positive(x, self.sd))
        return np.column_stack([np.nan_to_num(observation), np.nan_to_num(sd, nan=np.inf)])

    def log_likelihood_of(self, stimuli: Array, theta: Array) -> Array:
        observation, sd = stimuli.T[:, :, None]
        scale = np.where(np.isinf(sd), 1, np.sqrt(2 * np.pi) * sd)
        return -0.5 * ((theta - observation) / sd) ** 2 - np.log(scale)

    def placing(self, stimuli: Array) -> list[tuple[str | float, Array]]:
        observation, sd = stimuli.T
        place = np.log(observation) if self.grid.log and observation.min() > 0 else observation
        ends = np.where(observation < np.median(observation), observation - sd, observation + sd)
        return [(self.observation, place)] + [(self.sd, ends)] * (not self.grid.log)

    def extent(self, stimuli: Array, sds: float) -> Span:
        observation, sd = stimuli.T
        low = (observation - sds * sd).min()
        return (max(low, sd.min() / 1000) if self.grid.log else low), (observation + sds * sd).max()

    def example_design(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        if isinstance(self.sd, str):
            observation = rng.uniform(-3, 3, size).round(2)
            design = {self.observation: observation, self.sd: rng.choice([0.5, 1.0], size)}
        else:
            design = {self.observation: self.sd * rng.uniform(-4, 4, size)}
        return self._example_blanks(pd.DataFrame(design), rng)
