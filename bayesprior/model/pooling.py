"""How any unknown varies over subjects, conditions, time and covariates.

Its coefficients are the population's plus one normal effect for each factor, for each pair of
factors that the design crosses, and for each term of its formula. Subjects differ in any effect
that they each met. The spread of every effect is inferred.
"""

from collections.abc import Mapping, Sequence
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
    subject: str | None, condition: str | None, drift: str | None, pooling: Pooling, formulas: str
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
        formulas,
    ]
    if condition or drift or formulas or (subject and pooling == "partial"):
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


def crossed(factors: Sequence[Factor], levels: Mapping[str, Array]) -> Array:
    """Combinations of levels × the contrasts of these factors' interaction."""
    rows = np.ones((len(levels[factors[0].dim]), 1))
    for factor in factors:
        codes, (mean, sd) = levels[factor.dim], factor.standard or (0, 1)
        own = (codes[:, None] - mean) / sd if factor.standard else _coding(factor)[codes]
        rows = (rows[:, :, None] * own[:, None, :]).reshape(len(rows), -1)
    return rows


@dataclass(frozen=True)
class Effect:
    """Of some factors, or of none for the population's own coefficients.

    Its weights have the shape [subjects] × [contrasts] × coefficients.
    """

    name: str
    factors: tuple[Factor, ...]
    per_subject: bool
    ranks: tuple[int, ...] | None = None  # of the levels of its one factor, if their order is known

    @property
    def contrasted(self) -> list[Factor]:
        return [each for each in self.factors if each.dim != SUBJECT]

    @property
    def contrasts(self) -> int:
        return self._rows({each.dim: np.zeros(1, dtype=int) for each in self.factors}).shape[1]

    def dims(self, unknown: Unknown) -> tuple[str, ...]:
        contrast = (f"{self.name}_contrast",) * bool(self.contrasted)
        return *(SUBJECT,) * self.per_subject, *contrast, f"{unknown.name}_coefficient"

    def at(self, weights: Tensor, levels: Mapping[str, Array]) -> Tensor:
        weights = weights[data(levels[SUBJECT])] if self.per_subject else weights
        if not self.contrasted:
            return weights
        return (data(self._rows(levels))[:, :, None] * weights).sum(axis=1)

    def _rows(self, levels: Mapping[str, Array]) -> Array:
        if self.ranks:
            return _steps(self.ranks)[levels[self.factors[0].dim]]
        rows = crossed(self.contrasted, levels)
        # Subjects differ in how far they drift, not in its finer course.
        return rows[:, :1] if [each.dim for each in self.factors] == [SUBJECT, TIME] else rows


def effects_of(unknown: Unknown, design: Design) -> list[Effect]:
    """The population's own comes first."""
    factors = () if unknown.size == 0 else design.varying(unknown.varies_over, unknown.by)
    subject = tuple(each for each in factors if each.dim == SUBJECT)
    separate = design.pooling == "none" and bool(subject)
    pooled = [f for f in factors if len(f.levels) > 1 and not (separate and f.dim == SUBJECT)]
    groups = [group for size in (1, 2) for group in combinations(pooled, size)]
    if not design.crossed:
        # With one condition a subject, this would only repeat the subject's own effect.
        groups = [g for g in groups if [f.dim for f in g] != [SUBJECT, CONDITION]]
    for term in unknown.terms(design):
        # Without the second, a few subjects' own slopes would pass for the population's.
        within = tuple(filter(design.varies_within_subjects, term))
        groups += [term, *[subject + within] * bool(subject and within and not separate)]
    return [
        Effect(
            "_".join([unknown.name, *(factor.dim for factor in group)]),
            group,
            separate or any(factor.dim == SUBJECT for factor in group),
            unknown.ranks if [factor.column for factor in group] == [unknown.by] else None,
        )
        for group in [(), *dict.fromkeys(groups)]
    ]


@dataclass(frozen=True)
class Pooled:
    """An unknown, with the weights of each of its effects."""

    unknown: Unknown
    weights: dict[Effect, Tensor]

    @classmethod
    def random(cls, unknown: Unknown, design: Design, latents: PyMCLatents) -> "Pooled":
        """Its variables are made in the current `pm.Model`."""
        own, *effects = effects_of(unknown, design)
        latents = latents.over(SUBJECT) if own.per_subject else latents
        weights = {own: unknown.population(latents.making(unknown))}
        log_scale = unknown.effect_log_scale() if effects else None
        return cls(unknown, weights | {x: _random(x, unknown, log_scale, latents) for x in effects})

    @classmethod
    def symbolic(cls, unknown: Unknown, design: Design) -> "Pooled":
        """Its weights are inputs, for draws to be given to."""
        last = unknown.size or 1
        return cls(
            unknown,
            {
                each: pt.tensor(shape=(*(None,) * (len(each.dims(unknown)) - 1), last))
                for each in effects_of(unknown, design)
            },
        )

    def at(self, levels: Mapping[str, Array]) -> Tensor:
        """The value in each combination of levels. Without subjects, it is the population's."""
        coefficients: Tensor = sum(
            effect.at(weights, levels)
            for effect, weights in self.weights.items()
            if SUBJECT in levels or not effect.per_subject
        )
        if levels and coefficients.ndim == 1:
            coefficients = coefficients + data(np.zeros(len(next(iter(levels.values())))))[:, None]
        return self.unknown.value(coefficients)


def _random(effect: Effect, unknown: Unknown, log_scale: Tensor, latents: PyMCLatents) -> Tensor:
    name, dims = effect.name, [factor.dim for factor in effect.factors]
    median, log_sd = SPREAD if len(dims) == 1 else INTERACTION_SPREAD
    log_sd, latents = unknown.spread_log_sd or log_sd, latents.making(unknown, *dims)
    log_scale += latents.log_scale(f"{name}_spread", median, log_sd, is_amplitude=True)
    size = unknown.size and unknown.size - unknown.unpooled
    if unknown.subject_size and not {CONDITION, TIME}.issuperset(dims):
        size, log_scale = unknown.subject_size, log_scale[..., : data(unknown.subject_size)]
    latents = latents.over(SUBJECT) if SUBJECT in dims else latents
    if effect.contrasted:
        pm.modelcontext(None).add_coord(f"{name}_contrast", range(effect.contrasts))
        latents, log_scale = latents.over(f"{name}_contrast"), log_scale[..., None, :]
    weights = latents.normal(name, log_scale, size)
    if size != unknown.size:
        weights = weights @ data(np.eye(size or 1, unknown.size, unknown.unpooled))
    # Known ranks go upward, and typically to a doubling.
    return pt.softplus(4 * weights + 1) / 2 if effect.ranks else weights
