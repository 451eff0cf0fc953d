"""What every task provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, get_origin

import numpy as np
import pandas as pd

from bayesprior.core.axis import Axis
from bayesprior.core.beliefs import Beliefs
from bayesprior.core.estimates import Estimates
from bayesprior.core.grid import Grid
from bayesprior.core.scope import Scope, Slot
from bayesprior.data import trials as table
from bayesprior.data.trials import Label, Mark
from bayesprior.errors import InputError
from bayesprior.graphs import Array, Tensor
from bayesprior.losses import Loss
from bayesprior.parts import Parsed, Registry, part

BLANK_SHARE = 0.2  # of an example design's trials


@dataclass(frozen=True)
class Categories:
    """The responses of a choice task, and the boundaries that part their estimates."""

    labels: tuple[Label, ...]
    boundaries: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(set(map(table.spelling, self.labels))) != len(self.boundaries) + 1:
            raise InputError(f"This task needs {len(self.boundaries) + 1} different categories.")


class Evidence(ABC):
    """The distinct things that subjects may have observed, one a row."""

    @abstractmethod
    def beliefs(self, power: Slot | None = None) -> Beliefs:
        """The belief that each row leads to, with its likelihood raised to any `power`."""

    @abstractmethod
    def ml_estimates(self) -> Estimates:
        """The θ under which each row is likeliest."""

    @abstractmethod
    def variance(self) -> Tensor:
        """Of each trial's likelihood."""

    @abstractmethod
    def on_trials(self, estimates: Estimates) -> Estimates:
        """From the estimates for each row to those for each trial."""


@part
class Task(Registry, ABC):
    """What the subject was shown, as a likelihood over θ. Most new tasks are a `ColumnTask`.

    Parameters
    ----------
    grid : Grid, int or (float, float), optional
        The cells of θ: a `Grid`, their number or the window. By default, chosen from the stimuli.
    """

    grid: Annotated[Grid, Parsed()] = field(default=Grid(), kw_only=True)

    support: ClassVar[tuple[float, float]] = (-np.inf, np.inf)  # of θ, and so of responses
    usual_family: ClassVar[str] = "normal"
    usual_noise: ClassVar[str] = "gaussian"
    usual_loss: ClassVar[str] = "squared"
    answer_prose: ClassVar[str] = "report {}"  # what is done with the estimate
    has_beliefs: ClassVar[bool] = True  # which an observer other than the plain Bayesian needs
    absorbs: ClassVar[tuple[str, ...]] = ()  # nuisance terms that are exactly another prior

    if TYPE_CHECKING:  # a task that can have trials with no evidence makes this a setting
        blank: Mark | None = field(init=False)
    else:
        blank = None

    @property
    def has_mirror_image(self) -> bool:
        """Whether the posterior has a second mode, with the coefficients negated."""
        return False

    @property
    def quantity(self) -> str:
        """What to call θ on a plot."""
        return "θ"

    @abstractmethod
    def axis(self, trials: pd.DataFrame) -> Axis:
        """Check the stimuli, and lay out a grid that suits them."""

    @abstractmethod
    def evidence(self, scope: Scope, prior: Slot | None) -> Evidence:
        """An observer with no prior passes None, and can then form no beliefs."""

    @abstractmethod
    def ml_estimate(self, trials: pd.DataFrame, axis: Axis) -> Array:
        """The θ that each trial's stimulus points to."""

    def is_blank(self, trials: pd.DataFrame) -> Array:
        """Which trials showed nothing."""
        return table.marked(trials, self.blank)

    def shown(self, trials: pd.DataFrame) -> pd.DataFrame:
        """The other trials, of which there must be some."""
        if (is_blank := self.is_blank(trials)).all():
            raise InputError("Every trial is blank. A prior's shape shows only against evidence.")
        return table.take(trials, ~is_blank) if is_blank.any() else trials

    def response_bounds(self) -> tuple[float | str, float | str]:
        """Those that hold unless the user states others. Text names a column."""
        return self.support

    def abscissa(self, trials: pd.DataFrame, axis: Axis) -> tuple[str, Array]:
        """What responses are plotted against: its name, and its value in each trial."""
        return self.quantity, self.ml_estimate(trials, axis)

    def read_out(self, scope: Scope, prior: Slot, loss: Loss) -> Estimates:
        """What a Bayesian with this prior and loss makes of each trial."""
        evidence = self.evidence(scope, prior)
        return evidence.on_trials(loss.estimates(evidence.beliefs(), scope))

    def continues(self, trials: pd.DataFrame, previous: Array) -> Array:
        """Which rows' evidence is that of their `previous` row, and one more observation."""
        return np.zeros(len(trials), dtype=bool)

    def response_axis(self, axis: Axis) -> Axis:
        """The range that responses lie in, which sets the scale of their noise."""
        return axis

    def choices(self) -> Categories | None:
        """The possible responses, where they are not values of θ."""
        return None

    def columns(self) -> list[str]:
        """The names of the columns that it reads: its settings that may be any text."""
        free = [each.name for each in fields(self) if get_origin(each.type) is not Literal]
        settings = [getattr(self, name) for name in free]
        return [*(each for each in settings if isinstance(each, str)), *self.noise_columns()]

    def noise_columns(self) -> tuple[str, ...]:
        """The columns that give each stimulus of a trial its level of sensory noise."""
        return ()

    def noise_levels(self, trials: pd.DataFrame) -> int:
        """How many levels of reliability the evidence has."""
        columns = self.noise_columns()
        return table.labels(self.shown(trials), *columns).nunique() if columns else 1

    def check_informative(self, trials: pd.DataFrame) -> None:
        """Refuse a design whose responses cannot depend on the prior."""

    def beyond(self, trials: pd.DataFrame, axis: Axis) -> Array:
        """Which stimuli point to a θ outside the window of an axis laid out for other trials."""
        return np.zeros(len(trials), dtype=bool)

    def example_design(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        """Typical stimuli, to simulate from when the user brings none."""
        raise InputError("This task has no example design. Give a table of stimuli.")

    def caveats(self, trials: pd.DataFrame) -> list[str]:
        """What this design cannot show."""
        return []

    def _describe_blanks(self) -> str:
        name, label = (self.blank, True) if isinstance(self.blank, str) else self.blank or ("", "")
        return f"; nothing was shown where {name!r} is {label!r}" * bool(self.blank)

    def _example_blanks(self, design: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        if not self.blank:
            return design
        is_blank = rng.random(len(design)) < BLANK_SHARE
        if isinstance(self.blank, str):
            return design.assign(**{self.blank: is_blank})
        name, label = self.blank
        others = pd.Series(design.get(name, "shown"), design.index, dtype=object)
        return design.assign(**{name: others.mask(is_blank, label)})
