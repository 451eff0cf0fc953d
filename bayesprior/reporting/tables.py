"""A fit as CSV tables."""

from typing import Any

import pandas as pd

from bayesprior.analysis.outliers import outliers
from bayesprior.analysis.summary import prior_table
from bayesprior.files import PathLike, atomic_write
from bayesprior.fit.result import Result
from bayesprior.model.build import POPULATION


def priors(fit: Result) -> pd.DataFrame:
    """Every prior with its band. In a group, `whose` tells the population's from a subject's."""
    own = prior_table(fit)
    if not fit.design.has_population:
        return own
    population = prior_table(fit, POPULATION + "prior").assign(subject=None, whose="population")
    both = [population, own.astype({"subject": object}).assign(whose="subject")]
    return pd.concat(both)[["whose", *own.columns]]


def trials(fit: Result) -> pd.DataFrame:
    """The user's table with the outlier scores beside it. No column of theirs is replaced."""
    scores = outliers(fit)
    while len(clashes := scores.columns.intersection(fit.trials.columns)):
        scores = scores.rename(columns={name: f"fitted_{name}" for name in clashes})
    return pd.concat([fit.trials.reset_index(drop=True), scores.reset_index(drop=True)], axis=1)


def write_csv(table: pd.DataFrame, path: PathLike, overwrite: bool) -> None:
    text = [name for name in table if table[name].dtype.kind == "O"]
    table = table.assign(**{name: table[name].map(_inert) for name in text}).rename(columns=_inert)
    with atomic_write(path, overwrite) as scratch:
        table.to_csv(scratch, index=False)


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gains the apostrophe that marks it as text."""
    if isinstance(cell, str) and len(cell) > 1 and cell.lstrip().startswith(("=", "+", "-", "@")):
        return cell if pd.notna(pd.to_numeric(cell, errors="coerce")) else f"'{cell}"
    return cell
