"""What a part sees while it adds its formula to the graph: the trials and their parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from bayesprior.core.axis import Axis
from bayesprior.core.design import CONDITION, SUBJECT, TIME, Design, Factor
from bayesprior.core.history import History, previous_rows
from bayesprior.core.parameters import Unknown
from bayesprior.core.questions import Asked
from bayesprior.core.ridges import Ridge
from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.graphs import Array, Tensor, data


def distinct(*columns: Array) -> tuple[Array, Array]:
    """The first row of each distinct combination of values, and each row's combination."""
    table = np.column_stack(columns)
    order = np.lexsort(table.T[::-1])  # several times quicker than np.unique along an axis
    is_first = np.r_[True, (table[order[1:]] != table[order[:-1]]).any(axis=1)][: len(order)]
    which = np.empty(len(order), dtype=int)
    which[order] = np.cumsum(is_first) - 1
    return order[is_first], which


@dataclass(frozen=True)
class Slot:
    """An input of the graph: an unknown's value in each combination of levels that trials use.

    An unknown that varies over no factor has no axis for them.
    """

    unknown: Unknown
    factors: tuple[Factor, ...]
    levels: dict[str, Array]  # by dim: the level of each combination
    index: Array  # the combination of each trial
    values: Tensor

    def mapped(self, function: Callable[[Tensor], Tensor]) -> "Slot":
        """With a function of its values, which is cheaper before they are repeated than after."""
        return replace(self, values=function(self.values))

    def column(self) -> Tensor:
        return pt.atleast_1d(self.at())[:, None]

    def at(self, trials: Array | None = None) -> Tensor:
        """The value for each of these trials, or the one value that they share.

        Positions past the last trial count on through the trials' second stimuli.
        """
        index = self.index if trials is None else self.index.take(trials, mode="wrap")
        return self.values[data(index)] if self.factors else self.values


@dataclass
class Scope:
    """`trials` is the whole history, in order; the graph covers the positions in `rows`."""

    design: Design
    trials: pd.DataFrame
    rows: Array
    runs: tuple[str, ...]  # columns that part one subject's sequence from another's
    history: History | None = None
    on_offer: dict[str, Unknown] = field(default_factory=dict)  # the nuisance parameters
    asked: Asked | None = None  # in each of `rows`, if the model has questions
    slots: dict[str, Slot] = field(default_factory=dict)
    ridges: list[Ridge] = field(default_factory=list)  # to which a part may add

    @property
    def axis(self) -> Axis:
        return self.design.axis

    @property
    def current(self) -> pd.DataFrame:
        return self.trials.iloc[self.rows]

    def column(self, name: str | float) -> Tensor:
        """A column of numbers, for the graph."""
        return data(table.numbers(self.current, name))

    def value(self, parameter: Unknown) -> Tensor:
        """Declare a parameter, and get its value for each trial."""
        return pt.atleast_1d(self.slot(parameter).at())

    def previous(self) -> Array:
        """For each row of `trials`, the row before in its subject's sequence, or -1."""
        return previous_rows(self.trials, self.runs)

    def cell(self) -> Array:
        """A number that trials share unless a subject, level, covariate or question parts them."""
        early = (each for each in self.design.formulas if not each.acts_late)
        covariates = (dim for each in early for term in each.terms for dim in term)
        cell = self._combinations(self.design.varying((SUBJECT, CONDITION, TIME, *covariates)))[1]
        return distinct(cell, *self.asked.keys)[1] if self.asked else cell

    def slot(self, unknown: Unknown) -> Slot:
        """Declare an unknown. It is pooled, fitted, saved and reported with no more ado."""
        if unknown.name in self.slots:
            raise InputError(f"Two parts of the model have a parameter called {unknown.name!r}.")
        factors = unknown.factors(self.design)
        levels, index = self._combinations(factors)
        values = pt.tensor(unknown.name, shape=(None,) * (bool(factors) + unknown.on_grid))
        self.slots[unknown.name] = Slot(unknown, factors, levels, index, values)
        return self.slots[unknown.name]

    def shared(self, unknown: Unknown) -> Slot:
        """The same, for a part that may be asked twice."""
        return self.slots.get(unknown.name) or self.slot(unknown)

    def nuisance(self, name: str) -> Slot | None:
        """A nuisance parameter, unless the model lacks it or another part has one of that name."""
        if name in self.on_offer and name not in self.slots:
            self.slot(self.on_offer[name])
        slot = self.slots.get(name)
        return slot if slot and slot.unknown is self.on_offer.get(name) else None

    def _combinations(self, factors: tuple[Factor, ...]) -> tuple[dict[str, Array], Array]:
        codes = {factor.dim: factor.codes(self.current) for factor in factors}
        length = max([len(self.rows), *map(len, codes.values())])
        codes = {dim: np.resize(each, length) for dim, each in codes.items()}
        first, index = distinct(np.zeros(length, dtype=int), *codes.values())
        return {dim: each[first] for dim, each in codes.items()}, index
