"""From cells of text to named columns of numbers and labels."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import pairwise
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesprior.errors import InputError

_THOUSANDS = r"^[-+]?[1-9]\d{0,2}([.,]\d{3})+$"
_DECIMAL_COMMA = r"^[-+]?\d+,\d+$"
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "undefined"]
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


class NoTrials(InputError):
    """A file is empty, or has only its header."""


def as_text(table: pa.Table | pd.DataFrame) -> pa.Table:
    if isinstance(table, pa.Table):
        return table
    columns = [
        pa.array(column.astype("string").str.strip(), pa.string()) for _, column in table.items()
    ]
    return pa.table(columns, [str(name).strip() for name in table.columns])


def under_header(cells: pa.Table, path: Any, is_padded: bool = False) -> pa.Table:
    """The rows below the header, less any that are empty.

    is_padded: nulls are where a line of text had ended, and not empty cells.
    """
    columns = _by_column(pc.utf8_trim_whitespace, cells.columns)
    filled = [pc.not_equal(each, "").fill_null(False) for each in columns]
    used = [each for each, mask in zip(columns, filled, strict=True) if pc.any(mask).as_py()]
    cells = pa.table(used, [str(place) for place in range(len(used))])
    if used and not pc.all(rows := reduce(pc.or_, filled)).as_py():
        cells = cells.filter(rows)
    top = [list(row.values()) for row in cells[:100].to_pylist()]
    header = _header_among([_distinct_words(row) for row in top])
    has_names = not _is_a_trial(top[header:])
    if len(cells) < header + 1 + has_names:
        raise NoTrials(f"{path} has no trials. It needs a row of names, then a row for each trial.")
    if is_padded and top[header][-1] is None:
        raise InputError(
            f"{path} has rows with more cells than its header has names. Name every column, and "
            "quote any cell that holds the separator, such as a decimal comma. For R's row names, "
            "write it with row.names = FALSE."
        )
    names = [(name if has_names else "") or f"column_{i + 1}" for i, name in enumerate(top[header])]
    body = cells[header + has_names :].rename_columns(names)
    _refuse_a_summary_row(body, path)
    return body


def _distinct_words(row: list[str]) -> list[str]:
    """Its numbers, and each other cell once, as a title may be repeated across merged cells."""
    filled = list(filter(None, row))
    words = dict.fromkeys(x for x in filled if not _NUMBER.fullmatch(x))
    return [*filter(_NUMBER.fullmatch, filled), *words]


def _is_a_trial(rows: list[list[str]]) -> bool:
    """Whether the first row has numbers wherever the others do, and so is no header."""
    if len(rows) < 2 or rows[0] == list(map(str, range(len(rows[0])))):  # as pandas names them
        return False
    columns = [
        (first, [x for x in rest if x and x not in MISSING])
        for first, *rest in zip(*rows, strict=True)
    ]
    firsts = [
        first for first, rest in columns if first and rest and all(map(_NUMBER.fullmatch, rest))
    ]
    return bool(firsts) and all(x in MISSING or _NUMBER.fullmatch(x) for x in firsts)


def _header_among(rows: list[list[str]]) -> int:
    """The first row with about a name for each column, unless a fuller row of names follows it."""
    for place, (row, following) in enumerate(pairwise([*rows, []])):
        are_names = not any(_NUMBER.fullmatch(cell) for cell in following)
        is_outdone = len(following) > (0 if all(map(_NUMBER.fullmatch, row)) else len(row))
        if len(row) > max(map(len, rows)) / 2 and not (are_names and is_outdone):
            return place
    return 0


def _refuse_a_summary_row(body: pa.Table, path: Any) -> None:
    for column in body.columns:
        if label := column[-1].as_py():
            if (
                label.lower().rstrip(":") in _SUMMARIES
                and pc.sum(pc.equal(column, label)).as_py() == 1
            ):
                raise InputError(f"The last row of {path} is {label!r}, not a trial. Delete it.")
            return


def typed_table(text: pa.Table, path: Any) -> pd.DataFrame:
    """Trials repeat few values, so each column is typed by its distinct ones."""
    coded = _by_column(
        lambda each: each.fill_null("").combine_chunks().dictionary_encode(), text.columns
    )
    columns = [each.dictionary for each in coded]
    with_commas = [each.filter(pc.match_substring(each, ",")) for each in columns]
    if any(pc.any(pc.match_substring_regex(each, _DECIMAL_COMMA)).as_py() for each in with_commas):
        for name, column in zip(text.column_names, columns, strict=True):
            _refuse_thousands_points(name, column, path)
    typed = _by_column(
        lambda each, commas: _typed(each.dictionary, commas).take(each.indices), coded, with_commas
    )
    table = pa.table(typed, list(map(str, range(len(typed)))))
    return table.to_pandas().set_axis(text.column_names, axis=1)


def _by_column(function: Callable[..., Any], *columns: list[Any]) -> list[Any]:
    with ThreadPoolExecutor() as threads:  # Arrow's functions run outside the interpreter's lock
        return list(threads.map(function, *columns))


def _all_could_be_thousands(cells: Any) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, _THOUSANDS)).as_py())


def _refuse_thousands_points(name: str, column: Any, path: Any) -> None:
    """In a file with decimal commas, 1.200 may be twelve hundred."""
    if _all_could_be_thousands(pointed := column.filter(pc.match_substring(column, "."))):
        raise InputError(
            f"{path} has commas in its numbers, so {pointed[0].as_py()} in column {name!r} could "
            "mark decimals or thousands. Save it with no thousands separator."
        )


def _typed(text: Any, with_commas: Any) -> Any:
    """Numbers if every cell plainly is one. The label 007 and an ambiguous 1,234 stay text."""
    if not _all_could_be_thousands(with_commas):
        present = _without(text, pc.is_in(text, pa.array(MISSING)))
        plain = pc.replace_substring(present, ",", ".") if len(with_commas) else present
        numbers = _numbers(plain)
        if numbers is not None and not _has_padded_labels(plain):
            return numbers
    return _without(text, pc.equal(text, ""))


def _without(cells: Any, missing: Any) -> Any:
    return pc.if_else(missing, None, cells)


def _numbers(text: Any) -> Any:
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.replace_substring(text, "−", "-")
    for kind in (pa.int64(), pa.float64()):
        try:
            text[:100].cast(kind)  # which fails far sooner
            numbers = text.cast(kind)
        except pa.ArrowInvalid:
            continue
        # Long IDs would lose their last digits, and merge.
        is_exact = kind == pa.int64() and not numbers.null_count
        return numbers if is_exact or not 2**53 < (pc.max(numbers).as_py() or 0) < 1e40 else None
    return None


def _has_padded_labels(text: Any) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, r"^0[\dxX]")).as_py())
