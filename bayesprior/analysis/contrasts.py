"""How the prior and the other parameters differ: between conditions, over time, with covariates."""

from dataclasses import dataclass
from itertools import combinations, islice, product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.analysis.levels import Step, Where, draws_at, factor_named, select
from bayesprior.analysis.summary import LEVEL, SAMPLE_DIMS, average, interval, moments, tails
from bayesprior.analysis.verdicts import label_of, verdict
from bayesprior.core.design import CONDITION, SUBJECT, TIME, Factor
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.model.reported import POPULATION

MOST_PAIRS, MOST_EFFECTS = 6, 40  # of one factor's levels, and for one term


@dataclass(frozen=True, repr=False)
class Contrast:
    """A difference, a slope or an interaction, in the prior and in every parameter that has it.

    Attributes
    ----------
    first, second : label
        The result is the first less the second. None for a slope or an interaction.
    level : float
        The probability within each band.
    density : xarray.Dataset
        Over θ: the `mean`, a pointwise `lower` and `upper`, and a `joint_lower` and `joint_upper`
        that hold for all θ at once. None if the prior is not involved.
    table : pandas.DataFrame
        The same for the prior's moments and each other parameter, with `p_positive` and
        `differs`. The prior's mean and SD share the density's joint band. The other parameters
        have one of their own, which holds for all of them.
    differs : bool
        Whether the prior's joint band leaves out zero anywhere.
    label : str
        What was measured, such as "high less low" or "per unit of age".
    verdict : str
        The conclusion, with what differs first.
    """

    first: Any
    second: Any
    level: float
    density: Any
    table: pd.DataFrame
    differs: bool
    label: str
    verdict: str

    @property
    def moments(self) -> pd.DataFrame:
        """The prior's rows of the table, as mean, sd, skewness and kurtosis."""
        rows = self.table.filter(regex="^prior_", axis=0).drop(columns="differs")
        return rows.rename(lambda name: name.removeprefix("prior_")).rename_axis("moment")

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.table.to_string(float_format='{:.3g}'.format)}"


def contrast(
    fit: Result, first: Any = None, second: Any = None, level: float = LEVEL, **where: Any
) -> Contrast:
    ends = None if first is None and second is None else (first, second)
    return _measure(fit, [Step.between(_main_factor(fit, CONDITION), ends)], where, level)


def change(fit: Result, level: float = LEVEL, **where: Any) -> Contrast:
    return _measure(fit, [Step.between(_main_factor(fit, TIME), None)], where, level)


def effect(fit: Result, term: str, level: float = LEVEL, where: Where | None = None) -> Contrast:
    """In `where`, each of the term's factors may have its two ends."""
    is_column = term in [each.column for each in fit.design.factors]
    factors = [factor_named(fit, each) for each in ([term] if is_column else term.split(":"))]
    if SUBJECT in (dims := [each.dim for each in factors]) or len(set(dims)) < len(dims):
        raise InputError(f"{term!r} is no effect. Name a covariate, or several joined by colons.")
    held = dict(where or {})
    return _measure(
        fit, [Step.between(each, held.pop(each.dim, None)) for each in factors], held, level
    )


def every_effect(fit: Result) -> dict[str, list[Contrast]]:
    """Of the conditions, of each term of a formula and of time, by the columns' names."""
    if "effects" not in fit.cache:
        terms: list[tuple[Factor, ...]] = [(each,) for each in fit.design.varying((CONDITION,))]
        terms += [term for name in fit.posterior for term in fit.design.terms(str(name))]
        found = {
            ":".join(each.column for each in term): [
                _measure(fit, list(steps), {}, LEVEL)
                for steps in islice(product(*map(_steps, term)), MOST_EFFECTS)
            ]
            for term in dict.fromkeys(terms)
        }
        if fit.design.factor(TIME) and "prior" in fit.posterior:
            found[fit.design.column(TIME)] = [change(fit)]
        fit.cache["effects"] = found
    return fit.cache["effects"]


def _steps(factor: Factor) -> list[Step]:
    """All pairs of levels if they are few, else each against the first."""
    pairs = [(later, earlier) for earlier, later in combinations(factor.levels, 2)]
    pairs = pairs if len(pairs) <= MOST_PAIRS else pairs[: len(factor.levels) - 1]
    return [Step(factor, *each) for each in pairs] or [Step.between(factor, None)]


def along(fit: Result, dim: str, where: Where) -> xr.DataArray:
    """The prior along `dim`, averaged over the other factors."""
    prior = select(fit, where)
    return prior.mean([each for each in prior.dims[2:-1] if each != _main_factor(fit, dim).dim])


