"""Choosing levels of a fit's factors, and the parameters' draws at them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.core.design import CONDITION, SUBJECT, TIME, Factor
from bayesprior.errors import InputError, suggest
from bayesprior.fit.result import Result
from bayesprior.graphs import in_double_precision
from bayesprior.model.forward import responses_of
from bayesprior.model.per_trial import ParameterDraws
from bayesprior.model.pooling import Pooled
from bayesprior.model.reported import POPULATION, values_of

type Where = Mapping[str, Any]  # a label or a number, by dimension


def levels_named(
    fit: Result,
    subject: Any = None,
    condition: Any = None,
    time: Any = None,
    at: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Those that a user has given, by dimension. `at` names them by column."""
    levels = {SUBJECT: subject, CONDITION: condition, TIME: time}
    levels |= {factor_named(fit, column).dim: value for column, value in (at or {}).items()}
    return {dim: level for dim, level in levels.items() if level is not None}


def factor_named(fit: Result, column: str) -> Factor:
    by_column = {each.column: each for each in fit.design.factors}
    if column.strip() not in by_column:
        raise InputError(
            f"Nothing in this fit varies with {column!r}. {suggest(column, by_column)}"
        )
    return by_column[column.strip()]


def code_of(factor: Factor, label: Any) -> float:
    if factor.standard or factor.dim == TIME:
        if not isinstance(label, int | float | np.number) or not np.isfinite(label):
            raise InputError(f"Column {factor.column!r} holds numbers, not {label!r}.")
        times = np.array(factor.levels, dtype=float)
        return float(label) if factor.standard else int(np.abs(times - label).argmin())
    for place, level in enumerate(factor.levels):
        if label == level or str(label) == str(level):
            return place
    raise InputError(f"There is no {factor.dim} {label!r}. {suggest(label, factor.levels)}")


@dataclass(frozen=True)
class Step:
    """From the `second` level or value of a factor to the `first`."""

    factor: Factor
    first: Any
    second: Any

    @classmethod
    def between(cls, factor: Factor, ends: Any) -> "Step":
        """Two ends that a user has named or, with None, the factor's own."""
        if ends is None and factor.standard:  # an SD either side of the mean
            return cls(factor, sum(factor.standard), np.subtract(*factor.standard))
        if ends is None and (len(factor.levels) == 2 or factor.dim == TIME):
            return cls(factor, factor.levels[-1], factor.levels[0])
        is_pair = isinstance(ends, tuple | list) and len(ends) == 2 and None not in ends
        if not is_pair or code_of(factor, ends[0]) == code_of(factor, ends[1]):
            what = "conditions" if factor.dim == CONDITION else f"values of {factor.column!r}"
            among = f", out of {list(factor.levels)}" * bool(factor.levels)
            raise InputError(
                f"Name two different {what} to compare{among}. For an effect, give them as "
                f"at={{{factor.column!r}: (first, second)}}."
            )
        return cls(factor, *ends)

    @property
    def size(self) -> float:
        return self.first - self.second if self.factor.standard else 1.0

    @property
    def names(self) -> tuple[Any, Any]:
        if self.factor.dim != TIME:
            return self.first, self.second
        return f"{self.factor.column} {self.first:.4g}", f"{self.factor.column} {self.second:.4g}"

    @property
    def label(self) -> str:
        per_unit = f"per unit of {self.factor.column}"
        return per_unit if self.factor.standard else "{} less {}".format(*self.names)


def draws_at(fit: Result, name: str, where: Where) -> xr.DataArray:
    """The population's value, or a subject's if one is named. Levels that it lacks do not count."""
    is_typical = SUBJECT not in where and POPULATION + name in fit.posterior
    draws = fit.posterior[POPULATION * is_typical + name]
    codes = {f.dim: code_of(f, where[f.dim]) for f in fit.design.varying(tuple(where))}
    if (codes.keys() - set(draws.dims)) & set(fit.design.covariates(name)):
        return _evaluated(fit, name, codes, is_typical)
    return draws.isel({dim: int(codes[dim]) for dim in draws.dims if dim in codes}, drop=True)


def select(fit: Result, where: Where) -> xr.DataArray:
    """The same for the prior, which must vary with all that is named."""
    if "prior" not in fit.posterior:
        raise InputError("This fit's observer has no prior.")
    for dim in where.keys() - {*fit.posterior["prior"].dims, *fit.design.covariates("prior")}:
        raise InputError(f"This fit's prior does not vary by {dim!r}.")
    return draws_at(fit, "prior", where)


@in_double_precision
def _evaluated(fit: Result, name: str, codes: dict[str, float], is_typical: bool) -> xr.DataArray:
    """At values of covariates that the posterior does not list."""
    if "slots" not in fit.cache:
        fit.cache["slots"] = responses_of(fit.model, fit.design, fit.trials, np.arange(1))[1].slots
    slot = fit.cache["slots"][name]
    pooled, factors = Pooled.symbolic(slot.unknown, fit.design), slot.factors[is_typical:]
    held = {each.dim: codes[each.dim] for each in factors if each.dim in codes}
    dims, graph = values_of(name, pooled, factors, fit.axis, held)[name]
    lead = fit.posterior.sizes["chain"], fit.posterior.sizes["draw"]
    values = ParameterDraws.of(fit.groups).through(pooled, graph)(np.arange(prod(lead)))
    dims = ("chain", "draw", *dims)
    coords = {dim: fit.posterior[dim] for dim in dims}
    return xr.DataArray(values.reshape(*lead, *values.shape[1:]), coords, dims, name=name)


def labelled_dims(draws: xr.DataArray | xr.Dataset) -> list[str]:
    """Those of conditions and of other labels, for each of which a prior gets a curve."""
    return [str(dim) for dim in draws.dims if dim not in ("chain", "draw", "theta", SUBJECT, TIME)]


def cells(draws: xr.DataArray | xr.Dataset) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each combination of those labels, in words and by dimension. With none, one empty one."""
    dims = labelled_dims(draws)
    for index in np.ndindex(*(draws.sizes[dim] for dim in dims)):
        where = {dim: draws[dim].to_numpy().tolist()[i] for dim, i in zip(dims, index, strict=True)}
        yield ", ".join(map(str, where.values())), where


def met(fit: Result, dims: list[str]) -> xr.DataArray:
    """Which combinations of some factors' levels have trials. Elsewhere a value is a prediction."""
    factors = fit.design.varying(tuple(dims))
    if ("met", factors) not in fit.cache:
        codes = [each.codes(fit.trials) for each in factors]
        has_trials = np.zeros([len(each.levels) for each in factors], dtype=bool)
        has_trials[tuple(np.resize(each, max(map(len, codes))) for each in codes)] = True
        coords = [pd.Index(each.levels, name=each.dim) for each in factors]
        fit.cache["met", factors] = xr.DataArray(has_trials, coords)
    return fit.cache["met", factors]
