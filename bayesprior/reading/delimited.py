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
        rows, mended = list(_reader(text, separator, strict=True)), False
    except csv.Error:
        reader = _reader(_with_inner_quotes_doubled(text, separator), separator, strict=True)
        rows, mended = [], True
        try:
            rows.extend(reader)
        except csv.Error:
            raise _unclear_quotes(path, len(rows)) from None
    widths = np.array(list(map(len, rows)))
    header = np.argmax(widths == (usual := _usual(widths) or 1))
    for number in map(int, np.flatnonzero(widths != usual)):
        # A row that was cut short at a quote leaves the closing one at the start of the next.
        cut = 0 < widths[number] < usual and number + 1 < len(rows)
        if number > header and '"' in "".join(rows[number] + (rows[number + 1][:1] if cut else [])):
            raise _unclear_quotes(path, number)
    if len(rows) < text.rstrip("\n").count("\n") + 1:
        for number in (i for i, row in enumerate(rows) if _swallows_rows(row, separator, mended)):
            raise _unclear_quotes(path, number)
    return pa.array(rows, pa.list_(pa.string()))


def _with_inner_quotes_doubled(text: str, separator: str) -> str:
    """PsychoPy quotes a cell that has a comma or a line break, but does not double its quotes."""
    edge = re.escape(separator) + "\n"
    proper, paired, any_other = '(?:[^"]++|"")*+', '[^"]*+(?:"[^"\n]++"[^"]*+)+?', ".*?"
    cell = rf'(?<![^{edge}])"(?:({proper})|({paired}|{any_other}))" *(?![^{edge}])'

    def doubled(found: re.Match[str]) -> str:
        return '"' + (found[1] if found[2] is None else found[2].replace('"', '""')) + '"'

    return re.sub(cell, doubled, text, flags=re.DOTALL)


def _swallows_rows(row: list[str], separator: str, mended: bool) -> bool:
    """Whether a cell of several lines could as well be two stray quotes and the rows between."""
    for place, cell in enumerate(row):
        if "\n" in cell:
            first, *later = (line.count(separator) for line in cell.split("\n"))
            last = max(later) if mended else later[-1]  # a mended cell may end on any line
            if first >= len(row) - 1 - place and last >= place and len(row) > 1:
                return True
    return False


def _unclear_quotes(path: Path, rows_before: int) -> InputError:
    return InputError(
        f"The quotes in row {rows_before + 1} of {path}, counting any header, leave it unclear "
        'where a cell ends. Remove them, or quote the whole cell and double each " within it.'
    )


def _has_row_names(text: str, widths: Any, separator: str) -> bool:
    """R's write.table starts each row with a quoted name, for which the header has no cell."""
    if len(widths) < 2 or set(widths[1:][widths[1:] > 1]) != {widths[0] + 1}:
        return False
    return bool(re.match(rf'".*"\n"[^"\n]+"{re.escape(separator)}', text))


def _as_columns(rows: Any) -> pa.Table:
    starts, widths = rows.offsets.to_numpy()[:-1], pc.list_value_length(rows).to_numpy()
    places = range(widths.max(initial=0))
    columns = [rows.values.take(pa.array(starts + i, mask=widths <= i)) for i in places]
    return pa.table(columns, list(map(str, places)))
