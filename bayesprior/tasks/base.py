"""What every task provides."""

from abc import ABC, abstractmethod
from dataclasses import field
from typing import Annotated, ClassVar

import numpy as np
import pandas as pd

from bayesprior.beliefs import Beliefs
from bayesprior.errors import InputError
from bayesprior.estimates import Estimates
from bayesprior.graphs import Array
from bayesprior.grid import Axis, Grid
from bayesprior.parts import Choice, Parsed, part
from bayesprior.scope import Scope, Slot


class Evidence(ABC):
    """The distinct things that subjects may have observed, one a row."""

    trial: Array  # for each row, a trial whose parameters it shares

    @abstractmethod
    def beliefs(self, prior: Slot) -> Beliefs:
        """The belief that each row leads to."""

    @abstractmethod
    def on_trials(self, estimates: Estimates) -> Estimates:
        """From the estimates for each row to those for each trial."""


@part
class Task(Choice, ABC):
    grid: Annotated[Grid, Parsed()] = field(default=Grid(), kw_only=True)

    support: ClassVar[tuple[float, float]] = (-np.inf, np.inf)  # of θ, and so of responses
    usual_family: ClassVar[str] = "normal"
    quantity: ClassVar[str] = "θ"  # what to call θ on a plot

    @abstractmethod
    def axis(self, trials: pd.DataFrame) -> Axis:
        """Check the stimuli, and lay out a grid that suits them."""

    @abstractmethod
    def evidence(self, scope: Scope) -> Evidence: ...

    def beyond(self, trials: pd.DataFrame, axis: Axis) -> Array:
        """Which stimuli point to a θ outside the window of an axis laid out for other trials."""
        return np.zeros(len(trials), dtype=bool)

    def example_design(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        """Typical stimuli, to simulate from when the user brings none."""
        raise InputError("This task has no example design. Give a table of stimuli.")

    def caveats(self, trials: pd.DataFrame) -> list[str]:
        """What this design cannot show."""
        return []
