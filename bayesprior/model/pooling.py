"""How any unknown varies over subjects, conditions and time.

Its coefficients are the population's plus one normal effect for each factor, and for each pair of
factors that the design crosses. The spread of every effect is inferred.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import helmert

from bayesprior.core.design import CONDITION, SUBJECT, TIME, Design, Factor, Pooling
from bayesprior.core.parameters import Unknown
from bayesprior.graphs import Array, Tensor, data
from bayesprior.model.latents import PyMCLatents

# Hyperpriors of an effect's spread, as (median, SD of the log).
SPREAD = (0.4, 0.9)
INTERACTION_SPREAD = (0.2, 0.9)
TIME_FUNCTIONS = 3  # they hold over four fifths of a random walk's variance


def describe_pooling(
    subject: str | None, condition: str | None, drift: str | None, pooling: Pooling
) -> str:
    subjects = {
        "partial": f"each {subject!r} varies around a population",
        "none": f"each {subject!r} is fitted on its own",
        "complete": f"every {subject!r} has the same parameters",
    }
    clauses = [
        subject and subjects[pooling],
        condition and f"each level of {condition!r} varies around their average",
        drift and f"the prior follows a smoothed random walk over {drift!r}",
    ]
    if condition or drift or (subject and pooling == "partial"):
        clauses.append(
            f"each effect has a spread ~ LogNormal(log {SPREAD[0]}, {SPREAD[1]}), and each "
            f"interaction one ~ LogNormal(log {INTERACTION_SPREAD[0]}, {INTERACTION_SPREAD[1]})"
        )
    return "; ".join(filter(None, clauses))


def _coding(factor: Factor) -> Array:
    """Levels × contrasts. Standard normal contrasts give centred effects of about unit size."""
    if factor.dim != TIME:
        return helmert(len(factor.levels)).T
    # The smoothest part of a centred random walk that moves by an SD of 2 from start to end.
    times = np.array(factor.levels, dtype=float)
    frequency = np.pi * np.arange(1, min(TIME_FUNCTIONS, len(times) - 1) + 1)
    progress = ((times - times[0]) / np.ptp(times) * (len(times) - 1) + 0.5) / len(times)
    return 2 * np.sqrt(2) * np.cos(np.outer(progress, frequency)) / frequency


def _steps(ranks: tuple[int, ...]) -> Array:
    """Levels × the steps from each rank to the next, centred. Together they rise by 1."""
    has_passed = np.array(ranks)[:, None] > np.arange(len(ranks) - 1)
    return (has_passed - has_passed.mean(axis=0)) / (len(ranks) - 1)


@dataclass(frozen=True)
class _Term:
    """Weights of shape [subjects] × [contrasts] × coefficients."""

    weights: Tensor
    per_subject: bool
    codings: dict[str, Array]

    def at(self, levels: dict[str, Array]) -> Tensor:
        weights = self.weights[data(levels[SUBJECT])] if self.per_subject else self.weights
        if not self.codings:
            return weights
        rows = np.ones((len(next(iter(levels.values()))), 1))
        for dim, coding in self.codings.items():
            rows = (rows[:, :, None] * coding[levels[dim]][:, None, :]).reshape(len(rows), -1)
        return (data(rows)[:, :, None] * weights).sum(axis=1)


class Pooled:
    """One unknown's random variables, made in the current `pm.Model`."""

    def __init__(
        self, unknown: Unknown, factors: tuple[Factor, ...], design: Design, latents: PyMCLatents
    ) -> None:
        self.unknown, self.factors = unknown, factors
        is_known = unknown.size == 0
        separate = design.pooling == "none" and design.factor(SUBJECT) in factors and not is_known
        latents = latents.over(SUBJECT) if separate else latents
        self.terms = [_Term(unknown.population(latents.making(unknown)), separate, {})]

        pooled = [] if is_known else [f for f in factors if not (separate and f.dim == SUBJECT)]
        pooled = [factor for factor in pooled if len(factor.levels) > 1]
        effects = [group for size in (1, 2) for group in combinations(pooled, size)]
        if not design.crossed:
            # With one condition a subject, this would only repeat the subject's own effect.
            effects = [g for g in effects if [f.dim for f in g] != [SUBJECT, CONDITION]]
        if effects:
            log_scale = unknown.effect_log_scale()
            self.terms += [self._effect(group, log_scale, latents) for group in effects]

    def at(self, levels: dict[str, Array]) -> Tensor:
        """The value in each combination of levels. Without subjects, it is the population's."""
        terms = [term for term in self.terms if SUBJECT in levels or not term.per_subject]
        coefficients: Tensor = sum(term.at(levels) for term in terms)
        if levels and coefficients.ndim == 1:
            coefficients = coefficients + data(np.zeros(len(next(iter(levels.values())))))[:, None]
        return self.unknown.value(coefficients)

    def _effect(self, group: tuple[Factor, ...], log_scale: Tensor, latents: PyMCLatents) -> _Term:
        name = "_".join([self.unknown.name, *(factor.dim for factor in group)])
        median, log_sd = SPREAD if len(group) == 1 else INTERACTION_SPREAD
        log_sd = self.unknown.spread_log_sd or log_sd
        latents = latents.making(self.unknown, *(factor.dim for factor in group))
        log_scale += latents.log_scale(f"{name}_spread", median, log_sd, is_amplitude=True)
        codings = {factor.dim: _coding(factor) for factor in group if factor.dim != SUBJECT}
        whole, subject_size, skipped = (
            self.unknown.size,
            self.unknown.subject_size,
            self.unknown.unpooled,
        )
        size = whole and whole - skipped
        if group[0].dim == SUBJECT:
            latents = latents.over(SUBJECT)
            if subject_size:
                size, log_scale = subject_size, log_scale[..., : data(subject_size)]
            if TIME in codings:  # subjects differ in how far they drift, not in its finer course
                codings[TIME] = codings[TIME][:, :1]
        if codings:
            contrasts = int(np.prod([coding.shape[1] for coding in codings.values()]))
            pm.modelcontext(None).add_coord(f"{name}_contrast", range(contrasts))
            latents, log_scale = latents.over(f"{name}_contrast"), log_scale[..., None, :]
        weights = latents.normal(name, log_scale, size)
        if size and (skipped or (subject_size and group[0].dim == SUBJECT)):
            weights = weights @ data(np.eye(size, whole, skipped))
        if self.unknown.ranks and [factor.column for factor in group] == [self.unknown.by]:
            weights = pt.softplus(4 * weights + 1) / 2  # upward, and typically to a doubling
            codings = {group[0].dim: _steps(self.unknown.ranks)}
        return _Term(weights, SUBJECT in latents.dims, codings)
