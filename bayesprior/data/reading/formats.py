"""One reader for each kind of file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from bayesprior.data.files import read_text
from bayesprior.data.reading.cells import as_text, under_header
from bayesprior.data.reading.delimited import cells_of
from bayesprior.data.reading.nested import parse_json, table_in, with_json_cells_opened
from bayesprior.errors import InputError, extra, suggest

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_file(path: Path, sheet: str | None) -> pa.Table | pd.DataFrame:
    """Named columns of text, or a DataFrame where the file states its own types."""
    suffix = path.suffix.lower()
    try:
        if suffix in (*_SPREADSHEETS, ".rdata", ".rda"):
            return (_spreadsheet if suffix in _SPREADSHEETS else _r_workspace)(path, sheet)
        if sheet is not None:
            raise InputError(f"{path} has no sheets, so {sheet!r} cannot be chosen.")
        return _READERS.get(suffix, _delimited)(path)
    except InputError:
        raise
    except Exception as error:  # each reader has errors of its own, with no common base
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} cannot be read as a table of trials: {reason}") from None


def _delimited(path: Path) -> pa.Table:
    text = read_text(path)
    if "\0" in text:
        raise InputError(f"{path} is not text. Save the trials as CSV, .xlsx or .parquet.")
    if text.startswith("*** Header Start ***"):
        raise InputError(
            f"{path} is E-Prime's raw log, which is not a table. Open the .edat file in "
            "E-DataAid, and export it as tab-delimited text."
        )
    table = under_header(cells_of(text, path), path, is_padded=True)
    return with_json_cells_opened(table) if '{"' in text else table


def _spreadsheet(path: Path, sheet: str | None) -> pa.Table:
    sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="calamine")
    return with_json_cells_opened(under_header(as_text(_chosen(sheets, sheet, path)), path))


def _chosen(tables: dict[Any, pd.DataFrame], sheet: str | None, path: Path) -> pd.DataFrame:
    """The one that was named, or else the only one that holds more than a note."""
    if sheet is not None and sheet not in tables:
        raise InputError(f"{path} has no sheet {sheet!r}. {suggest(sheet, tables)}")
    filled = [str(name) for name, each in tables.items() if min(each.shape) > 1]
    if sheet is None and len(filled) > 1:
        raise InputError(
            f"{path} has several tables, {filled}. Name one: --sheet NAME, or sheet=NAME."
        )
    return tables[sheet or filled[0]] if sheet or filled else pd.DataFrame()


def _json(path: Path) -> pa.Table:
    text = read_text(path)
    if path.suffix.lower() == ".json":
        return as_text(table_in(parse_json(text), path))
    return as_text(table_in([parse_json(line) for line in text.split("\n") if line.strip()], path))


def _matlab(path: Path) -> pa.Table:
    from scipy.io import loadmat, matlab

    if matlab.matfile_version(path)[0] > 1:
        variables = _extra("pymatreader", path).read_mat(path)
    else:
        variables = loadmat(path, simplify_cells=True)
    if any(isinstance(each, matlab.MatlabOpaque) for each in variables.values()):
        raise InputError(f"{path} holds a MATLAB table or other object. Export it with writetable.")
    named = {name: each for name, each in variables.items() if not name.startswith("__")}
    return as_text(table_in(named, path).convert_dtypes())


def _spss(path: Path) -> pa.Table:
    """Here and for Stata, codes and not their labels: a scale may label just its two ends."""
    return as_text(_extra("pyreadstat", path).read_sav(path)[0].convert_dtypes())


def _stata(path: Path) -> pa.Table:
    return as_text(pd.read_stata(path, convert_categoricals=False).convert_dtypes())


def _r_object(path: Path) -> pa.Table:
    return as_text(pd.DataFrame(_extra("rdata", path).read_rds(path)).convert_dtypes())


def _r_workspace(path: Path, sheet: str | None) -> pa.Table:
    objects = _extra("rdata", path).read_rda(path).items()
    frames = {str(name): each for name, each in objects if isinstance(each, pd.DataFrame)}
    return as_text(_chosen(frames, sheet, path).convert_dtypes())


def _extra(library: str, path: Path) -> Any:
    return extra(library, "formats", f"Reading {path}")


_READERS: dict[str, Callable[[Path], Any]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat"), _delimited),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _json),
    ".mat": _matlab,
    ".parquet": pd.read_parquet,
    ".sav": _spss,
    ".dta": _stata,
    ".rds": _r_object,
}
SUFFIXES = (*_READERS, *_SPREADSHEETS, ".rdata", ".rda")