def _main_factor(fit: Result, dim: str) -> Factor:
    if (factor := fit.design.factor(dim)) is None:
        setting = "drift" if dim == TIME else dim
        raise InputError(
            f"This fit has no {setting}. Name a column with Model(..., {setting}=)."
            + " For a covariate, use effect." * bool(fit.design.formulas)
        )
    return factor


def _measure(fit: Result, steps: list[Step], where: Where, level: float) -> Contrast:
    for dim in where.keys() - {each.dim for each in fit.design.factors}:
        raise InputError(f"This fit's prior does not vary by {dim!r}.")
    names, size = _having(fit, steps), np.prod([each.size for each in steps])
    found = {name: _difference(fit, name, steps, where) / size for name in names}
    density, tables, differs = None, [], False
    if (prior := found.pop("prior", None)) is not None:
        shifts = prior.drop_vars(["density", "theta"]).to_dataarray("quantity")
        tested = shifts.sel(quantity=["prior_mean", "prior_sd"])
        bands, joint = _jointly(level, prior["density"], tested)
        density, differs = (
            bands.drop_vars("differs"),
            bool(bands["differs"].any() | joint["differs"].any()),
        )
        tables.append(_table(shifts, joint, level))
    if found:
        others = xr.merge(found.values()).to_dataarray("quantity")
        tables.append(_table(others, _jointly(level, others)[0], level))
    table = pd.concat(tables).rename_axis(None)
    first, second = steps[0].names if len(steps) == 1 and steps[0].factor.levels else (None, None)
    said = verdict(fit, steps, table, list(found), differs, level)
    return Contrast(first, second, level, density, table, differs, label_of(steps), said)


def _having(fit: Result, steps: list[Step]) -> list[str]:
    """The parameters for which the model has this effect. Of curves, only the prior."""
    dims, names = {each.factor.dim for each in steps}, []
    for key, draws in fit.posterior.items():
        name, terms = str(key), fit.design.terms(str(key))
        natural = set(draws.dims) - (set(fit.design.covariates(name)) - {CONDITION})
        has_it = dims in [{f.dim for f in t} for t in terms] or (len(dims) < 3 and dims <= natural)
        is_shown = "theta" not in draws.dims or name == "prior"
        names += [name] * (has_it and is_shown and not name.startswith(POPULATION))
    if not names:
        term = ":".join(each.factor.column for each in steps)
        raise InputError(f"No parameter of this fit has the effect {term}. Add it to covariates.")
    return sorted(names, key=lambda name: "sigma" not in name)


def _difference(fit: Result, name: str, steps: list[Step], where: Where) -> xr.Dataset:
    """Averaged over the factors that are neither in the effect nor held."""
    if steps:
        step, *rest = steps
        one, other = (
            _difference(fit, name, rest, {**where, step.factor.dim: end})
            for end in (step.first, step.second)
        )
        found = one - other
        if name == "prior":  # which may be the mean of angles
            turned = fit.axis.gathered(found["prior_mean"].to_numpy().ravel())
            turned = turned - turned.mean() + fit.axis.wrap(turned.mean())
            found["prior_mean"].values = turned.reshape(found["prior_mean"].shape)
        return found
    draws = draws_at(fit, name, where)
    if name != "prior":
        return xr.Dataset({name: average(draws)})
    draws = draws.mean([dim for dim in (SUBJECT, CONDITION, TIME) if dim in draws.dims])
    shape = {
        f"prior_{key}": average(each, fit.axis if key == "mean" else None)
        for key, each in moments(draws, fit.axis).items()
    }
    return xr.Dataset({"density": draws.mean(draws.dims[2:-1]), **shape})


def _jointly(level: float, *quantities: xr.DataArray) -> list[xr.Dataset]:
    """Each one's intervals, with a band that holds for all their values at once."""
    means, sds = ([getattr(x, how)(SAMPLE_DIMS) for x in quantities] for how in ("mean", "std"))
    scores = [
        (abs(each - mean) / sd.clip(1e-300)).max(mean.dims)
        for each, mean, sd in zip(quantities, means, sds, strict=True)
    ]
    critical = float(np.quantile(np.max(scores, axis=0), np.diff(tails(level))[0]))
    return [
        interval(each, level).assign(
            joint_lower=mean - critical * sd,
            joint_upper=mean + critical * sd,
            differs=abs(mean) > critical * sd,
        )
        for each, mean, sd in zip(quantities, means, sds, strict=True)
    ]


def _table(draws: xr.DataArray, joint: xr.Dataset, level: float) -> pd.DataFrame:
    table = interval(draws, level).assign(p_positive=(draws > 0).mean(SAMPLE_DIMS)).to_dataframe()
    table = table.join(joint[["joint_lower", "joint_upper", "differs"]].to_dataframe())
    return table.assign(differs=table["differs"].eq(True))
