"""A fit as CSV tables."""

from typing import Any

import pandas as pd
import xarray as xr

from bayesprior.analysis.outliers import outliers
from bayesprior.analysis.summary import prior_table
from bayesprior.convex import Estimate
from bayesprior.data.files import PathLike, atomic_write, check_suffix
from bayesprior.fit.result import Result
from bayesprior.model.reported import POPULATION


def priors(fit: Result) -> pd.DataFrame:
    """Every prior with its band. In a group, `whose` tells the population's from a subject's."""
    own = prior_table(fit)
    if not fit.design.has_population:
        return own
    population = prior_table(fit, POPULATION + "prior").assign(subject=None, whose="population")
    both = [population, own.astype({"subject": object}).assign(whose="subject")]
    return pd.concat(both)[list(dict.fromkeys(["whose", "subject", *population.columns]))]


def estimate(found: Estimate) -> pd.DataFrame | None:
    """A convex estimate's prior, with whatever bounds it has."""
    columns = {
        "density": found.prior,
        "se": found.se,
        "lowest": found.lowest,
        "highest": found.highest,
    }
    given = {name: each for name, each in columns.items() if each is not None}
    return xr.Dataset(given).to_dataframe().reset_index() if given else None


def trials(fit: Result) -> pd.DataFrame:
    scores = outliers(fit)
    if fit.model.data.rescale:  # the estimate beside it is in θ's units
        scores.insert(0, "rescaled_response", fit.response_column)
    return _beside(fit.trials, scores)


def scored_trials(found: Estimate) -> pd.DataFrame:
    scores = {name: found.arrays[name] for name in ("eta", "binding") if name in found.arrays}
    return _beside(found.trials, pd.DataFrame(scores))


def _beside(table: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """No column of the user's is replaced."""
    while len(clashes := scores.columns.intersection(table.columns)):
        scores = scores.rename(columns={name: f"fitted_{name}" for name in clashes})
    return pd.concat([table.reset_index(drop=True), scores.reset_index(drop=True)], axis=1)


def write_csv(table: pd.DataFrame, path: PathLike, overwrite: bool) -> None:
    check_suffix(path, ".csv", ".txt")
    text = [name for name in table if table[name].dtype.kind == "O"]
    table = table.assign(**{name: table[name].map(_inert) for name in text}).rename(columns=_inert)
    csv = table.to_csv(index=False)
    with atomic_write(path, overwrite) as scratch:
        # Without a byte-order mark, Excel garbles whatever is not ASCII.
        scratch.write_text(csv, "utf-8" if csv.isascii() else "utf-8-sig", newline="")


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gains the apostrophe that marks it as text."""
    if isinstance(cell, str) and len(cell) > 1 and cell.lstrip().startswith(("=", "+", "-", "@")):
        return cell if pd.notna(pd.to_numeric(cell, errors="coerce")) else f"'{cell}"
    return cell
