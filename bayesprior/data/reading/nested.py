"""Finding the table in nested records and arrays, as JSON and MATLAB hold them."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesprior.data.reading.cells import as_text
from bayesprior.errors import FitWarning, InputError

# Numbers stay as they were written, so that 1 beside a null does not become 1.0.
parse_json = json.JSONDecoder(parse_int=str, parse_float=str).decode


def table_in(value: Any, path: Path) -> pd.DataFrame:
    """From a list of trials, or from columns by name. A single value holds for every trial."""
    leaves: dict[str, Any] = {}
    found = list(_leaves((), value))
    last_names = Counter(names[-1] for names, _ in found if names)
    for names, each in (leaf for leaf in found if leaf[0]):
        is_plain = _shape(each) and last_names[names[-1]] == 1
        leaves[names[-1] if is_plain else ".".join(names)] = each
    count, columns, left_out = _trials_in(leaves, path), dict[str, Any](), []
    for name, each in leaves.items():
        if (shape := _shape(each)) == (count,):
            columns[name] = each if isinstance(each, np.ndarray) and each.ndim else _cells(each)
        elif len(shape) == 2 and count in shape:
            lines = each.T if shape[0] == count else each
            columns |= {f"{name}_{place + 1}": line for place, line in enumerate(lines)}
        elif shape and 0 not in shape:
            left_out.append(name)
    if left_out:
        message = f"{path} has {count:,} trials. These are of another size, and are left out: "
        warnings.warn(message + ", ".join(left_out) + ".", FitWarning, stacklevel=2)
    return pd.DataFrame(columns | {name: each for name, each in leaves.items() if not _shape(each)})


def with_json_cells_opened(text: pa.Table) -> pa.Table:
    """JsPsych writes a form's answers as JSON in one cell. Each gains a column, as in its JSON."""
    for name, column in zip(text.column_names, text.columns, strict=True):
        is_object = pc.starts_with(column, '{"').fill_null(False)
        if pc.any(is_object).as_py():
            cells = pc.if_else(is_object, column, "{}").to_pylist()
            opened = as_text(pd.json_normalize(list(map(_object_in, cells)), max_level=0))
            for key, values in zip(opened.column_names, opened.columns, strict=True):
                if f"{name}.{key}" not in text.column_names:
                    text = text.append_column(f"{name}.{key}", values)
    return text


def _object_in(cell: str) -> dict[str, Any]:
    try:
        return parse_json(cell)
    except json.JSONDecodeError:  # it is only text that starts like JSON
        return {}


def _leaves(names: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        value = {name: each.tolist() for name, each in pd.json_normalize(value).items()}
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _leaves((*names, name), each)
    else:
        yield names, value


def _shape(value: Any) -> tuple[int, ...]:
    return (len(value),) if isinstance(value, list) else np.shape(value)


def _cells(values: list[Any]) -> list[Any]:
    """MATLAB marks a missed response with an empty array."""
    return [None if isinstance(each, np.ndarray) and not each.size else each for each in values]


def _trials_in(leaves: dict[str, Any], path: Path) -> int:
    """The length that holds the most values, as settings beside the trials are few and short."""
    shapes = {name: shape for name, each in leaves.items() if 0 < len(shape := _shape(each)) < 3}
    columns = Counter[int]()
    for shape in (each for each in shapes.values() if 0 not in each):
        for axis, length in enumerate(shape):
            columns[length] += shape[1 - axis] if len(shape) == 2 else 1
    vectors = {shape[0] for shape in shapes.values() if len(shape) == 1}
    lengths = [each for each in columns if columns[each] > 1 or len(columns) == 1]
    if not lengths:
        found = (
            ", ".join(f"{name} has {shape[0]}" for name, shape in shapes.items()) or "it has none"
        )
        raise InputError(f"{path} needs a list of trials, or arrays of one length, but {found}.")
    return max(lengths, key=lambda each: (each * columns[each], each in vectors, each))
