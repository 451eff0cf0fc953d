"""Reading a table of trials from a file."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import charset_normalizer
import duckdb
import pandas as pd

from bayesprior.errors import InputError
from bayesprior.files import PathLike

MAX_BYTES = 1 << 30

_SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # left open, a short UTF-8 file can pass for Korean
_THOUSANDS = r"[-+]?[1-9]\d{0,2}([.,]\d{3})+"
_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "undefined"]


def read_trials(path: PathLike) -> pd.DataFrame:
    """Read delimited text in any usual dialect and encoding, a spreadsheet, or Parquet."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is larger than the limit of 1 GiB. Keep only the columns you need."
        )
    suffix = path.suffix.lower()
    try:
        if suffix == ".parquet":
            return pd.read_parquet(path)
        cells = _spreadsheet_cells(path) if suffix in _SPREADSHEETS else _text_cells(path)
    except InputError:
        raise
    except Exception as error:  # each reader has errors of its own, with no common base
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} cannot be read as a table of trials: {reason}") from None
    return _as_table(cells, path)


def _spreadsheet_cells(path: Path) -> pd.DataFrame:
    sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="calamine")
    filled = {name: sheet for name, sheet in sheets.items() if not sheet.empty}
    if len(filled) > 1:
        raise InputError(
            f"{path} has several sheets, {list(filled)}. Save the trials' sheet alone."
        )
    return next(iter(filled.values()), pd.DataFrame())


def _text_cells(path: Path) -> pd.DataFrame:
    text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None:
        raise InputError(f"{path} is not text. Save the trials as CSV, .xlsx or .parquet.")
    with TemporaryDirectory() as folder, duckdb.connect() as database:
        plain = Path(folder) / "trials.csv"
        plain.write_text(re.sub("\r\n?", "\n", str(text)), encoding="utf-8")
        return database.read_csv(
            plain, header=False, all_varchar=True, null_padding=True, comment="", parallel=False
        ).df()


def _as_table(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Cells of text as a table. Its header is the first row with about a name for each column."""
    cells = cells.fillna("").astype(str).apply(lambda column: column.str.strip())
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if len(cells) < 2:
        raise InputError(
            f"{path} has no trials. It needs a row of names, then a row for each trial."
        )
    top = cells.head(100)
    names_in_row = top.mask(top == "").nunique(axis=1).to_numpy()
    header = int((names_in_row > names_in_row.max() / 2).argmax())
    names = [name or f"column_{place + 1}" for place, name in enumerate(cells.iloc[header])]
    body = cells.iloc[header + 1 :].reset_index(drop=True)
    if any(body[each].str.fullmatch(r"[-+]?\d+,\d+").any() for each in body):
        _refuse_thousands_points(body.set_axis(names, axis=1), path)
    return pd.concat([_typed(body[each]) for each in body], axis=1).set_axis(names, axis=1)


def _refuse_thousands_points(body: pd.DataFrame, path: Path) -> None:
    """In a file with decimal commas, 1.200 may be twelve hundred."""
    for name, text in body.items():
        pointed = text[text.str.contains(".", regex=False)]
        if len(pointed) and pointed.str.fullmatch(_THOUSANDS).all():
            raise InputError(
                f"{path} has commas in its numbers, so {pointed.iloc[0]} in column {name!r} could "
                "mark decimals or thousands. Save it with no thousands separator."
            )


def _typed(text: pd.Series) -> pd.Series:
    """Numbers if every cell plainly is one. The label 007 and an ambiguous 1,234 stay text."""
    present = text.mask(text.isin(_MISSING))
    with_comma = present[present.str.contains(",", regex=False, na=False)]
    ambiguous = len(with_comma) and with_comma.str.fullmatch(_THOUSANDS).all()
    if not ambiguous and not present.str.match(r"0\d", na=False).any():
        plain = present.str.replace(",", ".").str.replace("−", "-")
        numbers = pd.to_numeric(plain, errors="coerce")
        if numbers.count() == present.count():
            return numbers
    return text.mask(text == "")
