"""Ranking fits, and saying what the ranking shows."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import arviz as az
import numpy as np
import pandas as pd

from bayesprior.analysis.comparison.frequencies import frequencies
from bayesprior.analysis.comparison.held_out import Unit, held_out, units_of
from bayesprior.analysis.loo import as_elpd
from bayesprior.analysis.nuisance import used_terms
from bayesprior.analysis.residuals import unexplained
from bayesprior.analysis.summary import listed
from bayesprior.batch.executor import Executor
from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.fit.result import Result

# A lead counts if it is this many standard errors, and this many nats.
LEAD_IN_SES, LEAST_LEAD = 2.0, 4.0
LEAST_SEQUENCES = 5  # for a standard error


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """`table` has a row for each fit, best first. `failures` says why any other has none."""

    table: pd.DataFrame
    pointwise: pd.DataFrame  # the elpd of each unit, by fit
    owners: pd.Series | None  # the subject of each unit
    by: Unit
    fits: Mapping[str, Result]
    failures: Mapping[str, str]

    @property
    def best(self) -> str:
        return self.table.index[0]

    @property
    def tied(self) -> list[str]:
        """The best, and all that cannot be told apart from it."""
        return list(self.table.index[self.table["tied"]])

    def clearly_ahead_of(self, name: str) -> pd.Series:
        """For each other fit, whether the named one predicts better beyond doubt."""
        return _clear_leads(self.pointwise, name).drop(name)

    @cached_property
    def misfit(self) -> list[str]:
        """What even the best leaves unexplained."""
        return list(unexplained(self.fits[self.best]))

    @cached_property
    def subjects(self) -> pd.DataFrame:
        """Each subject's elpd under each fit, their `best`, and its `lead` over their next."""
        elpd = self._by_subject
        ordered = np.sort(elpd.to_numpy(), axis=1)
        return elpd.assign(best=elpd.idxmax(axis=1), lead=ordered[:, -1] - ordered[:, -2])

    @cached_property
    def frequencies(self) -> pd.DataFrame:
        """Each strategy's share of the population, and the chance that it is the most common."""
        return frequencies(self._by_subject, self.fits[self.best].sampling.options.seed)

    @cached_property
    def nuisance(self) -> pd.DataFrame:
        """Whether each fit had each nuisance term that any of them had."""
        had = {name: [x.title for x in used_terms(self.fits[name])] for name in self.table.index}
        terms = dict.fromkeys(chain(*had.values()))
        rows = [[term in each for term in terms] for each in had.values()]
        return pd.DataFrame(rows, self.table.index, list(terms))

    @property
    def verdict(self) -> str:
        rows, tied = self.table, self.tied
        if len(tied) > 1:
            rest = "; they predict better than the rest" * (len(tied) < len(rows))
            text = f"These responses cannot tell apart {', '.join(tied[:-1])} and {tied[-1]}{rest}"
        else:
            lead = f"{abs(rows['elpd_diff'].iloc[1]):.1f} ± {rows['dse'].iloc[1]:.1f} nats"
            text = (
                f"The responses are best predicted by {self.best}, {lead} ahead of {rows.index[1]}"
            )
        text += f" (leaving out one {self.by} at a time)."
        if self.misfit:
            text += (
                f" But {self.best} is the best of these and still wrong: {'; '.join(self.misfit)}."
            )
        allowances = [
            term if had.all() else f"{term} ({', '.join(had.index[had])} only)"
            for term, had in self.nuisance.items()
        ]
        text += f" The fits allow for {listed(allowances)}." * bool(allowances)
        doubts = {
            "Not converged": rows.index[~rows["converged"]],
            "Less sure, as some predictions rest on few draws": rows.index[rows["unreliable"] > 0],
            "Failed to fit": list(self.failures),
        }
        return text + "".join(
            f" {why}: {', '.join(names)}." for why, names in doubts.items() if len(names)
        )

    @property
    def _by_subject(self) -> pd.DataFrame:
        if self.owners is None:
            raise InputError(
                "These fits have no subjects. Name a column with Model(..., subject=)."
            )
        return self.pointwise.groupby(self.owners).sum()

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.table.round(2).to_string()}"


