"""A fit's findings, as sentences."""

from collections.abc import Iterator
from itertools import combinations, islice, product
from typing import Any

from bayesprior.analysis import contrasts, nuisance
from bayesprior.analysis.describing import describe_prior, why_no_moments
from bayesprior.analysis.levels import cells
from bayesprior.analysis.outliers import outliers
from bayesprior.analysis.shape import as_curves
from bayesprior.analysis.summary import LEVEL, MEANINGS, figure, main_prior, typical
from bayesprior.analysis.unusual import unusual_subjects
from bayesprior.core.design import CONDITION, SUBJECT, TIME, Factor
from bayesprior.fit.result import Result
from bayesprior.model.reported import POPULATION

MOST_PAIRS, MOST_EFFECTS = 6, 40  # of one factor's levels, and for one term
INTERVALS = f"Figures are posterior means, with {LEVEL:.0%} intervals."


def effects(fit: Result) -> list[tuple[str, contrasts.Contrast]]:
    """Those of the conditions, of each term of a formula and of time, with their titles."""
    if "effects" not in fit.cache:
        terms: list[tuple[Factor, ...]] = [(each,) for each in fit.design.varying((CONDITION,))]
        terms += [term for name in fit.posterior for term in fit.design.terms(str(name))]
        found = []
        for term in dict.fromkeys(terms):
            name = ":".join(each.column for each in term)
            for ends in islice(product(*map(_pairs, term)), MOST_EFFECTS):
                where = {each.dim: pair for each, pair in zip(term, ends, strict=True)}
                effect = contrasts.effect_of(fit, list(term), where=where)
                is_pair = effect.first is not None
                found.append(
                    (f"{effect.first} against {effect.second}" if is_pair else name, effect)
                )
        if fit.design.factor(TIME) and "prior" in fit.posterior:
            found.append(("From first to last", contrasts.change(fit)))
        fit.cache["effects"] = found
    return fit.cache["effects"]


def _pairs(factor: Factor) -> list[Any]:
    """All pairs of levels if they are few, else each against the first."""
    pairs = [(later, earlier) for earlier, later in combinations(factor.levels, 2)]
    return (pairs if len(pairs) <= MOST_PAIRS else pairs[: len(factor.levels) - 1]) or [None]


def findings(fit: Result) -> Iterator[str]:
    """What differs comes first."""
    found = [(x.differs or x.table["differs"].any(), x.verdict) for _, x in effects(fit)]
    yield from (verdict for differs, verdict in found if differs)
    if "prior" in fit.posterior:
        yield from _priors(fit)
    yield from (verdict for differs, verdict in found if not differs)
    if fit.design.has_population and "prior" in fit.posterior and fit.sampling.convergence.ok:
        names = ", ".join(map(str, unusual_subjects(fit).query("flagged").index)) or "none"
        yield f"Subjects whose prior is unusually far from the population's: {names}."
    for name, meaning in MEANINGS.items():
        if name in fit.posterior:
            group = POPULATION + name in fit.posterior
            draws = typical(fit.posterior, name)
            over = " on average" * (draws.ndim > 2)
            yield f"The {'typical ' * group}{meaning} is {figure(draws)}{over}."
    yield from nuisance.in_words(fit)
    flagged = int(outliers(fit)["flagged"].sum())
    yield f"Responses flagged as outliers: {flagged:,} of {len(fit.answered):,}."


def _priors(fit: Result) -> Iterator[str]:
    prior = main_prior(fit.posterior)
    whose = "The population's" if fit.design.has_population else "The"
    whose = "The average subject's" if SUBJECT in prior.dims else whose
    for label, cell in cells(prior):
        curves, where = as_curves(prior.sel(cell)), f" in {label}" * bool(cell)
        shape = describe_prior(curves, fit.axis)
        yield f"{whose} prior{where} {shape}.{why_no_moments(curves, fit.axis)}"
    yield from nuisance.confounds(fit)
