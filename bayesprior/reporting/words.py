"""A fit's findings, as sentences."""

from collections.abc import Iterator

from bayesprior.analysis import contrasts, nuisance
from bayesprior.analysis.describing import describe_prior, why_no_moments
from bayesprior.analysis.levels import cells
from bayesprior.analysis.outliers import outliers
from bayesprior.analysis.shape import as_curves
from bayesprior.analysis.summary import LEVEL, MEANINGS, figure, main_prior, typical
from bayesprior.analysis.unusual import unusual_subjects
from bayesprior.core.design import SUBJECT
from bayesprior.fit.result import Result
from bayesprior.model.reported import POPULATION

INTERVALS = f"Figures are posterior means, with {LEVEL:.0%} intervals."
MOST_NULL_VERDICTS = 3


def effects(fit: Result) -> Iterator[tuple[str, contrasts.Contrast]]:
    """Every one, with its title."""
    for term, found in contrasts.every_effect(fit).items():
        for each in found:
            yield term if each.first is None else f"{each.first} against {each.second}", each


def findings(fit: Result) -> Iterator[str]:
    """What differs comes first."""
    found = [each for _, each in effects(fit)]
    yield from (each.verdict for each in found if _shows_a_change(each))
    if "prior" in fit.posterior:
        yield from _priors(fit)
    yield from _unchanged([each for each in found if not _shows_a_change(each)])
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


def _shows_a_change(found: contrasts.Contrast) -> bool:
    """In the prior, or in any other parameter."""
    return found.differs or bool(found.table["differs"].any())


def _unchanged(found: list[contrasts.Contrast]) -> list[str]:
    """Many would bury the other findings, so they share a sentence."""
    if len(found) <= MOST_NULL_VERDICTS:
        return [each.verdict for each in found]
    labels = "; ".join(each.label for each in found)
    return [f"These show no clear change in any parameter, at the {LEVEL:.0%} level: {labels}."]


def _priors(fit: Result) -> Iterator[str]:
    prior = main_prior(fit.posterior)
    whose = "The population's" if fit.design.has_population else "The"
    whose = "The average subject's" if SUBJECT in prior.dims else whose
    for label, cell in cells(prior):
        curves, where = as_curves(prior.sel(cell)), f" in {label}" * bool(cell)
        shape = describe_prior(curves, fit.axis)
        yield f"{whose} prior{where} {shape}.{why_no_moments(curves, fit.axis)}"
    yield from nuisance.confounds(fit)
