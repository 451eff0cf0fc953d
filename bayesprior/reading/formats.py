"""One reader for each kind of file. Dialects and encodings are the libraries' business."""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import charset_normalizer
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from bayesprior.errors import InputError
from bayesprior.reading.cells import as_text, under_header

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # left open, a short UTF-8 file can pass for Korean
_READ_CSV = (
    "FROM read_csv(?, header = false, all_varchar = true, null_padding = true, comment = '', "
    "nullstr = chr(0), parallel = ?, buffer_size = 4000000)"
)


def read_file(path: Path) -> pa.Table | pd.DataFrame:
    """Named columns of text, or a DataFrame where the file states its own types."""
    try:
        return _READERS.get(path.suffix.lower(), _delimited)(path)
    except InputError:
        raise
    except Exception as error:  # each reader has errors of its own, with no common base
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} cannot be read as a table of trials: {reason}") from None


def _text(path: Path) -> str:
    text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None:
        raise InputError(f"{path} is not text. Save the trials as CSV, .xlsx or .parquet.")
    return str(text)


def _delimited(path: Path) -> pa.Table:
    text = _text(path)
    if text.startswith("*** Header Start ***"):
        raise InputError(
            f"{path} is E-Prime's raw log, which is not a table. Open the .edat file in "
            "E-DataAid, and export it as tab-delimited text."
        )
    with TemporaryDirectory() as folder, duckdb.cursor() as database:
        plain = Path(folder) / "trials.csv"
        # DuckDB wants one kind of line end. The search is far quicker than the replacing.
        plain.write_bytes(
            (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).encode()
        )
        # In parallel, it cannot tell short rows from line breaks within quotes.
        cells = database.sql(_READ_CSV, params=[str(plain), '"' not in text]).to_arrow_table()
    return under_header(cells, path, is_padded=True)


def _spreadsheet(path: Path) -> pa.Table:
    sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="calamine")
    filled = {name: sheet for name, sheet in sheets.items() if not sheet.empty}
    if len(filled) > 1:
        raise InputError(
            f"{path} has several sheets, {list(filled)}. Save the trials' sheet alone."
        )
    return under_header(as_text(next(iter(filled.values()), pd.DataFrame())), path)


def _json(path: Path) -> pa.Table:
    # Numbers stay as they were written, so that 1 beside a null does not become 1.0.
    parse = json.JSONDecoder(parse_int=str, parse_float=str).decode
    if path.suffix.lower() == ".json":
        return as_text(_table_in(parse(_text(path)), path))
    return as_text(
        _table_in([parse(line) for line in _text(path).split("\n") if line.strip()], path)
    )


def _matlab(path: Path) -> pa.Table:
    from scipy.io import loadmat, matlab

    if matlab.matfile_version(path)[0] > 1:
        raise InputError(f"{path} is in MATLAB's v7.3 format. Save it with save(..., '-v7').")
    variables = loadmat(path, simplify_cells=True)
    if any(isinstance(each, matlab.MatlabOpaque) for each in variables.values()):
        raise InputError(f"{path} holds a MATLAB table or other object. Export it with writetable.")
    named = {name: each for name, each in variables.items() if not name.startswith("__")}
    return as_text(_table_in(named, path).convert_dtypes())


def _table_in(value: Any, path: Path) -> pd.DataFrame:
    """From a list of trials, or from columns by name. A single value holds for every trial."""
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        return pd.json_normalize(value)
    columns: dict[str, Any] = {}
    constants: dict[str, Any] = {}
    for name, each in value.items() if isinstance(value, dict) else ():
        if isinstance(each, dict) and not any(
            isinstance(v, list | np.ndarray) for v in each.values()
        ):
            constants |= {f"{name}.{key}": v for key, v in each.items()}
        elif isinstance(each, dict) or (
            isinstance(each, list) and each and isinstance(each[0], dict)
        ):
            inner = _table_in(each, path).items()
            columns |= {
                f"{name}.{key}" if key in {*columns, *value} else key: v for key, v in inner
            }
        elif isinstance(each, np.ndarray) and each.ndim == 2:
            columns |= {f"{name}_{place + 1}": v for place, v in enumerate(each.T)}
        else:
            (columns if isinstance(each, list | np.ndarray) else constants)[name] = each
    lengths = {len(each): name for name, each in columns.items()}
    if len(lengths) != 1 or 0 in lengths:
        found = (
            ", ".join(f"{name} has {length}" for length, name in lengths.items()) or "it has none"
        )
        raise InputError(f"{path} needs a list of trials, or arrays of one length, but {found}.")
    return pd.DataFrame(columns | constants)


_READERS: dict[str, Callable[[Path], Any]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), _delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _spreadsheet),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _json),
    ".mat": _matlab,
    ".parquet": pd.read_parquet,
}
SUFFIXES = tuple(_READERS)
