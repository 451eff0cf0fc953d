"""From one file, a folder or a pattern to one table."""

import glob
import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from bayesprior.data.files import PathLike
from bayesprior.data.reading.cells import NoTrials, as_text, typed_table
from bayesprior.data.reading.formats import SUFFIXES, read_file
from bayesprior.errors import FitWarning, InputError

MAX_BYTES = 1 << 30
MAX_FILES = 10_000
SOURCE = "bayesprior_source"  # the attribute of a table that names its file


def read_trials(path: PathLike | Sequence[PathLike], sheet: str | None = None) -> pd.DataFrame:
    """Read a table of trials.

    Parameters
    ----------
    path : path or sequence of paths
        Delimited text, a spreadsheet, Parquet, JSON, or a file of MATLAB, SPSS, Stata or R. A
        folder, a pattern such as `data/*.csv` or a list of files gives one table, with each file's
        name in a column `file`.
    sheet : str, optional
        The sheet of a workbook, or the data frame of an R workspace, where there are several.

    Returns
    -------
    pandas.DataFrame
        A row for each trial.

    Examples
    --------
    >>> list(bp.read_trials("trials.csv"))
    ['n', 'k', 'response']
    """
    paths, several = files_in(path)
    trials = _read(path, paths, several, sheet)
    first, last = paths[0].name, paths[-1].name  # never their folders, as reports are shared
    trials.attrs[SOURCE] = f"{len(paths):,} files, {first} to {last}" if paths[1:] else first
    return trials


def _read(path: Any, paths: list[Path], several: bool, sheet: str | None) -> pd.DataFrame:
    if len(paths) > MAX_FILES:
        raise InputError(f"There are {len(paths):,} files, and the limit is {MAX_FILES:,}.")
    if sum(each.stat().st_size for each in paths) > MAX_BYTES:
        raise InputError(
            f"{path} is larger than the limit of 1 GiB. Keep only the columns you need."
        )
    if not several:
        table = read_file(paths[0], sheet)
        return table if isinstance(table, pd.DataFrame) else typed_table(table, path)
    tables = {}
    for each in paths:
        try:
            if not each.stat().st_size:
                raise NoTrials
            tables[each] = as_text(read_file(each, sheet))
        except NoTrials:
            warnings.warn(f"{each} has no trials, and is skipped.", FitWarning, stacklevel=3)
    if not tables:
        raise InputError(f"Every file in {path} has no trials.")
    return typed_table(_joined(list(tables.values()), list(tables)), path)


def files_in(source: PathLike | Sequence[PathLike]) -> tuple[list[Path], bool]:
    """The files, and whether they were asked for as several."""
    if not isinstance(source, str | os.PathLike):
        found = [files_in(each) for each in source]
        if not found:
            raise InputError("The list of files is empty.")
        paths = list({path.resolve(): path for each, _ in found for path in each}.values())
        return paths, len(found) > 1 or found[0][1]
    path = Path(source).expanduser()
    if path.is_file():
        return [path], False
    if path.is_dir():
        paths = [each for each in path.iterdir() if each.suffix.lower() in SUFFIXES]
    else:
        paths = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    # Hidden files and an open workbook's lock file are no one's data.
    paths = [each for each in paths if each.is_file() and not each.name.startswith((".", "~$"))]
    if not paths:
        raise InputError(f"There is no {'table in' if path.is_dir() else 'file'} {path}.")
    if len(kinds := sorted({each.suffix.lower() for each in paths})) > 1:
        raise InputError(
            f"{path} has files of several kinds, {kinds}, which may hold the same trials. Choose "
            f"one with a pattern, such as {paths[0].parent / ('*' + kinds[0])}."
        )
    return sorted(paths, key=lambda each: re.sub(r"\d+", lambda n: n[0].zfill(20), str(each))), True


def _joined(tables: list[pa.Table], paths: list[Path]) -> pa.Table:
    """Columns line up regardless of case and order. One that a file lacks is empty in its rows."""
    folder = os.path.commonpath([path.absolute().parent for path in paths])
    labels = [path.absolute().relative_to(folder).with_suffix("").as_posix() for path in paths]
    names: dict[str, str] = {}
    keyed = []
    for table in tables:
        folded = [name.lower() for name in table.column_names]
        keys = [f"{name} {folded[:place].count(name)}" for place, name in enumerate(folded)]
        for key, name in zip(keys, table.column_names, strict=True):
            names.setdefault(key, name)
        keyed.append(table.rename_columns(keys))
    joined = pa.concat_tables(keyed, promote_options="default")
    joined = joined.rename_columns([names[key] for key in joined.column_names])
    name = "file"
    while f"{name} 0" in names:
        name = f"source_{name}"
    source = [label for label, table in zip(labels, tables, strict=True) for _ in range(len(table))]
    return joined.add_column(0, name, pa.array(source))
