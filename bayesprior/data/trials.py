"""Checked access to the columns of a table of trials."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import StrictBool, StrictFloat, StrictInt, StrictStr

from bayesprior.data.reading.cells import MISSING
from bayesprior.errors import InputError, suggest
from bayesprior.graphs import Array

MAX_TRIALS = 2_000_000
_SCIENTIFIC = re.compile(r"[-+]?\d+\.\d*e[-+]?\d+|-\d+e[-+]?\d+")
_NUMBERED = "index_is_the_row"

type Label = StrictBool | StrictInt | StrictFloat | StrictStr
type Mark = str | tuple[str, Label]  # a column of true and false, or a column and one of its labels


def as_trials(trials: pd.DataFrame) -> pd.DataFrame:
    """A private copy, so that later edits to the caller's table cannot change a fit."""
    if not isinstance(trials, pd.DataFrame) and hasattr(trials, "__arrow_c_stream__"):
        trials = pa.table(trials).to_pandas()
    if not isinstance(trials, pd.DataFrame):
        raise InputError(
            f"The trials must be a pandas DataFrame, a polars one or an Arrow table, not"
            f" {type(trials).__name__}. "
            "bayesprior.read_trials makes one from a file."
        )
    if trials.empty:
        raise InputError("There are no trials. The table needs one row for each trial.")
    if len(trials) > MAX_TRIALS:
        raise InputError(f"There are {len(trials):,} trials, and the limit is {MAX_TRIALS:,}.")
    seen, names = Counter[str](), []
    for name in map(str, trials.columns):
        # A repeated name gains a space, so that it can be stored yet is refused if it is used.
        names.append(name + " " * seen[name])
        seen[name] += 1
    trials = (trials if names == list(trials.columns) else trials.set_axis(names, axis=1)).copy()
    for name in (each for each, kind in trials.dtypes.items() if isinstance(kind, pd.ArrowDtype)):
        trials[name] = pa.array(trials[name]).to_pandas().array
    return trials


def matching(trials: pd.DataFrame, name: str) -> list[str]:
    """The columns called `name`: regardless of spaces, and of case if none matches it."""
    names = trials.columns.tolist()
    exact = [each for each in names if each.strip() == name.strip()]
    return exact or [each for each in names if each.strip().lower() == name.strip().lower()]


def column(trials: pd.DataFrame, name: str) -> pd.Series:
    found = matching(trials, name)
    if not found:
        raise InputError(
            f"The trials have no column {name!r}. {suggest(name, trials.columns)} The model names "
            "its columns: on the command line, as in --response NAME or --set task.k=NAME."
        )
    if len(found) > 1:
        raise InputError(f"More than one column is called {name!r}: {found}. Rename all but one.")
    return trials[found[0]]


def refuse(trials: pd.DataFrame, name: str, bad: Array, problem: str, remedy: str) -> None:
    """Raise if any row is `bad`, naming the column, the first few rows and their values."""
    rows = np.flatnonzero(bad)
    if rows.size:
        values = column(trials, name).iloc[rows[:3]].tolist()
        raise InputError(
            f"Column {name!r} {problem} in {name_rows(trials, rows, values)}. {remedy}"
        )


def take(trials: pd.DataFrame, kept: Array) -> pd.DataFrame:
    """Some rows, which messages will still number as they were in the whole table."""
    part = trials[kept]
    part.attrs[_NUMBERED] = trials.attrs.get(_NUMBERED) or trials.index.equals(
        pd.RangeIndex(len(trials))
    )
    return part


def row_numbers(trials: pd.DataFrame) -> Array:
    """As a person counts them: from 1, below the header."""
    by_index = trials.attrs.get(_NUMBERED) and trials.index.dtype.kind == "i"
    return 1 + (trials.index.to_numpy() if by_index else np.arange(len(trials)))


def name_rows(trials: pd.DataFrame, rows: Array, values: list[object] | None = None) -> str:
    shown = [str(number) for number in row_numbers(trials)[rows[:3]]]
    if values is not None:
        shown = [
            row if pd.isna(value) else f"{row} ({value!r:.40})"
            for row, value in zip(shown, values, strict=True)
        ]
    more = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
    files = trials["file"].iloc[rows[:3]].unique() if "file" in trials else []
    where = f" (from {', '.join(map(str, files))})" * bool(len(files))
    return f"row{'s' * (len(rows) > 1)} {', '.join(shown)}{more}{where}"


def _blank(values: pd.Series) -> Array:
    if pd.api.types.is_numeric_dtype(values):
        return values.isna().to_numpy()
    return (values.isna() | (values.astype(str).str.strip() == "")).to_numpy()


