"""From delimited text to a grid of cells, by fixed rules.

The quote is always ", and the separator is whichever gives most rows one number of cells.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesprior.data.reading.loose_quotes import LooseQuotes, UnclearQuotes
from bayesprior.errors import InputError

SEPARATORS = "\t;|, "  # the earlier wins a tie, as it is the less likely to stand in a cell
SAMPLE_ROWS, SAMPLE_CHARACTERS = 200, 100_000
LONGEST_CELL = 2**31 - 1


def cells_of(text: str, path: Path) -> pa.Table:
    """Columns of text, with nulls where a line had ended."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    with _any_length():
        separator = _separator(text)
        text = _trimmed(text) if separator == " " else text
        rows = _quoted(text, separator, path) if '"' in text else _unquoted(text, separator)
    widths = pc.list_value_length(rows).to_numpy()
    usual = _usual(widths)
    if _has_row_names(text, widths, separator):
        rows = pa.concat_arrays([pa.array([["row", *rows[0].as_py()]], rows.type), rows[1:]])
    body = np.arange(len(widths)) > np.argmax(widths == usual)
    if separator == " " and (odd := np.flatnonzero(body & (widths > 1) & (widths != usual))).size:
        raise InputError(
            f"Line {odd[0] + 1} of {path} has {widths[odd[0]]} cells where others have {usual}, "
            "and spaces cannot show which is missing. Save it with commas or tabs."
        )
    return _as_columns(rows)


@contextmanager
def _any_length() -> Iterator[None]:
    before = csv.field_size_limit(LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _reader(text: str, separator: str, strict: bool = False) -> Any:
    lines = (each[0] for each in re.finditer(r".*\n|.+", text)) if not strict else io.StringIO(text)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(text: str) -> str:
    """Quotes are ignored in a second count, as a stray one would hide the rows after it."""
    if closing := re.match(rf"(?!#).*([{SEPARATORS[:-1]}])\n", text):  # as PsychoPy's header has
        return closing[1]
    samples = text, text[:SAMPLE_CHARACTERS].replace('"', "'")
    return max(SEPARATORS, key=lambda each: max(_agreeing_rows(x, each) for x in samples))


def _trimmed(text: str) -> str:
    return re.sub(r'(?m)("[^"]*")|^ +| +$', r"\1", text)


def _agreeing_rows(text: str, separator: str) -> float:
    """The share of the first rows that have the commonest number of cells, if that is over one."""
    if separator == " ":
        text = _trimmed(text[:SAMPLE_CHARACTERS])
    rows = list(islice(filter(None, _reader(text, separator)), SAMPLE_ROWS))
    widths = np.array(list(map(len, rows)), dtype=int)
    usual = _usual(widths)
    if not usual:
        return 1e-9 * (separator == ",")
    if _has_row_names(text, widths, separator):
        return 1
    # Spaces stand in many cells, so they part them only where nothing else does.
    if separator == " " and set("".join(rows[np.argmax(widths == usual)])) & set(SEPARATORS[:-1]):
        return 0
    return float(np.mean(widths == usual))


def _usual(widths: Any) -> int:
    return int(np.bincount(widths[widths > 1], minlength=1).argmax())


def _unquoted(text: str, separator: str) -> Any:
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten().cast(pa.string())
    return (
        pc.utf8_split_whitespace(lines) if separator == " " else pc.split_pattern(lines, separator)
    )


def _quoted(text: str, separator: str, path: Path) -> Any:
    try:
        return pa.array(_rows_with_quotes(text, separator), pa.list_(pa.string()))
    except UnclearQuotes as unclear:
        raise InputError(
            f"The quotes in row {unclear.args[0] + 2} of {path}, counting any header, leave it "
            "unclear where a cell ends. Remove them, or quote the whole cell and double each "
            '" within it.'
        ) from None


def _rows_with_quotes(text: str, separator: str) -> list[list[str]]:
    """By the standard's rules, unless the text breaks them or they hide rows inside a cell."""
    try:
        rows, is_standard = list(_reader(text, separator, strict=True)), True
    except csv.Error:
        rows, is_standard = list(_reader(text, separator)), False
    line, _, rest = text.partition("\n")
    first, closed = next(_reader(line + "\n", separator)), line.endswith(separator)
    widths = np.array(list(map(len, rows)))
    width = len(first) if closed else _usual(widths) or 1
    loose = LooseQuotes(rest, separator, width, closed)
    # PsychoPy closes every row with a separator, and leaves none short.
    if not is_standard or (closed and any(row[width - 1 :] != [""] for row in rows if row)):
        return [first, *loose.rows()]
    if len(rows) < text.rstrip("\n").count("\n") + 1:
        joined = (separator.join(row) for row in rows[1:])
        roomy = (
            i for i, x in enumerate(joined) if "\n" in x and x.count(separator) >= 2 * width - 2
        )
        row = next(roomy, None) if width > 1 else None
        if row is not None and loose.most_full_rows() > sum(widths[1:] == width):
            raise UnclearQuotes(row)
    return rows


def _has_row_names(text: str, widths: Any, separator: str) -> bool:
    """R's write.table starts each row with a quoted name, for which the header has no cell."""
    if len(widths) < 2 or not re.match(rf'".*"\n"[^"\n]+"{re.escape(separator)}', text):
        return False
    return set(np.unique(widths[1:][widths[1:] > 1])) == {widths[0] + 1}


def _as_columns(rows: Any) -> pa.Table:
    starts, widths = rows.offsets.to_numpy()[:-1], pc.list_value_length(rows).to_numpy()
    places = range(widths.max(initial=0))
    columns = [rows.values.take(pa.array(starts + i, mask=widths <= i)) for i in places]
    return pa.table(columns, list(map(str, places)))
