"""A fit's findings and methods, as sentences."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from bayesprior.analysis import contrasts, nuisance
from bayesprior.analysis.outliers import outliers
from bayesprior.analysis.summary import LEVEL, figure, main_prior, moments, typical
from bayesprior.analysis.unusual import unusual_subjects
from bayesprior.core.design import CONDITION, SUBJECT, TIME
from bayesprior.fit.result import Result
from bayesprior.model.build import POPULATION

MOST_PAIRS = 6
INTERVALS = f"Figures are posterior means, with {LEVEL:.0%} intervals."
MEANINGS = {
    "sensory_sigma": "sensory noise",
    "sigma": "response noise σ",
    "lapse_rate": "lapse rate",
    "exponent": "exponent of the loss",
}


def condition_pairs(fit: Result) -> list[tuple[Any, Any]]:
    """All pairs of conditions if they are few, else each against the first."""
    levels = fit.design.coords.get(CONDITION, [])
    pairs = [(later, earlier) for earlier, later in combinations(levels, 2)]
    return pairs if len(pairs) <= MOST_PAIRS else pairs[: len(levels) - 1]


def findings(fit: Result) -> Iterator[str]:
    if "prior" in fit.posterior:
        yield from _priors(fit)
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
    shape = moments(main_prior(fit.posterior), fit.design.axis)
    whose = "The population's" if fit.design.has_population else "The"
    whose = "The average subject's" if SUBJECT in shape.dims else whose
    for label in fit.design.coords.get(CONDITION, [None]):
        own, where = (shape, "") if label is None else (shape.sel(condition=label), f" in {label}")
        yield (
            f"{whose} prior{where} has a mean of "
            f"{figure(own['mean'], fit.design.axis)} and an SD of "
            f"{figure(own['sd'])}."
        )
    yield from nuisance.confounds(fit)
    for pair in condition_pairs(fit):
        yield contrasts.contrast(fit, *pair).verdict
    if fit.design.factor(TIME):
        yield contrasts.change(fit).verdict
    if fit.design.has_population:
        unusual = unusual_subjects(fit).query("flagged").index
        names = ", ".join(map(str, unusual)) or "none"
        yield f"Subjects whose prior is unusually far from the population's: {names}."


def methods(fit: Result) -> str:
    sampling, options, axis = fit.sampling, fit.sampling.options, fit.design.axis
    if options.method == "laplace":
        how = f"{options.chains * options.draws:,} draws from a Laplace approximation"
    else:
        thinned = f", thinned from {sampling.thinning} times as many" * (sampling.thinning > 1)
        how = (
            f"{options.chains} chains of {options.draws:,} NUTS draws{thinned} ({options.sampler}, "
            f"target acceptance {sampling.target_accept:.4g}, attempt {sampling.attempts})"
        )
    versions = ", ".join(f"{name} {number}" for name, number in fit.versions.items())
    return (
        f"The posterior given {len(fit.answered):,} responses is represented by {how}, with seed "
        f"{options.seed}. Priors are densities on {axis.size} cells, normalised and summarised "
        f"between {axis.low:.4g} and {axis.high:.4g}. Figures are posterior means with "
        f"equal-tailed {LEVEL:.0%} intervals. Software: {versions}."
    )