def numbers(trials: pd.DataFrame, name: str | float, *, missing_ok: bool = False) -> Array:
    """A column as floats. A number in place of the name holds for every trial."""
    if not isinstance(name, str):
        return np.full(len(trials), float(name))
    raw = column(trials, name)
    plain = raw.to_numpy()
    if plain.dtype.kind in "iuf" and np.isfinite(plain).all():  # the rest costs a millisecond
        return plain.astype(float)
    if raw.dtype.kind in "mMc":
        raise InputError(f"Column {name!r} holds {raw.dtype} values. Convert it to plain numbers.")
    values = pd.to_numeric(raw, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    blank = _blank(raw) | raw.isin(MISSING).to_numpy()
    remedy = "Correct those cells" + (", or empty them." if missing_ok else ", or drop the rows.")
    text = np.isnan(values) & ~blank
    cells = raw.astype(str).str
    with_comma = text & cells.fullmatch(r"[-+]?[\d.]+,[\d,.]+").to_numpy(bool, na_value=False)
    if (text & ~with_comma).any():  # which may be all that kept decimal commas from being read
        text &= ~with_comma
        if cells.endswith("%")[text].all():
            remedy = "Save the numbers with no % sign."
    elif text.any():
        remedy = (
            "A comma could mark decimals or thousands. Write 1234.5, with a point and no comma."
        )
    refuse(trials, name, text, "has text where a number belongs", remedy)
    refuse(trials, name, np.isinf(values), "is infinite", remedy)
    refuse(trials, name, blank & (not missing_ok), "is empty", "Fill it in, or drop the rows.")
    return values


def counts(
    trials: pd.DataFrame,
    name: str | float,
    *,
    missing_ok: bool = False,
    remedy: str = "Give whole numbers of 0 or more.",
) -> Array:
    values = numbers(trials, name, missing_ok=missing_ok)
    refuse(trials, str(name), (values < 0) | (values % 1 > 0), "is not a count", remedy)
    return values


def positive(trials: pd.DataFrame, name: str | float, why: str = "It must be above 0.") -> Array:
    values = numbers(trials, name)
    refuse(trials, str(name), values <= 0, "is zero or negative", why)
    return values


def labels(trials: pd.DataFrame, *names: str) -> pd.Series:
    """Columns of labels end to end, as numbers if all of them are and as text if not."""
    remedy = "Give every trial a value, or drop the rows."
    for name in names:
        refuse(trials, name, _blank(column(trials, name)), "is empty", remedy)
    plain = pd.concat([column(trials, name).astype(object) for name in names]).infer_objects()
    return plain if plain.dtype.kind in "iuf" else plain.astype(str).str.strip()


def spelling(cell: object) -> str:
    """The same in any case or Unicode form, with stray spaces or stops, and for 1, 1.0 or true."""
    text = "" if pd.isna(cell) else normalize("NFKC", str(cell)).strip().casefold()
    text = text.rstrip(".") or text
    text = str(float(text)) if _SCIENTIFIC.fullmatch(text) else text
    return {"true": "1", "false": "0"}.get(text, text.removesuffix(".0"))


def places_among(cells: pd.Series, labels: Sequence[object]) -> Array:
    """Each cell's place among the labels, by its `spelling`, or -1."""
    which, found = pd.factorize(cells, use_na_sentinel=False)
    places = {spelling(label): place for place, label in enumerate(labels)}
    return np.array([places.get(spelling(each), -1) for each in found], dtype=int)[which]


def categories(trials: pd.DataFrame, name: str, choices: Sequence[object]) -> Array:
    """Each cell's place among the choices, or NaN if it is empty."""
    raw = column(trials, name)
    found = places_among(raw, choices)
    found = np.where(found < 0, np.nan, found)
    missing = _blank(raw) | raw.isin(MISSING).to_numpy()
    remedy = "Give the task the responses that were possible: categories=(..., ...)."
    refuse(trials, name, np.isnan(found) & ~missing, f"is not one of {list(choices)}", remedy)
    return found


def marked(trials: pd.DataFrame, mark: Mark | None) -> Array:
    """Which rows have the mark."""
    if mark is None:
        return np.zeros(len(trials), dtype=bool)
    if not isinstance(mark, str):
        return places_among(column(trials, mark[0]), mark[1:]) == 0
    found = places_among(column(trials, mark), (1, "yes", 0, "no", ""))
    remedy = f"If one of its labels marks the rows, give both: ({mark!r}, label)."
    refuse(trials, mark, found < 0, "is neither true nor false", remedy)
    return found < 2


def only(trials: pd.DataFrame, rows: Array, read: Callable[[pd.DataFrame], Array]) -> Array:
    """Numbers from these rows, and NaN for the others, whose cells may hold anything."""
    if rows.all():
        return read(trials)
    values = np.full(len(trials), np.nan)
    if rows.any():
        values[rows] = read(take(trials, rows))
    return values