def compare(
    fits: Mapping[str, Result],
    by: Unit | None = None,
    executor: Any = None,
    failures: Mapping[str, str] | None = None,
) -> Comparison:
    failed = "".join(f" {name} failed: {why}" for name, why in (failures or {}).items())
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise InputError(f"Give a dict of two or more fits, by name.{failed}")
    fits = {str(name): fit for name, fit in fits.items()}
    first = next(iter(fits.values()))
    for name, fit in fits.items():
        _check_comparable(name, fit, next(iter(fits)), first)
    # Units come from whichever fit names the most columns, and hold for all.
    fullest = max(
        fits.values(), key=lambda fit: (bool(fit.model.sequence), bool(fit.model.subject))
    )
    if by is None:
        sequences = units_of(fullest, "sequence").max() + 1 if fullest.model.sequence else 0
        by = "sequence" if sequences >= LEAST_SEQUENCES else "trial"
    units = units_of(fullest, by)
    if units.max() < 1:
        raise InputError(f"There is only one {by}, so none can be left out.")
    scores = held_out(fits, units, by, Executor.parse(executor))
    pointwise = pd.DataFrame({name: each["elpd"] for name, each in scores.items()})
    ranked = _rank(scores, pointwise).assign(
        converged=pd.Series({n: f.sampling.convergence.ok for n, f in fits.items()})
    )
    subject = fullest.model.subject
    labels = table.labels(fullest.trials.iloc[fullest.answered], subject) if subject else None
    owners = None if labels is None else labels.groupby(units).first().rename("subject")
    return Comparison(ranked, pointwise[ranked.index], owners, by, fits, dict(failures or {}))


def _check_comparable(name: str, fit: Result, first_name: str, first: Result) -> None:
    if not isinstance(fit, Result):
        raise InputError(f"{name!r} is not a fit. To fit and compare, use Model.compare(trials).")
    pair = f"{first_name!r} and {name!r}"
    if not (
        np.array_equal(fit.answered, first.answered)
        and np.array_equal(fit.responses, first.responses)
    ):
        raise InputError(f"{pair} are fits of different trials. Compare fits of one table.")
    if _recording(fit) != _recording(first):
        raise InputError(
            f"{pair} differ in the response's bounds or resolution, so one gives a probability "
            "where the other gives a density. Fit both with the same."
        )


def _recording(fit: Result) -> tuple[object, ...]:
    scale = fit.model.noise.scale(fit.model.task, fit.design.axis)
    return type(scale), scale.low, scale.high, scale.columns, scale.resolution


def _rank(scores: Mapping[str, pd.DataFrame], pointwise: pd.DataFrame) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        ranked = az.compare(
            {name: as_elpd(each.to_numpy()) for name, each in pointwise.items()},
            round_to="none",
        )
    ranked = ranked[["elpd", "se", "elpd_diff", "dse", "weight"]].astype(float)
    counts = {
        name: {
            "pareto_k": each["pareto_k"].max(),
            "refitted": each["refitted"].sum(),
            "unreliable": each["unreliable"].sum(),
        }
        for name, each in scores.items()
    }
    tied = ~_clear_leads(pointwise, ranked.index[0])
    return ranked.assign(tied=tied).join(pd.DataFrame.from_dict(counts, orient="index"))


def _clear_leads(pointwise: pd.DataFrame, name: str) -> pd.Series:
    lead = pointwise.rsub(pointwise[name], axis=0)
    se = np.sqrt(len(lead) * lead.var(ddof=0))
    return lead.sum() > np.maximum(LEAD_IN_SES * se, LEAST_LEAD)
