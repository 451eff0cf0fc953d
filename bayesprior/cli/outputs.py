"""The files that a command writes, and what it prints."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from bayesprior.core.watching import say
from bayesprior.data.files import all_or_none, check_writable
from bayesprior.errors import InputError


@dataclass(frozen=True)
class Outputs:
    """Checked when made, so that no fit is lost for want of a place to write it.

    `inputs` are as the user gave them: files, folders or patterns.
    """

    folder: Path
    names: Sequence[str]
    inputs: Sequence[Path]
    overwrite: bool

    def __post_init__(self) -> None:
        from bayesprior.data.reading.paths import files_in

        read = [file for each in self.inputs for file in files_in(each)[0]]
        paths = [self.folder / name for name in self.names]
        for path in paths:
            if path.exists() and any(map(path.samefile, read)):
                raise InputError(f"{path} would replace the input itself. Choose another --out.")
        for source in self.inputs:
            if any(_takes_in(source, path) for path in paths):
                raise InputError(
                    f"Results in {self.folder} would be read as trials by {source}. Choose "
                    "another --out."
                )
        for path in paths:
            check_writable(path, self.overwrite)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A folder to write to. A name that it lacks is out of date, and is removed."""
        try:
            with all_or_none(self.folder, self.names, self.overwrite) as staging:
                yield staging
        except KeyboardInterrupt as error:  # of which Typer prints nothing
            for note in getattr(error, "__notes__", []):
                say(note)
            raise

    def finish(self, text: object, figures: Mapping[str, Any], as_json: bool) -> None:
        written = [name for name in self.names if (self.folder / name).exists()]
        if as_json:
            print_json({**figures, "files": [str(self.folder / name) for name in written]})
        elif text:
            print(text)
        say(f"Wrote {', '.join(written)} in {self.folder}{os.sep}")


def _takes_in(source: Path, path: Path) -> bool:
    """Whether a folder or a pattern would pick up this file, the next time that it is read."""
    source, path = source.expanduser().resolve(), path.resolve()
    if source.is_dir():
        return source == path.parent
    return fnmatch(str(path), str(source)) if "**" in source.parts else path.match(str(source))


def print_json(figures: Any) -> None:
    def records(table: Any) -> Any:
        return json.loads(
            table.reset_index(names=None if any(table.index.names) else "name").to_json(
                orient="records"
            )
        )

    print(json.dumps(figures, default=records, indent=2))
