"""Running the forward model for many draws of its parameters."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.core.design import SUBJECT, Design
from bayesprior.core.history import History
from bayesprior.core.scope import Scope, Slot
from bayesprior.core.vectorised import BLOCK_VALUES, blocks, over_draws
from bayesprior.errors import InputError
from bayesprior.graphs import Array, Tensor, data, in_double_precision
from bayesprior.model.forward import responses_of
from bayesprior.model.pooling import Pooled
from bayesprior.model.reported import PADDING, WEIGHTS
from bayesprior.model.spec import ModelSpec
from bayesprior.noise.responses import Responses

type Outputs = Callable[[Responses], Mapping[str, Tensor]]
type Values = Callable[[Array], Array]  # of some draws, counted across chains


@dataclass(frozen=True)
class ParameterDraws:
    """Named parameters, each with the leading dimensions chain and draw.

    Any that are `given` take the place of the fitted ones.
    """

    fitted: Mapping[str, xr.DataArray]
    new_subject: Mapping[str, xr.DataArray]
    given: Mapping[str, Callable[[Slot], Values]] = field(default_factory=dict, kw_only=True)

    @classmethod
    def of(cls, groups: Mapping[str, Any]) -> "ParameterDraws":
        """From the groups of a trace."""
        fitted = {**groups["posterior"].data_vars, **groups.get("padding", {})}
        fitted |= groups.get("effects", {})
        return cls(fitted, groups.get("new_subject", {}))

    @property
    def count(self) -> int:
        return next((int(np.prod(each.shape[:2])) for each in self.fitted.values()), 1)

    def of_slot(self, slot: Slot, design: Design) -> Values:
        if slot.unknown.name in self.given:
            return self.given[slot.unknown.name](slot)
        if SUBJECT in slot.levels and not self.new_subject:
            subject = slot.factors[0]
            if slot.levels[SUBJECT].max() == len(subject.levels):
                raise InputError(
                    f"Column {subject.column!r} has a subject who was not fitted. Only a fit with "
                    'pooling="partial" has a population to predict new subjects from.'
                )
        if not slot.unknown.terms(design):
            return partial(self._tabulated, slot, design)
        pooled = Pooled.symbolic(slot.unknown, design)
        return self.through(pooled, pooled.at(slot.levels))

    def through(self, pooled: Pooled, graph: Tensor) -> Values:
        """A graph of symbolic weights, under their draws. A new subject follows the fitted ones."""
        function = over_draws(list(pooled.weights.values()), {"": graph})

        def weights(name: str, draws: Array) -> Array:
            fitted = _take(self.fitted[name], draws)
            if name not in self.new_subject:
                return fitted
            return np.concatenate([fitted, _take(self.new_subject[name], draws)[:, None]], axis=1)

        return lambda draws: function(*(weights(x.name + WEIGHTS, draws) for x in pooled.weights))[
            ""
        ]

    def _tabulated(self, slot: Slot, design: Design, draws: Array) -> Array:
        name = slot.unknown.name
        if not slot.unknown.on_grid:
            return self._gather(name, slot, draws)
        axis, density = design.axis, self._gather(name, slot, draws)
        if axis.cells > axis.size:
            below, above = np.split(self._gather(name + PADDING, slot, draws), [axis.below], -1)
            density = np.concatenate([below, density, above], axis=-1)
        return density * axis.widths

    def _gather(self, name: str, slot: Slot, draws: Array) -> Array:
        levels = list(slot.levels.values())
        if SUBJECT not in slot.levels:
            return _take(self.fitted[name], draws, *levels)
        is_new = levels[0] == len(slot.factors[0].levels)
        values = _take(self.fitted[name], draws, np.where(is_new, 0, levels[0]), *levels[1:])
        if is_new.any():
            new = _take(self.new_subject[name], draws, *(each[is_new] for each in levels[1:]))
            values[:, is_new] = new if levels[1:] else new[:, None]
        return values


def _take(source: xr.DataArray, draws: Array, *levels: Array) -> Array:
    flat = source.to_numpy().reshape(-1, *source.shape[2:])
    return flat[(draws[:, None], *levels) if levels else draws].astype(float)


@dataclass(frozen=True)
class PerTrial:
    spec: ModelSpec
    design: Design
    trials: pd.DataFrame
    parameters: ParameterDraws
    history: History | None

    @in_double_precision
    def compute(
        self, outputs: Outputs, rows: Array, draws: Array | None = None
    ) -> dict[str, Array]:
        """Each output for these trials, with a first axis for draws."""
        responses, scope = responses_of(self.spec, self.design, self.trials, rows, self.history)
        pieces = list(self._in_blocks(outputs(responses), scope, draws))
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}

    def score(
        self, formula: str, rows: Array, response: Array, draws: Array | None = None
    ) -> Array:
        """A method of `Responses`, such as "eta", for these responses: draws × trials."""
        return self.compute(lambda r: {formula: getattr(r, formula)(data(response))}, rows, draws)[
            formula
        ]

    @in_double_precision
    def draw_responses(
        self, rows: Array, rng: np.random.Generator, draws: Array | None = None
    ) -> Array:
        responses, scope = responses_of(self.spec, self.design, self.trials, rows, self.history)
        pieces = self._in_blocks(responses.parameters, scope, draws)
        return np.concatenate([responses.given(*piece.values()).draw(rng) for piece in pieces])

    def _in_blocks(
        self, outputs: Mapping[str, Tensor], scope: Scope, draws: Array | None
    ) -> Iterator[dict[str, Array]]:
        draws = np.arange(self.parameters.count) if draws is None else draws
        slots = list(scope.slots.values())
        function = over_draws([slot.values for slot in slots], outputs)
        sources = [self.parameters.of_slot(slot, self.design) for slot in slots]
        for block in blocks(len(draws), BLOCK_VALUES // (len(scope.rows) * self.design.axis.cells)):
            yield function(*(values(draws[block]) for values in sources))
