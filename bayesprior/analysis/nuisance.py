"""What a fit found of its nuisance terms, and what its design could not tell from the prior."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import xarray as xr

from bayesprior.analysis.describing import describe_prior
from bayesprior.analysis.levels import cells
from bayesprior.analysis.shape import as_curves
from bayesprior.analysis.summary import (
    average,
    figure,
    interval,
    listed,
    main_prior,
    moments,
    typical,
)
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.losses.lopsided import OVERSHOOT_COST
from bayesprior.model.spec import terms_of
from bayesprior.nuisance import FrequentLapses, Heaping, Term
from bayesprior.nuisance.heaping import PREFIX
from bayesprior.tasks import Discrimination
from bayesprior.tasks.recorded import LIKELIHOOD_POWER

# Draws this near to none stand for a subject who has none. A bias is in windows.
NEGLIGIBLE = {"bias": 0.01, "gain": 0.015, LIKELIHOOD_POWER: 0.1, OVERSHOOT_COST: 0.15}
TRADED, UNSETTLED_COST = 0.4, 0.2  # a correlation between draws, and an SD of the cost's log
LEAST_DRAWS = 40
NARROWER = 0.6  # an interval that an assumption cuts to this share was resting on the term


def used_terms(fit: Result) -> list[Term]:
    """The model's terms, less those to which its observer or its trials gave no meaning."""
    steps = fit.design.steps

    def is_used(term: Term) -> bool:
        if isinstance(term, Heaping):
            return bool(steps and (steps.heaps or steps.is_coarse))
        return isinstance(term, FrequentLapses) or bool(_found(fit, term))

    return list(filter(is_used, terms_of(fit.model)))


def in_words(fit: Result) -> Iterator[str]:
    """A sentence for each term that is clearly there, and one for all the rest."""
    unclear, steps = [], fit.design.steps
    for term in used_terms(fit):
        for name, neutral in _found(fit, term).items():
            draws = typical(fit.posterior, name)
            bands = interval(average(draws))
            if neutral is not None and bands["lower"] <= neutral <= bands["upper"]:
                unclear.append(term.title)
            else:
                whose = "For the typical subject, " * fit.design.has_population
                text = term.finding.format(figure(draws), step=name.removeprefix(PREFIX))
                yield whose + (text[0].lower() if whose else text[0]) + text[1:]
    if steps and steps.is_coarse:
        yield f"Every response is a multiple of {steps.unit:.4g}, and is taken as rounded to one."
    if unclear:
        whose = " in the typical subject" * fit.design.has_population
        yield f"The responses do not establish {listed(unclear, 'or')}{whose}."


def confounds(fit: Result) -> Iterator[str]:
    """Where the prior's bands are wide because a term could stand in for it."""
    prior = fit.posterior.get("prior")
    if prior is None or not np.ptp(prior.to_numpy()[0], axis=0).any():
        return
    task, had = fit.model.task, {name for term in used_terms(fit) for name in _found(fit, term)}
    if distortions := [name for name in ("bias", "gain") if name in had]:
        answer, is_narrower = _assuming_none(fit, distortions)
        # No prior on a circle can mimic a rotation, and in a pair the bias is one of order.
        is_exempt = not fit.axis.has_ends or isinstance(task, Discrimination)
        is_exempt |= bool(task.blank or fit.design.asks)  # which can part them too
        one_level = not is_exempt and task.noise_levels(fit.trials) < 2
        if one_level or is_narrower:
            cause = "With one level of noise in the evidence, a" if one_level else "Here a"
            column = ", and name their column in noise_by" * ("sensory_sigma" in fit.posterior)
            yield (
                f"{cause} shift or gain of the responses cannot be told from the prior's place and "
                f"width, and the intervals allow for that. If responses are unbiased, {answer}. "
                f"To settle it, mix trials at two or more well-separated levels of noise{column}."
            )
    if OVERSHOOT_COST in fit.posterior:
        yield from _lopsidedness(fit)
    if LIKELIHOOD_POWER in had:
        answer, is_narrower = _assuming_none(fit, [LIKELIHOOD_POWER])
        if is_narrower:
            yield (
                "Less weight on the evidence would look much like a narrower prior, and the "
                f"intervals allow for that. If it has its due weight, {answer}. No number of point "
                "estimates can part the two for a prior of the task's usual family."
            )


def _lopsidedness(fit: Result) -> Iterator[str]:
    cost = xr.ufuncs.log(average(typical(fit.posterior, OVERSHOOT_COST)))
    rivals = {"a prior that lies lower": moments(main_prior(fit.posterior), fit.axis)["mean"]}
    if "bias" in fit.posterior:
        rivals["a shift of the responses"] = typical(fit.posterior, "bias")
    draws = [each.to_numpy().ravel() for each in (cost, *map(average, rivals.values()))]
    tied = list(compress(rivals, trades_off(*draws)))
    if tied and cost.std() > UNSETTLED_COST:
        answer = _assuming_none(fit, [OVERSHOOT_COST], "an even loss")[0]
        yield (
            f"Here a higher cost of overshooting looks much like {listed(tied, 'or')}, and the "
            f"intervals allow for that. If the costs are equal, {answer}. To settle it, ask for "
            "quantiles too, or use several well-separated levels of noise."
        )


def trades_off(first: Array, *others: Array) -> Array:
    """Whether these draws go with each of those others, outright or with the rest held still.

    Where three trade places, no two need be correlated outright.
    """
    with np.errstate(invalid="ignore"):  # a fixed prior goes with nothing
        plain = np.nan_to_num(np.corrcoef([first, *others]))
    precision = np.linalg.inv(plain + 1e-9 * np.eye(len(plain)))
    partial = precision[0] / np.sqrt(precision[0, 0] * np.diag(precision))
    return np.maximum(abs(plain[0]), abs(partial))[1:] > TRADED


def _found(fit: Result, term: Term) -> dict[str, float | None]:
    """The neutral value of each of a term's parameters that the fit has."""
    parameters = term.parameters(fit.model.task, fit.design)
    return {each.name: each.neutral for each in parameters if each.name in fit.posterior}


def _assuming_none(
    fit: Result, names: Sequence[str], without: str = 'nuisance="none"'
) -> tuple[str, bool]:
    """The prior among the draws in which these are negligible, and whether it is much surer."""

    def is_negligible(name: str) -> xr.DataArray:
        draws = average(typical(fit.posterior, name))
        return abs(draws / fit.axis.span if name == "bias" else draws - 1) < NEGLIGIBLE[name]

    chosen = np.all(list(map(is_negligible, names)), axis=0)
    if chosen.sum() < LEAST_DRAWS:
        return f"a fit with {without} gives the narrower answer", False
    shape = moments(main_prior(fit.posterior), fit.axis)
    narrow = xr.Dataset({name: (x.dims, x.to_numpy()[chosen][None]) for name, x in shape.items()})
    is_narrower = any(
        average(narrow[name]).std() < NARROWER * average(shape[name]).std()
        for name in ("mean", "sd")
    )
    prior = main_prior(fit.posterior)
    clauses = (
        f"the prior{f' in {label}' * bool(cell)} "
        + describe_prior(as_curves(prior.sel(cell))[chosen.ravel()], fit.axis)
        for label, cell in cells(prior)
    )
    return "; ".join(clauses), is_narrower
