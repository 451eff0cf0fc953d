"""The true prior of a simulated experiment, and how its subjects vary about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from bayesprior.core.axis import Axis
from bayesprior.core.design import CONDITION, SUBJECT, Design, Factor
from bayesprior.data.trials import spelling
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.priors.fixed import Fixed, as_fixed

VARIATION = 0.3  # the SD of a subject's log prior about the population's
VARIED_FUNCTIONS = 6  # the smoothest, in which subjects differ


@dataclass(frozen=True)
class TruePrior:
    """One for each level of a column, or without a column the only one."""

    column: str | None
    priors: Mapping[str, Fixed]

    @classmethod
    def parse(cls, value: Any) -> "TruePrior":
        """From a prior, or {column: {level: prior}}."""
        if not isinstance(value, Mapping):
            return cls(None, {"": as_fixed(value)})
        column, priors = next(iter(value.items()), (None, None))
        if len(value) != 1 or not isinstance(priors, Mapping):
            raise InputError(
                "Give a true prior that differs between levels a name and one column, as in "
                'priors={"shifted": {"group": {1: first, 2: second}}}.'
            )
        return cls(column, {spelling(level): as_fixed(each) for level, each in priors.items()})

    def density(self, design: Design) -> xr.DataArray:
        """Over the window. In a group it is the population's."""
        axis, factor = design.axis, self._factor(design)
        masses = np.array([each.mass(axis) for each in self._by_level(design).values()])
        density = xr.DataArray(masses[:, axis.window] / axis.inside.widths, dims=["level", "theta"])
        return density.rename(level=factor.dim) if factor else density.squeeze("level")

    def for_simulating(self, design: Design, rng: np.random.Generator) -> Any:
        """As `Model.simulate` takes it. Each subject departs from every level's in the same way."""
        axis, priors = design.axis, self._by_level(design)
        if not design.factor(SUBJECT):
            return {self.column: priors} if self.column else priors[()]
        basis = axis.fourier_basis(VARIED_FUNCTIONS)[1]
        basis *= VARIATION / np.sqrt((basis[:, axis.window] ** 2).sum(axis=0).mean())
        own = {x: np.exp(rng.normal(size=len(basis)) @ basis) for x in design.coords[SUBJECT]}
        masses = {level: prior.mass(axis) for level, prior in priors.items()}
        varied = {
            (subject, *level): partial(_on_cells, axis, mass * departure)
            for subject, departure in own.items()
            for level, mass in masses.items()
        }
        return varied if self.column else {design.column(SUBJECT): varied}

    def _factor(self, design: Design) -> Factor | None:
        dims = CONDITION, *design.covariates("prior")
        labelled = {each.column: each for each in design.varying(dims) if each.levels}
        if self.column and self.column not in labelled:
            raise InputError(
                f"The model's prior does not vary with the labels of {self.column!r}. Name that "
                f'column with condition=, or with covariates="C({self.column})".'
            )
        return labelled[self.column] if self.column else None

    def _by_level(self, design: Design) -> dict[tuple[Any, ...], Fixed]:
        if not (factor := self._factor(design)):
            return {(): self.priors[""]}
        if set(map(spelling, factor.levels)) != set(self.priors):
            raise InputError(
                f"Column {self.column!r} has the levels {list(factor.levels)}, but the true "
                f"priors are for {list(self.priors)}."
            )
        return {(level,): self.priors[spelling(level)] for level in factor.levels}


def _on_cells(axis: Axis, mass: Array, theta: Array) -> Array:
    return (mass / axis.widths)[axis.cell_of(theta)]
