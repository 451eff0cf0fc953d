"""The files that a command writes, and what it prints."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesprior.cli.console import say
from bayesprior.errors import InputError
from bayesprior.files import check_writable


@dataclass(frozen=True)
class Outputs:
    """Checked when made, so that no fit is lost for want of a place to write it."""

    folder: Path
    names: Sequence[str]
    inputs: Sequence[Path]
    overwrite: bool

    def __post_init__(self) -> None:
        for path in (self.folder / name for name in self.names):
            for source in (each for each in self.inputs if each.exists()):
                if path.exists() and path.samefile(source):
                    raise InputError(
                        f"{path} would replace the input itself. Choose another --out."
                    )
                if self.folder.exists() and self.folder.samefile(source):
                    raise InputError(
                        f"Results in {source} would be read as trials. Choose another --out."
                    )
            check_writable(path, self.overwrite)

    def __getitem__(self, name: str) -> tuple[Path, bool]:
        """The path and `overwrite`, as every writer takes them."""
        return self.folder / name, self.overwrite

    def without(self, *names: str) -> None:
        """An earlier run's files would pass for this one's."""
        for name in names:
            (self.folder / name).unlink(missing_ok=True)

    def finish(self, text: object, figures: Mapping[str, Any], as_json: bool) -> None:
        written = [name for name in self.names if (self.folder / name).exists()]
        if as_json:
            print_json({**figures, "files": [str(self.folder / name) for name in written]})
        elif text:
            print(text)
        say(f"Wrote {', '.join(written)} in {self.folder}{os.sep}")


def print_json(figures: Any) -> None:
    def records(table: Any) -> Any:
        return json.loads(
            table.reset_index(names=None if any(table.index.names) else "name").to_json(
                orient="records"
            )
        )

    print(json.dumps(figures, default=records, indent=2))
