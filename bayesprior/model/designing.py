"""From a model and its trials to a `Design`: the grid and the factors."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesprior.core.design import CONDITION, SUBJECT, TIME, Design, Factor
from bayesprior.core.history import RUNNING_SHARE
from bayesprior.data import trials as table
from bayesprior.errors import InputError, suggest
from bayesprior.graphs import in_double_precision
from bayesprior.model.asking import kinds_asked, previous_trials
from bayesprior.model.forward import answering_of, estimates_of, responses_of
from bayesprior.model.regressors import covariate, values_in_a_subject, with_formulas
from bayesprior.model.spec import ModelSpec

# Names that a user's column cannot lend to a dimension, as ArviZ or a result already uses them.
_TAKEN = {SUBJECT, CONDITION, TIME, "chain", "draw", "sample", "trial", "theta", "response"}
_TAKEN |= {"mean", "sd", "lower", "upper", "quantile", "ess_bulk", "r_hat"}
_TAKEN |= {"prior", "amplitude", "lengthscale", "exponent", "precision", "sensory_sigma"}
_TAKEN |= {"sigma", "lapse_rate", "bias", "gain", "anchor", "pull", "slope", "intercept"}
_TAKEN |= {"trend_scale", "distortion", "likelihood_power", "noise_growth"}
_TAKEN |= {"response_pull", "stimulus_pull", "error_carry", "repeat_rate"}
_TAKEN |= {"confidence", "chance_sigma", "overshoot_cost", "multiple", "amount", "guess"}
_TAKEN |= {"basis", "contrast", "coefficient", "spread", "weights", "padding", "z", "measure"}
LEAST_CELLS = 8


def design_of(spec: ModelSpec, trials: pd.DataFrame) -> Design:
    """Check the stimuli and labels, and fix the grid and the factors. Reads no response."""
    axis, factors = spec.task.axis(trials), _main_factors(spec, trials)
    sensory = spec.task.noise_columns()
    unless = None if spec.noise.by in sensory else spec.task.blank
    factors = _with_factor(factors, trials, sensory, _TAKEN, unless)
    factors = _with_factor(factors, trials, (spec.noise.by,) if spec.noise.by else (), _TAKEN)
    if axis.size < LEAST_CELLS:
        raise InputError(f"A fit needs a grid of {LEAST_CELLS} or more cells, not {axis.size}.")
    if spec.sequence:
        table.labels(trials, spec.sequence)
    codes = {f.dim: f.codes(trials) for f in factors if f.dim in (SUBJECT, CONDITION)}
    crossed = len(codes) == 2 and pd.DataFrame(codes).drop_duplicates()[SUBJECT].duplicated().any()
    asks, previous = kinds_asked(spec, trials, axis), previous_trials(spec, trials)
    accumulates = (
        spec.task.continues(trials, previous).sum() > RUNNING_SHARE * (previous >= 0).sum()
    )
    design = Design(axis, factors, spec.pooling, bool(crossed), bool(accumulates), asks=asks)
    design.check_size()
    design = _with_declared_factors(spec, design, trials)
    return _with_covariates(spec, design, trials) if spec.covariates else design


@in_double_precision
def _with_declared_factors(spec: ModelSpec, design: Design, trials: pd.DataFrame) -> Design:
    """Parts declare their parameters as they build the graph, so this builds that of one trial."""
    scope = answering_of(spec, replace(design, has_history=True), trials, np.arange(1), None)[1]
    factors, taken = design.factors, _TAKEN | scope.slots.keys()
    for column in (slot.unknown.by for slot in scope.slots.values()):
        factors = _with_factor(factors, trials, (column,) if column else (), taken)
    return replace(design, factors=factors)


@in_double_precision
def _with_covariates(spec: ModelSpec, design: Design, trials: pd.DataFrame) -> Design:
    probe = spec, replace(design, has_history=True), trials, np.arange(1), None
    early, every = estimates_of(*probe)[1].slots.keys(), responses_of(*probe)[1].slots
    for column in spec.covariates.columns:
        known = design.varying((), column)
        if known and known[0].dim != CONDITION and values_in_a_subject(spec, known[0], trials) == 1:
            raise InputError(
                f"Column {column!r} is the same in all of a subject's trials, so it cannot be both "
                "a covariate and a level of noise. Keep the covariate, which can act on noise too."
            )
        if not known:
            dim = _free_dim(column, design.factors, _TAKEN | every.keys())
            factor = covariate(dim, column, design, trials, column in spec.covariates.as_labels)
            design = replace(design, factors=(*design.factors, factor))
    # Those that are read from the responses, such as heaps, are not declared yet.
    undeclared = dict(spec.covariates.formulas).keys() - every.keys()
    inferred = {name for name, slot in every.items() if slot.unknown.size != 0} | undeclared
    design = with_formulas(spec, design, trials, inferred, inferred - early)
    design.check_size()
    return design


def check_formulas(spec: ModelSpec, design: Design, trials: pd.DataFrame) -> None:
    """Once the design is whole, so that all the parameters are known."""
    if spec.covariates.formulas and not spec.covariates.optional:
        slots = responses_of(spec, design, trials, np.arange(1))[1].slots
        free = [name for name, slot in slots.items() if slot.unknown.size != 0]
        for name in dict(spec.covariates.formulas).keys() - free:
            raise InputError(
                f"There is a formula for {name!r}, but this model infers no such parameter. "
                f"{suggest(name, free)}"
            )


def _main_factors(spec: ModelSpec, trials: pd.DataFrame) -> tuple[Factor, ...]:
    factors = []
    if spec.subject:
        factors.append(Factor.of_labels(SUBJECT, trials, spec.subject))
    if spec.pooling == "complete":
        factors.clear()
    if spec.condition:
        factors.append(Factor.of_labels(CONDITION, trials, spec.condition))
    if spec.drift:
        factors.append(Factor.of_time(spec.drift, trials))
    for factor in factors:
        if len(factor.levels) == 1:
            setting = "drift" if factor.dim == TIME else factor.dim
            raise InputError(
                f"Column {factor.column!r} has the one value {factor.levels[0]!r}, so it cannot "
                f"serve as {setting}. Leave {setting} out of the model, or name another column."
            )
    return tuple(factors)


def _with_factor(
    factors: tuple[Factor, ...],
    trials: pd.DataFrame,
    columns: tuple[str, ...],
    taken: Collection[str],
    unless: table.Mark | None = None,
) -> tuple[Factor, ...]:
    """With one for a column, or for a pair that share their levels, unless it is there already."""
    if not columns or columns[0] in [factor.column for factor in factors]:
        return factors
    dim = _free_dim(columns[0] if len(columns) == 1 else "noise_level", factors, taken)
    factor = Factor.of_labels(dim, table.take(trials, ~table.marked(trials, unless)), *columns)
    return *factors, replace(factor, unless=unless)


def _free_dim(name: str, factors: tuple[Factor, ...], taken: Collection[str]) -> str:
    dim = re.sub(r"\W+", "_", name)
    while dim in taken or dim in [factor.dim for factor in factors]:
        dim += "_level"
    return dim
