"""k successes in n tries."""

import numpy as np
import pandas as pd
from pydantic import PositiveInt
from scipy.special import comb, gammaln

from bayesprior.core.axis import Axis
from bayesprior.core.beliefs import Mixture
from bayesprior.core.grid import Span
from bayesprior.data import trials as table
from bayesprior.graphs import Array
from bayesprior.parts import part
from bayesprior.tasks.recorded import ColumnTask

MOST_TRIES_TO_MIX = 63


@part
class Binomial(ColumnTask):
    """The subject saw `k` successes in `n` tries, and judges the chance θ of a success.

    Parameters
    ----------
    n : str or int
        The column of tries, or their number in every trial.
    k : str
        The column of successes.
    grid : Grid, int or (float, float), optional
        The cells of θ: a `Grid`, their number or the window. By default, chosen from the stimuli.

    Examples
    --------
    >>> bp.tasks.Binomial(n=10, k="heads").describe()
    "'heads' successes in 10 tries, each with chance θ"
    """

    kind = "binomial"
    prose = "a number of successes in a number of tries"
    support = (0.0, 1.0)
    usual_family = "beta"
    quantity = "probability θ"

    n: str | PositiveInt = "n"
    k: str = "k"

    def describe(self) -> str:
        return f"{self.k!r} successes in {self.n!r} tries, each with chance θ"

    def stimuli(self, trials: pd.DataFrame) -> Array:
        n, k = table.counts(trials, self.n), table.counts(trials, self.k)
        remedy = "There cannot be more successes than tries. Are the two columns swapped?"
        table.refuse(trials, self.k, k > n, f"is greater than {self.n!r}", remedy)
        return np.column_stack([n, k])

    def continues(self, trials: pd.DataFrame, previous: Array) -> Array:
        stimuli = self.stimuli(trials)
        more_n, more_k = (stimuli - stimuli[previous]).T
        return (previous >= 0) & (more_n == 1) & np.isin(more_k, (0, 1))

    def log_likelihood_of(self, stimuli: Array, theta: Array) -> Array:
        n, k = stimuli.T[:, :, None]
        ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
        return ways + k * np.log(theta) + (n - k) * np.log1p(-theta)

    def quick_form(self, trials: pd.DataFrame, axis: Axis) -> Mixture | None:
        """Any k of n is a mixture of the ways in which the tries might go on to the largest n."""
        n, k = self.stimuli(trials).T[:, :, None]
        most = int(n.max())
        if most > MOST_TRIES_TO_MIX:
            return None
        total, theta = np.arange(most + 1), axis.theta
        components = theta ** total[:, None] * (1 - theta) ** (most - total[:, None])
        return Mixture.of(comb(most - n, total - k), components)

    def extent(self, stimuli: Array, sds: float) -> Span:
        n, k = stimuli[stimuli[:, 0] > 0].T
        if sds <= 1 or len(n) < len(stimuli):  # the window is all of θ, unless the user narrows it
            return self.support
        angle, sd = np.arcsin(np.sqrt(k / n)), 0.5 / np.sqrt(n)  # the same SD for every k
        ends = np.clip([(angle - sds * sd).min(), (angle + sds * sd).max()], 0, np.pi / 2)
        low, high = np.sin(ends) ** 2
        return max(low, 1e-3 / n.max()) if self.grid.log else low, high

    def example_design(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        if not isinstance(self.n, str):
            return pd.DataFrame({self.k: rng.integers(0, self.n + 1, size)})
        n = rng.integers(1, 41, size)
        return pd.DataFrame({self.n: n, self.k: rng.integers(0, n + 1)})

    def caveats(self, trials: pd.DataFrame) -> list[str]:
        most = int(self.stimuli(trials)[:, 0].max())
        if most > 12:
            return []
        return [
            f"With at most {most} tries a trial, responses depend on the prior's first "
            f"{most + 1} moments at best. Report those; finer shape comes from the hyperprior."
        ]
