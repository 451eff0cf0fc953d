"""Writing files so that nothing is lost or left half-written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bayesprior.errors import InputError

type PathLike = str | os.PathLike[str]


def check_suffix(path: PathLike, *suffixes: str) -> None:
    """So that no file's name promises another format."""
    if Path(path).suffix.lower() not in ("", *suffixes):
        raise InputError(f"This writes a {suffixes[0]} file, so it cannot be called {path}.")


def check_writable(path: PathLike, overwrite: bool) -> None:
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not overwrite:
        raise InputError(
            f"{path} already exists. Choose another name, or replace it with "
            "overwrite=True (--overwrite on the command line)."
        )
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a folder that you can write to.")


@contextmanager
def atomic_write(path: PathLike, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds."""
    check_writable(path, overwrite)
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        scratch = Path(folder) / path.name
        yield scratch
        scratch.replace(path)
