"""Writing files so that nothing is lost or left half-written."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bs4 import UnicodeDammit

from bayesprior.errors import InputError

type PathLike = str | os.PathLike[str]


def read_text(path: Path) -> str:
    """Less byte-order marks, of which files that were joined or appended to have several."""
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    return (text or "").replace("\ufeff", "")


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
    """Yield a scratch path, which takes the place of `path` only if the block succeeds.

    It lies beside it: on Windows, a file keeps the owner-only rights of a temporary folder.
    """
    check_writable(path, overwrite)
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".writing-{secrets.token_hex(4)}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def all_or_none(folder: Path, names: Sequence[str], overwrite: bool) -> Iterator[Path]:
    """Yield a new folder, whose files of these names then replace all of those in `folder`.

    If anything fails, `folder`'s own are as they were, and what was written stays in the new one.
    """
    staging = folder / f"unfinished-{secrets.token_hex(4)}"
    earlier, moves = staging / "earlier", list[tuple[Path, Path]]()
    staging.mkdir(parents=True)
    try:
        yield staging
        for name in names:  # again, as a fit can take hours
            check_writable(folder / name, overwrite)
        earlier.mkdir()
        for start, end in ((folder, earlier), (staging, folder)):
            for name in (each for each in names if os.path.lexists(start / each)):
                moves.append((start / name, end / name))
                (start / name).replace(end / name)
    except BaseException as error:
        for start, end in reversed(moves):
            if os.path.lexists(end) and not os.path.lexists(start):
                end.replace(start)
        for each in (earlier, staging):
            with suppress(OSError):  # unless it holds something
                each.rmdir()
        if staging.exists():
            error.add_note(f"The results in {folder} are as they were. New ones are in {staging}.")
        raise
    shutil.rmtree(staging, ignore_errors=True)
