"""What is fixed before a model is built: the axis, the factors and the form of the record."""

from dataclasses import replace
from functools import partial
from math import prod
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, StrictFloat, StrictInt, StrictStr

from bayesprior.core.axis import Axis
from bayesprior.core.grid import as_axis
from bayesprior.core.questions import ABOVE
from bayesprior.data import trials as table
from bayesprior.errors import InputError, suggest
from bayesprior.graphs import Array
from bayesprior.parts import part

SUBJECT, CONDITION, TIME = "subject", "condition", "time"
TIME_STEPS = 10
MOST_SUBJECTS, MOST_LEVELS, MOST_FRACTIONS = 5000, 40, 20
MOST_DENSITIES = 600_000  # priors times cells, of which each takes 16 kB of draws

type Pooling = Literal["partial", "none", "complete"]


def levels_of(trials: pd.DataFrame, columns: tuple[str, ...], most: int) -> list[Any]:
    """The labels in some columns, in order, unless they are a measurement or too many."""
    levels = table.labels(trials, *columns).unique()
    is_measured = levels.dtype.kind == "f" and (levels % 1 > 0).sum() > MOST_FRACTIONS
    if is_measured or len(levels) > most:
        found = (
            "looks like a measurement" if is_measured else f"is past the limit of {most:,} levels"
        )
        raise InputError(
            f"Column {columns[0]!r} has {len(levels):,} different values, so it {found}. Name a "
            "column of labels, or cut this one into a few bins."
        )
    return sorted(levels.tolist())


@part
class Factor:
    """A column over whose levels parameters vary. `dim` names it in the posterior.

    A numeric covariate has no levels, and its codes are its values.
    """

    dim: str
    column: str
    levels: tuple[StrictInt | StrictFloat | StrictStr, ...]
    partner: str | None = None  # the column of a second stimulus, with the same levels
    standard: tuple[float, float] | None = None  # the mean and SD of a numeric covariate
    of_subjects: tuple[StrictInt | StrictFloat, ...] | None = None  # codes, if no subject has two
    unless: table.Mark | None = None  # the rows in which it has no meaning

    @classmethod
    def of_labels(cls, dim: str, trials: pd.DataFrame, column: str, *partner: str) -> "Factor":
        levels = levels_of(
            trials, (column, *partner), MOST_SUBJECTS if dim == SUBJECT else MOST_LEVELS
        )
        spellings: dict[str, object] = {}
        for level in levels:
            if (other := spellings.setdefault(table.spelling(level), level)) != level:
                raise InputError(
                    f"Column {column!r} has both {other!r} and {level!r}. Spell them alike if "
                    "they are one level, and further apart if they are two."
                )
        return cls(dim, column, tuple(levels), next(iter(partner), None))

    @classmethod
    def of_time(cls, column: str, trials: pd.DataFrame) -> "Factor":
        """The column's own values if they are few, else the middles of equal stretches of it."""
        times = np.unique(table.numbers(trials, column))
        if len(times) > TIME_STEPS:
            times = times[0] + np.ptp(times) * (np.arange(TIME_STEPS) + 0.5) / TIME_STEPS
        return cls(TIME, column, tuple(times.tolist()))

    def codes(
        self, trials: pd.DataFrame, unknown: str = "has a level that was not fitted"
    ) -> Array:
        """Each trial's level, then each partner's. An unknown subject gets the next code up."""
        if self.standard:
            return table.numbers(trials, self.column)
        if self.unless:
            read = partial(replace(self, unless=None).codes, unknown=unknown)
            codes = table.only(trials, ~table.marked(trials, self.unless), read)
            return np.nan_to_num(codes).astype(int)
        if self.dim == TIME:
            times = np.array(self.levels, dtype=float)
            return np.searchsorted((times[1:] + times[:-1]) / 2, table.numbers(trials, self.column))
        columns = [self.column, *filter(None, [self.partner])]
        labels = table.labels(trials, *columns)
        # One label of text among numbers turns them all into text, on either side.
        codes = table.places_among(labels, self.levels)
        if self.dim == SUBJECT:
            return np.where(codes < 0, len(self.levels), codes)
        remedy = suggest("", self.levels)
        for name, own in zip(columns, codes.reshape(len(columns), -1), strict=True):
            table.refuse(trials, name, own < 0, unknown, remedy)
        return codes


@part
class Formula:
    """The covariates of a parameter. Each term holds the dims of the factors that it crosses."""

    parameter: str
    terms: tuple[tuple[str, ...], ...]
    acts_late: bool = False  # on estimates, so that beliefs do not depend on it


@part
class Steps:
    """How responses were recorded: in multiples of `unit`, and more often those of `heaps`."""

    unit: float
    heaps: tuple[float, ...]  # from the coarsest down
    is_coarse: bool = False  # whether the unit itself is rounding that the user has not stated
    repeats: bool = False  # whether responses are often exactly the one before


@part
class Design:
    """`crossed` is whether any subject met more than one condition.

    `has_history` and `steps` are facts about the record, the only ones read from responses.
    """

    axis: Annotated[Axis, BeforeValidator(as_axis)]
    factors: tuple[Factor, ...] = ()
    pooling: Pooling = "partial"
    crossed: bool = False
    accumulates: bool = False  # whether rows mostly add to the evidence of the one before
    has_history: bool = False  # whether any row is known to follow another
    steps: Steps | None = None
    formulas: tuple[Formula, ...] = ()
    asks: tuple[str, ...] = ()  # the kinds of question, in a model that has any

    def factor(self, dim: str) -> Factor | None:
        return next((factor for factor in self.factors if factor.dim == dim), None)

    def check_size(self) -> None:
        varying = self.varying((SUBJECT, CONDITION, TIME, *self.covariates("prior")))
        varying = tuple(each for each in varying if each.levels and not each.of_subjects)
        if (size := prod(len(each.levels) for each in varying) * self.axis.cells) > MOST_DENSITIES:
            counts = "".join(f"{len(each.levels):,} of {each.column!r} × " for each in varying)
            raise InputError(
                f"The model is too large: {counts}{self.axis.cells:,} cells make {size:,} values "
                f"of priors, and the limit is {MOST_DENSITIES:,}. Use fewer levels or cells."
            )

    def column(self, dim: str) -> str:
        return next(factor.column for factor in self.factors if factor.dim == dim)

    def varying(self, dims: tuple[str, ...], by: str | None = None) -> tuple[Factor, ...]:
        """Those of the factors that are among `dims`, or that read the column `by`."""
        return tuple(each for each in self.factors if each.dim in dims or each.column == by)

    def terms(self, parameter: str) -> list[tuple[Factor, ...]]:
        """Those of its formula, if it has one."""
        terms = (t for each in self.formulas if each.parameter == parameter for t in each.terms)
        return [self.varying(term) for term in terms]

    def covariates(self, parameter: str) -> tuple[str, ...]:
        """The dims of the factors in that formula."""
        return tuple(term[0].dim for term in self.terms(parameter) if len(term) == 1)

    def varies_within_subjects(self, factor: Factor) -> bool:
        return self.crossed if factor.dim == CONDITION else factor.of_subjects is None

    @property
    def has_only_chances(self) -> bool:
        return self.asks == (ABOVE,)

    @property
    def has_population(self) -> bool:
        return self.pooling == "partial" and self.factor(SUBJECT) is not None

    @property
    def coords(self) -> dict[str, list[int | float | str]]:
        return {factor.dim: list(factor.levels) for factor in self.factors if factor.levels}
