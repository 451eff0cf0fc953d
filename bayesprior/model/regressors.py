"""From formulas and trials to the factors and terms of a `Design`, checked for being estimable."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesprior.core.design import CONDITION, MOST_LEVELS, SUBJECT, Design, Factor, Formula
from bayesprior.core.scope import distinct
from bayesprior.data import trials as table
from bayesprior.data.strays import refuse_codes
from bayesprior.errors import InputError
from bayesprior.model.pooling import crossed
from bayesprior.model.spec import ModelSpec

MOST_CONTRASTS = 60  # for one parameter. The sampler's set-up grows as their cube


def covariate(
    dim: str, column: str, design: Design, trials: pd.DataFrame, as_labels: bool
) -> Factor:
    """A column of labels or of numbers, with each subject's value if none has two."""
    cells = table.labels(trials, column)
    values = pd.Series(cells.unique())
    if len(values) == 1:
        raise InputError(
            f"Column {column!r} has the one value {values.tolist()[0]!r}, so it cannot be a "
            "covariate. Leave it out."
        )
    kind = table.column(trials, column).dtype
    as_labels |= isinstance(kind, pd.CategoricalDtype)
    # One cell of text must not turn a score into forty categories.
    looks_numeric = pd.to_numeric(values.astype(str).str.replace(",", "."), errors="coerce").notna()
    if as_labels or looks_numeric.mean() <= 0.5:
        factor = Factor.of_labels(dim, trials, column)
        if getattr(kind, "ordered", False):
            places = table.places_among(pd.Series(kind.categories), factor.levels)
            factor = replace(factor, levels=tuple(factor.levels[i] for i in places if i >= 0))
    else:
        factor = Factor(dim, column, (), standard=(0.0, 1.0))
        refuse_codes(trials, column)
    codes, subject = factor.codes(trials), design.factor(SUBJECT)
    if subject:
        by_subject = pd.Series(codes).groupby(subject.codes(trials))
        if by_subject.nunique().max() == 1:
            codes = by_subject.first().to_numpy()
            factor = replace(factor, of_subjects=tuple(codes.tolist()))
    return replace(factor, standard=(codes.mean(), codes.std())) if factor.standard else factor


def with_formulas(
    spec: ModelSpec,
    design: Design,
    trials: pd.DataFrame,
    inferred: Collection[str],
    late: Collection[str],
) -> Design:
    """Of the `inferred` parameters, the `late` ones act only once an estimate has been formed."""
    covariates = spec.covariates
    by_column = {factor.column: factor for factor in design.factors}
    formulas = []
    for name, written in (each for each in covariates.terms.items() if each[0] in inferred):
        terms = [tuple(by_column[column] for column in term) for term in written]
        fine = {
            f.column for t in terms for f in t if values_in_a_subject(spec, f, trials) > MOST_LEVELS
        }
        if fine and name not in late:
            if name in dict(covariates.formulas) or "sigma" not in late:
                raise InputError(
                    f"Column {min(fine)!r} has over {MOST_LEVELS} values within a subject, and "
                    f"{name} would need a table of beliefs for each. Round it to fewer, or for a "
                    "prior that changes over trials use drift=."
                )
            terms = [term for term in terms if not fine & {f.column for f in term}]
        _check_estimable(terms, design, trials)
        dims = tuple(tuple(factor.dim for factor in term) for term in terms)
        formulas += [Formula(name, dims, name in late)] * bool(dims)
    return replace(design, formulas=tuple(formulas))


def values_in_a_subject(spec: ModelSpec, factor: Factor, trials: pd.DataFrame) -> int:
    """The most that any one has, however they are pooled."""
    owner = table.labels(trials, spec.subject).to_numpy() if spec.subject else np.zeros(len(trials))
    return int(pd.Series(factor.codes(trials)[: len(trials)]).groupby(owner).nunique().max())


def _check_estimable(terms: list[tuple[Factor, ...]], design: Design, trials: pd.DataFrame) -> None:
    """A hyperprior would share out what the design confounds, and each share would look real."""
    others = [(f,) for f in design.varying((CONDITION,)) if (f,) not in terms]
    factors = {factor for term in (*others, *terms) for factor in term}
    for factor in (each for each in factors if each.partner):
        raise InputError(f"Column {factor.column!r} has another role, and cannot be a covariate.")
    codes = {factor.dim: factor.codes(trials) for factor in factors}
    first = distinct(np.zeros(len(trials)), *codes.values())[0]
    codes = {dim: each[first] for dim, each in codes.items()}
    matrix, between = np.ones((len(first), 1)), 1
    for place, term in enumerate([*others, *terms]):
        name, columns = ":".join(f.column for f in term), crossed(term, codes)
        matrix = np.hstack([matrix, columns])
        if matrix.shape[1] > MOST_CONTRASTS + 1:
            raise InputError(
                f"With {name} a formula has over {MOST_CONTRASTS} coefficients. Use fewer levels "
                "or interactions."
            )
        if np.linalg.matrix_rank(matrix, rtol=1e-6) < matrix.shape[1]:
            before = [":".join(f.column for f in each) for each in [*others, *terms][:place]]
            empty = " Or some combination of its levels has no trials." * (len(term) > 1)
            raise InputError(
                f"The covariate {name} is collinear with {', '.join(before)}, so their effects "
                f"cannot be told apart.{empty} Leave one out."
            )
        if (
            term in terms
            and design.factor(SUBJECT)
            and not any(map(design.varies_within_subjects, term))
        ):
            between += columns.shape[1]
            if design.pooling == "none" or between >= len(design.coords[SUBJECT]):
                raise InputError(
                    f"The covariate {name} is collinear with the subjects themselves. It needs "
                    'pooling="partial", and more subjects than there are coefficients between them.'
                )
